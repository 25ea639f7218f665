//go:build unix

package localpg

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript stops the server if this process dies. The shell starts a subshell that reads from a pipe whose write
// end this process holds, and then replaces itself with the server. If the subshell reads a line, it exits. If it reads
// EOF, this process has died, and it sends SIGINT to the server.
const watchdogScript = `exec 9<&0; (read -r _ <&9 || kill -INT $$) & exec "$@" </dev/null 9<&-`

// startProcess starts the program at postgresPath under watchdogScript.
func startProcess(directory, postgresPath string, args []string, logFile *os.File) (*process, error) {
	shellArgs := append([]string{"-c", watchdogScript, "sh", postgresPath}, args...)
	command := exec.Command("/bin/sh", shellArgs...) //nolint:gosec,noctx // the server outlives the caller's context
	cleanup, err := configureServerUser(command, directory)
	if err != nil {
		return nil, err
	}
	defer cleanup()

	pipeReader, pipeWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer pipeReader.Close()

	command.Stdin = pipeReader
	command.Stdout = logFile
	command.Stderr = logFile
	// In its own process group the server does not receive Ctrl-C, so it stays up while its clients shut down.
	command.SysProcAttr.Setpgid = true
	if err := command.Start(); err != nil {
		_ = pipeWriter.Close()
		return nil, err
	}

	stopWatchdog := func() {
		_, _ = pipeWriter.WriteString("\n")
		_ = pipeWriter.Close()
	}
	return watchProcess(command, stopWatchdog), nil
}

func (p *process) sendShutdownSignal(mode shutdownMode) error {
	signal := syscall.SIGINT
	if mode == immediateShutdown {
		signal = syscall.SIGQUIT
	}

	err := p.command.Process.Signal(signal)
	if errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	return err
}
