//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/examplegame"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// devProcess is `muster dev`, and a client with the key that it printed.
type devProcess struct {
	*testenv.Env
	command *exec.Cmd
	output  *bufio.Scanner
}

func startDevProcess(t *testing.T, directory string, args ...string) *devProcess {
	command := exec.Command(testenv.BuildBinary(t), append([]string{"dev", "--listen", "127.0.0.1:0"}, args...)...)
	command.Dir = directory
	command.Stderr = t.Output()
	// On an overloaded machine, a PostgreSQL login can take seconds.
	command.Env = append(os.Environ(), "PGCONNECT_TIMEOUT=30")
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	killTimer := time.AfterFunc(3*testenv.WaitTimeout, func() { _ = command.Process.Kill() })
	t.Cleanup(func() {
		killTimer.Stop()
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	process := &devProcess{command: command, output: bufio.NewScanner(stdout), Env: &testenv.Env{T: t}}
	nodeURL := process.waitForOutput(`MUSTER_URL=(\S+)`)
	adminKey := process.waitForOutput(`MUSTER_API_KEY=(\S+)`)
	process.Client = client.New(nodeURL, adminKey)
	return process
}

// waitForOutput reads standard output until a line matches pattern, and returns the first capture group.
func (d *devProcess) waitForOutput(pattern string) string {
	expression := regexp.MustCompile(pattern)
	for d.output.Scan() {
		submatch := expression.FindStringSubmatch(d.output.Text())
		if submatch != nil {
			return submatch[1]
		}
	}
	require.FailNow(d.T, "muster dev ended before it printed "+pattern)
	return ""
}

// stopProcessTree sends signal to muster dev, and waits until it and all its descendants have exited. It returns the
// result of Wait.
func (d *devProcess) stopProcessTree(signal os.Signal) error {
	descendantPIDs := listDescendantPIDs(d.command.Process.Pid)
	require.Greater(d.T, len(descendantPIDs), 2)
	require.NoError(d.T, d.command.Process.Signal(signal))
	err := d.command.Wait()
	for _, pid := range descendantPIDs {
		d.WaitUntil("process "+strconv.Itoa(pid)+" has ended", func() bool { return getParentPID(pid) == 0 })
	}
	return err
}

// getParentPID returns the parent of pid, or 0 if the process has exited.
func getParentPID(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The state and the parent PID follow the command name, which is in parentheses and may contain spaces.
	nameEnd := bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[nameEnd+1:]))
	if len(fields) < 2 || fields[0] == "Z" {
		return 0
	}
	parent, _ := strconv.Atoi(fields[1])
	return parent
}

func listDescendantPIDs(rootPID int) []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := getParentPID(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	pids := children[rootPID]
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

func TestDev_StartsInEmptyDirectoryAndResumesAfterKill(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	ctx := t.Context()
	first := startDevProcess(t, directory, "--demo")
	var matchID api.ID
	printedID := first.waitForOutput(`match (\d+) +ranked_5v5 +on 127\.0\.0\.1:`)
	require.NoError(t, matchID.UnmarshalText([]byte(printedID)))
	first.WaitUntil("the demo's players have connected", func() bool {
		match, err := first.Match(ctx, matchID)
		return err == nil && (match.State == api.MatchInProgress || match.State == api.MatchEnded)
	})
	_, err := first.NewClient("").Match(ctx, matchID)
	require.Equal(t, http.StatusUnauthorized, first.RequireErrorCode(err, api.CodeUnauthorized).Status)
	require.Error(t, first.stopProcessTree(syscall.SIGKILL))

	second := startDevProcess(t, directory)
	require.Equal(t, first.Token, second.Token)
	match, err := second.Match(ctx, matchID)
	require.NoError(t, err)
	require.True(t, match.State.IsTerminal(), "the match's server was killed with the first process")

	// Skill 9000 cannot match any ticket that the demo left in the queue.
	players := []*testenv.Watcher{
		second.EnqueueAndWatch(testenv.NewTicketRequest("duel", 9000, "a")),
		second.EnqueueAndWatch(testenv.NewTicketRequest("duel", 9000, "b")),
	}
	players[0].Expect(api.MessageMatched)
	serverMessage := players[0].Expect(api.MessageServer)
	go func() { _, _ = examplegame.Play(ctx, serverMessage.Address, serverMessage.Token) }()
	second.WaitUntil("the player has connected to a server", func() bool {
		match, err := second.Match(ctx, serverMessage.MatchID)
		return err == nil &&
			(match.Teams[0].Players[0].State == api.SeatConnected || match.Teams[1].Players[0].State == api.SeatConnected)
	})
	require.NoError(t, second.stopProcessTree(os.Interrupt))
}

func TestDev_RejectsInvalidConfigurationBeforeStartup(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	invalidSource := []byte("modes:\n  duel:\n    team: {count: 2, size: 1}\n")
	require.NoError(t, os.WriteFile(filepath.Join(directory, "muster.yaml"), invalidSource, 0o600))
	command := exec.Command(testenv.BuildBinary(t), "dev", "--listen", "127.0.0.1:0")
	command.Dir = directory
	output, err := command.CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "muster.yaml:3:")
	require.NoDirExists(t, filepath.Join(directory, ".muster"))
}
