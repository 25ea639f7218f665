package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/server/api"
)

const (
	// superviseInterval is how often a supervisor checks its server's timeouts, and retries publishMatch.
	superviseInterval = 500 * time.Millisecond
	// maxOrphanedMatchDuration bounds the match of a server that is gone, whose time limit Muster no longer enforces.
	maxOrphanedMatchDuration = 4 * time.Hour
)

// superviseServer runs a server until it exits or is stopped. It then releases its port and slot, and deregisters it.
func (a *Agent) superviseServer(ctx context.Context, server *gameServer) {
	if err := a.runServer(ctx, server); err != nil {
		a.reportFailure(ctx, server.startedAt, fmt.Errorf("server %s %w", server.ServerID, err))
	}
	server.port.releaseLock()

	// The slot is freed before the deregistration, because Muster requests a replacement immediately afterwards.
	a.mu.Lock()
	if a.getCapacityLocked() == 0 {
		a.interruptPoll() // The current heartbeat reports the host as paused.
	}
	delete(a.servers, server.ServerID)
	a.mu.Unlock()

	a.deregisterServer(ctx, server.ServerID)
	a.pruneLogs()
	if a.pod != nil {
		a.beginShutdown()
	}
}

// runServer runs the server's process until it exits or must be stopped. It returns an error if the server failed. The
// message continues the phrase "server <ID>".
func (a *Agent) runServer(ctx context.Context, server *gameServer) error {
	directory := a.getServerDirectory(server.ServerID.String())
	err := os.Mkdir(directory, 0o755) //nolint:gosec // A container's user reads it. Its parent is private.
	if err != nil {
		return fmt.Errorf("did not start: %w", err)
	}
	defer os.RemoveAll(directory)

	rosterPath := filepath.Join(directory, "roster.json")
	serverProcess, err := a.startProcess(ctx, server, rosterPath)
	if err != nil {
		return fmt.Errorf("did not start: %w", err)
	}
	defer serverProcess.stop()
	a.log.DebugContext(ctx, "started a game server", "server_id", server.ServerID, "port", server.port.number)

	ticker := time.NewTicker(superviseInterval)
	defer ticker.Stop()
	publishedVersion := 0
	for {
		status, changed := server.watchStatus()
		if status.Match != nil && status.version != publishedVersion {
			if err := a.publishMatch(ctx, status.Match, rosterPath); err != nil {
				a.log.ErrorContext(ctx, "could not publish a server's match",
					"server_id", server.ServerID, "error", err)
			} else {
				publishedVersion = status.version
			}
		}

		shouldStop, failure := a.shouldStopServer(server, status, time.Now())
		if shouldStop {
			return serverProcess.addLogPath(failure)
		}

		select {
		case <-changed:
		case <-ticker.C:
		case <-serverProcess.exited:
			failure := a.handleExit(ctx, server, serverProcess.exitErr)
			return serverProcess.addLogPath(failure)
		}
	}
}

// shouldStopServer reports whether the server's process must be stopped. It also returns an error if the reason is a
// failure of the server.
func (a *Agent) shouldStopServer(server *gameServer, status serverStatus, now time.Time) (bool, error) {
	isPlaying := status.Match != nil && !status.matchEnded && now.Sub(status.matchedAt) <= maxOrphanedMatchDuration
	mustSendHeartbeats := !a.options.Unmodified && !status.gone && status.hasBeenReady()

	switch {
	case !status.hasBeenReady() && now.Sub(server.startedAt) > server.bootTimeout:
		return true, fmt.Errorf("was not ready within the boot_timeout of %v", server.bootTimeout)
	case status.stopRequested:
		return true, nil
	case status.gone && !isPlaying:
		return true, nil
	case status.State == api.ServerDraining && (status.Retiring || !a.options.Reuse):
		return true, nil
	case mustSendHeartbeats && now.Sub(status.lastRequestAt) > server.heartbeatTimeout:
		return true, fmt.Errorf("sent no heartbeat within the heartbeat_timeout of %v", server.heartbeatTimeout)
	}
	return false, nil
}

// publishMatch writes the roster file and, on Agones, marks the pod as Allocated even if that write failed.
func (a *Agent) publishMatch(ctx context.Context, match *api.Match, rosterPath string) error {
	rosterErr := writeRoster(rosterPath, match)
	if a.pod == nil {
		return rosterErr
	}
	allocateErr := callWithTimeout(ctx, a.pod.markAllocated)
	return errors.Join(rosterErr, allocateErr)
}

// handleExit handles a process that exited by itself, and returns an error if the exit counts as a failure. For an
// unmodified server, exit status 0 ends its match.
func (a *Agent) handleExit(ctx context.Context, server *gameServer, exitErr error) error {
	status := server.getStatus()
	exitStatus := "exit status 0"
	if exitErr != nil {
		exitStatus = exitErr.Error()
	}

	switch {
	case !status.hasBeenReady():
		return fmt.Errorf("exited before it was ready (%s)", exitStatus)
	case status.matchEnded || status.gone || status.State == api.ServerDraining:
		return nil
	case status.Match == nil:
		return fmt.Errorf("exited while it was warm (%s)", exitStatus)
	case a.options.Unmodified && exitErr == nil:
		a.reportMatchEnd(ctx, server.ServerID, status.Match.MatchID)
	default:
		// One crash among many matches is no reason to delay new servers.
		a.log.WarnContext(ctx, "a game server exited during its match",
			"server_id", server.ServerID, "match_id", status.Match.MatchID, "exit", exitStatus)
	}
	return nil
}

// getServerDirectory returns the directory of a server's roster. It exists only while the server runs.
func (a *Agent) getServerDirectory(serverID string) string {
	return filepath.Join(a.options.Dir, serversDirectory, serverID)
}

func writeRoster(path string, match *api.Match) error {
	encoded, err := json.Marshal(match)
	if err != nil {
		return err
	}
	return writeFileAtomically(path, encoded)
}

// writeFileAtomically replaces a file by renaming, so that a reader never sees partial content.
func writeFileAtomically(path string, content []byte) error {
	temporaryPath := path + ".new"
	err := os.WriteFile(temporaryPath, content, 0o644) //nolint:gosec // A container's user reads it.
	if err != nil {
		return err
	}
	return os.Rename(temporaryPath, path)
}
