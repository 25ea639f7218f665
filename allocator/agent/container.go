package agent

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/server/api"
)

const (
	// containerCreateTimeout bounds how long a stop waits for the engine to create the container, image pull included.
	containerCreateTimeout = time.Minute
	containerPollInterval  = 100 * time.Millisecond
)

// containerSet is the set of containers that match some filters of `docker ps`. Its zero value is always empty, and is
// used for a command that runs no container.
type containerSet struct {
	engine  string // the docker or podman executable
	filters []string
}

// findContainerEngine returns the executable of a `docker run` or `podman run` command, or "" for any other command.
func findContainerEngine(args []string) string {
	if len(args) < 2 || args[1] != "run" {
		return ""
	}
	name := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	if name != "docker" && name != "podman" {
		return ""
	}
	return args[0]
}

// addContainerFlags adds flags to a `docker run` or `podman run` command, and returns other commands unchanged. The
// flags pass the server's environment and roster into the container. They also label it, so that the returned set can
// remove it: a container keeps running when the engine's client is killed.
func (a *Agent) addContainerFlags(args []string, serverID api.ID, environment []string) ([]string, containerSet) {
	engine := findContainerEngine(args)
	if engine == "" {
		return args, containerSet{}
	}

	serverLabel := "muster.server=" + serverID.String()
	serverDirectory := a.getServerDirectory(serverID.String())
	flags := []string{
		"--rm",
		"--label", serverLabel,
		"--label", a.getContainerLabel(),
		"--volume", serverDirectory + ":" + serverDirectory + ":ro",
	}
	for _, variable := range environment {
		// Passing only the name keeps the server token out of the process list.
		name, _, _ := strings.Cut(variable, "=")
		flags = append(flags, "--env", name)
	}

	const indexAfterRun = 2
	containers := containerSet{engine: engine, filters: []string{"label=" + serverLabel}}
	return slices.Insert(args, indexAfterRun, flags...), containers
}

// getContainerLabel returns the label that this agent shares with its earlier runs.
func (a *Agent) getContainerLabel() string {
	identity := []string{a.options.Fleet, a.options.Datacenter, a.options.Name, a.options.Build}
	return "muster.agent=" + strings.Join(identity, "/")
}

// removeUnstartedContainers removes the containers that an earlier run was creating when it was killed.
// The engine's --rm applies only to a container that has started.
func (a *Agent) removeUnstartedContainers(ctx context.Context) {
	unstarted := containerSet{
		engine:  findContainerEngine(a.options.Command),
		filters: []string{"label=" + a.getContainerLabel(), "status=created"},
	}
	if err := callWithTimeout(ctx, unstarted.removeAll); err != nil {
		a.log.WarnContext(ctx, "could not remove the unstarted containers of an earlier run", "error", err)
	}
}

func (s containerSet) newCommand(ctx context.Context, args []string) *exec.Cmd {
	return exec.CommandContext(ctx, s.engine, args...) //nolint:gosec // The operator chose the engine.
}

func (s containerSet) listIDs(ctx context.Context) ([]string, error) {
	if s.engine == "" {
		return nil, nil
	}

	args := []string{"ps", "--all", "--quiet"}
	for _, filter := range s.filters {
		args = append(args, "--filter", filter)
	}
	output, err := s.newCommand(ctx, args).Output()
	if err != nil {
		return nil, fmt.Errorf("list the containers with %v: %w", s.filters, err)
	}
	return strings.Fields(string(output)), nil
}

// waitUntilCreated returns once a container exists, the engine's client has exited, or containerCreateTimeout has
// passed. The engine completes a creation whose client is killed, and lists the container only afterwards.
func (s containerSet) waitUntilCreated(ctx context.Context, clientExited <-chan struct{}) {
	if s.engine == "" {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, containerCreateTimeout)
	defer cancel()
	for delay := time.Duration(0); ; delay = containerPollInterval {
		select {
		case <-clientExited:
			return
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		containerIDs, err := s.listIDs(ctx)
		if err != nil || len(containerIDs) > 0 {
			return // removeAll reports a failing engine.
		}
	}
}

// removeAll removes the containers, and retries until none is left or ctx is cancelled.
func (s containerSet) removeAll(ctx context.Context) error {
	for {
		containerIDs, err := s.listIDs(ctx)
		if err != nil || len(containerIDs) == 0 {
			return err
		}
		args := append([]string{"rm", "--force"}, containerIDs...)
		err = s.newCommand(ctx, args).Run()
		if err == nil {
			return nil
		}

		// The removal fails while the engine is itself removing the container because of --rm.
		sleepContext(ctx, containerPollInterval)
		if ctx.Err() != nil {
			return fmt.Errorf("remove containers %v: %w", containerIDs, err)
		}
	}
}
