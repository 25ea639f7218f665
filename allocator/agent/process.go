package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// process is the running command of a game server.
type process struct {
	exited  chan struct{} // closed when the command has exited
	exitErr error         // valid once exited is closed
	logPath string
	// stop terminates the command, kills it after Options.StopTimeout, and removes its child processes and container.
	stop func()
}

// startProcess starts the server's command, without a shell. Every substituted value comes from the agent or from
// Muster, never from a player.
func (a *Agent) startProcess(ctx context.Context, server *gameServer, rosterPath string) (*process, error) {
	environment := []string{
		"MUSTER_URL=" + a.relayURL,
		"MUSTER_SERVER_ID=" + server.ServerID.String(),
		"MUSTER_SERVER_TOKEN=" + server.Token,
		"MUSTER_PORT=" + strconv.Itoa(server.port.number),
		"MUSTER_PASSWORD=" + server.Password,
		"MUSTER_ROSTER=" + rosterPath,
	}
	if len(a.options.Command) == 0 {
		return a.writeEnvironmentFile(environment)
	}
	args := expandCommand(a.options.Command, server, rosterPath)
	args, containers := a.addContainerFlags(args, server.ServerID, environment)

	commandCtx, terminate := context.WithCancel(ctx)
	output := &logFile{path: filepath.Join(a.getLogDirectory(), server.ServerID.String()+".log")}
	cmd := exec.CommandContext(commandCtx, args[0], args[1:]...) //nolint:gosec // The operator chose the command.
	cmd.Env = append(getInheritedEnvironment(), environment...)
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.WaitDelay = a.options.StopTimeout
	cmd.SysProcAttr = newProcessAttributes()
	cmd.Cancel = func() error { return terminateProcessGroup(cmd.Process) }

	serverProcess := &process{exited: make(chan struct{}), logPath: output.path}
	serverProcess.stop = func() {
		containers.waitUntilCreated(ctx, serverProcess.exited)
		terminate()
		<-serverProcess.exited
		_ = killProcessGroup(cmd.Process) // This fails if no child process is left.
		output.closeFile()
		if err := callWithTimeout(ctx, containers.removeAll); err != nil {
			a.log.ErrorContext(ctx, "could not remove a game server's container",
				"server_id", server.ServerID, "error", err)
		}
	}

	startResult := make(chan error)
	go serverProcess.runCommand(cmd, startResult)
	if err := <-startResult; err != nil {
		terminate()
		return nil, err
	}
	return serverProcess, nil
}

// runCommand starts cmd, sends the result to startResult, and waits for cmd to exit.
func (p *process) runCommand(cmd *exec.Cmd, startResult chan<- error) {
	// Linux sends Pdeathsig when the thread that started the child exits, so that thread must outlive the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	err := cmd.Start()
	startResult <- err
	if err != nil {
		return
	}

	// ErrWaitDelay means that the command succeeded, but one of its children kept the output pipe open.
	err = cmd.Wait()
	if !errors.Is(err, exec.ErrWaitDelay) {
		p.exitErr = err
	}
	close(p.exited)
}

// expandCommand returns command with its placeholders replaced by the server's values.
func expandCommand(command []string, server *gameServer, rosterPath string) []string {
	replacer := strings.NewReplacer(
		"{port}", strconv.Itoa(server.port.number),
		"{password}", server.Password,
		"{roster}", rosterPath,
		"{server_id}", server.ServerID.String(),
	)
	args := make([]string, len(command))
	for i, arg := range command {
		args[i] = replacer.Replace(arg)
	}
	return args
}

// getInheritedEnvironment returns the agent's environment without the MUSTER_ variables, which contain the fleet key
// and possibly the database password.
func getInheritedEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(strings.ToUpper(variable), "MUSTER_")
	})
}

// writeEnvironmentFile writes server.env for a server that runs in another container of the Agones pod. The returned
// process never exits, and stopping it removes the file.
func (a *Agent) writeEnvironmentFile(environment []string) (*process, error) {
	path := filepath.Join(a.options.Dir, "server.env")
	content := strings.Join(environment, "\n") + "\n"
	if err := writeFileAtomically(path, []byte(content)); err != nil {
		return nil, err
	}
	return &process{stop: func() { _ = os.Remove(path) }}, nil
}

// addLogPath adds the path of the process's log to failure, if the log exists. It returns nil if failure is nil.
func (p *process) addLogPath(failure error) error {
	if failure == nil {
		return nil
	}
	if _, err := os.Stat(p.logPath); err != nil {
		return failure
	}
	return fmt.Errorf("%w; its output is in %s", failure, p.logPath)
}
