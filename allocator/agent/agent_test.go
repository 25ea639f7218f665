package agent

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

func TestNew_NamesTheInvalidOption(t *testing.T) {
	t.Parallel()
	command := []string{"game"}
	for expectedMessage, options := range map[string]Options{
		"--slots":           {Host: "h", Command: command},
		"command":           {Host: "h", Slots: 1},
		"must have 3 ports": {Host: "h", Slots: 2, Ports: Ports{First: 7777, Last: 7778}, Command: command},
		"--reuse":           {Host: "h", Slots: 1, Reuse: true, Unmodified: true, Command: command},
		"without a port":    {Host: "h:7777", Slots: 1, Command: command},
	} {
		_, err := New(nil, options, nil)
		require.ErrorContains(t, err, expectedMessage)
	}
}

func TestPorts_RejectsInvalidRanges(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "0-5", "9-8", "1-70000", "a-b", "1-2-3"} {
		var ports Ports
		require.ErrorContains(t, ports.UnmarshalText([]byte(text)), "not a range")
	}
}

func TestPortPool_PoolsWithOneLockDirectoryNeverShareAPort(t *testing.T) {
	t.Parallel()
	firstPool := &portPool{host: "127.0.0.1", lockDirectory: t.TempDir()}
	unboundPort, err := firstPool.reservePort()
	require.NoError(t, err)
	defer unboundPort.releaseLock()

	secondPool := &portPool{
		Ports:         Ports{First: unboundPort.number, Last: unboundPort.number},
		host:          firstPool.host,
		lockDirectory: firstPool.lockDirectory,
	}
	_, err = secondPool.reservePort()
	require.ErrorContains(t, err, "no port")
}

func TestStartBackoff_DoublesOnceForServersStartedTogether(t *testing.T) {
	t.Parallel()
	var backoff startBackoff
	now := time.Unix(0, 0)
	for _, expectedSeconds := range []float64{1, 2, 4, 8, 16, 32, 60, 60} {
		for range 3 {
			backoff.recordFailure(now.Add(time.Second), now, "exit status 1")
		}
		require.Equal(t, expectedSeconds, backoff.delay.Seconds())
		now = backoff.resumeAt
	}

	servers := map[api.ID]*gameServer{1: {startedAt: now, status: serverStatus{readyAt: now}}}
	require.Positive(t, backoff.resetIfRecovered(now.Add(time.Second), servers), "ready for less than minStableTime")
	require.Zero(t, backoff.resetIfRecovered(now.Add(time.Minute), servers))
	require.Zero(t, backoff)
}

func TestServerStatus_KeepsItsMatchAfterTheBindingIsLost(t *testing.T) {
	t.Parallel()
	var status serverStatus
	status.applyUpdate(api.Server{State: api.ServerInUse, Match: &api.Match{MatchID: 1}})

	// These updates come from a database that lost the binding in a failover.
	status.applyUpdate(api.Server{State: api.ServerWarm})
	status.applyUpdate(api.Server{State: api.ServerAllocated, Match: &api.Match{MatchID: 2}})
	status.applyUpdate(api.Server{State: api.ServerDraining})

	require.Equal(t, api.Server{State: api.ServerInUse, Match: &api.Match{MatchID: 1}}, status.Server)
	require.True(t, status.gone)
}

func TestShouldStopServer_HeartbeatTimeoutDoesNotApplyToAGoneServer(t *testing.T) {
	t.Parallel()
	startedAt := time.Unix(1, 0)
	status := serverStatus{
		Server:        api.Server{Match: &api.Match{}},
		readyAt:       startedAt,
		lastRequestAt: startedAt,
		matchedAt:     startedAt,
		gone:          true,
	}
	for elapsed, expected := range map[time.Duration]bool{time.Hour: false, 5 * time.Hour: true} {
		shouldStop, failure := new(Agent).shouldStopServer(&gameServer{}, status, startedAt.Add(elapsed))
		require.Equal(t, expected, shouldStop)
		require.NoError(t, failure)
	}
}

func TestLogs_AreBoundedInSizeAndCount(t *testing.T) {
	t.Parallel()
	agent := &Agent{options: Options{Dir: t.TempDir()}}
	logDirectory := agent.getLogDirectory()
	require.NoError(t, os.MkdirAll(agent.getServerDirectory("1000"), 0o700))
	require.NoError(t, os.Mkdir(logDirectory, 0o700))

	runningServerLog := &logFile{path: filepath.Join(logDirectory, "1000.log")}
	defer runningServerLog.closeFile()
	for range 25 {
		_, _ = runningServerLog.Write(bytes.Repeat([]byte("x"), 1<<20))
	}
	for i := range retainedLogCount + 5 {
		path := filepath.Join(logDirectory, fmt.Sprint(1001+i, ".log"))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
	}

	agent.pruneLogs()
	remainingFiles, err := os.ReadDir(logDirectory)
	require.NoError(t, err)
	require.Len(t, remainingFiles, retainedLogCount+2, "the running server keeps its current and its rotated file")
	currentFile, err := os.Stat(runningServerLog.path)
	require.NoError(t, err)
	require.EqualValues(t, 3<<20, currentFile.Size())
}
