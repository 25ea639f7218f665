//go:build extra && linux

package faults

import (
	"bytes"
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/server/api"
)

var traceTransport = flag.String("trace.via", "backend", "the --via of muster load: single, batch or backend")

const (
	traceReadyCheck   = 6 * time.Second
	traceLockDuration = 8 * time.Second
	// traceLockPause is the time between locks, during which matches are played.
	traceLockPause = 3 * time.Second
	// minTraceLocks is the number of locks taken even if, on a slow machine, the trace has already ended.
	minTraceLocks = 3
)

// firstTraceLocks are on tables that every match needs. A longer trace continues with random tables.
var firstTraceLocks = []tableLock{
	{"history.matches", shareLock},
	{"public.matches", rowLocks},
	{"public.ratings", accessExclusiveLock},
	{"public.outbox", accessExclusiveLock},
	{"public.seats", shareLock},
	{"public.hosts", rowLocks},
	{"public.tickets", accessExclusiveLock},
	{"public.servers", shareLock},
}

func TestTrace_SurvivesDBALocksAndAKilledAgent(t *testing.T) {
	markParallelUnlessLong(t)
	trace, baseConfig := readTraceInput(t)
	traceArrivals, err := simulate.ReadTrace("the trace", bytes.NewReader(trace), api.Decode)
	require.NoError(t, err)
	require.NotEmpty(t, traceArrivals)
	traceLength := traceArrivals[len(traceArrivals)-1].At - traceArrivals[0].At

	s := startScenario(t, baseConfig, traceReadyCheck)
	mode, err := s.config.FindMode(traceArrivals[0].Request.GameMode)
	require.NoError(t, err)
	require.NotEmpty(t, mode.Fleet, "the mode of the trace's first ticket needs a fleet")
	require.Contains(t, s.config.ListDatacenters(), *agentDatacenter, "-trace.datacenter")
	victim := s.startAgent("victim", mode.Fleet, *agentDatacenter)
	victim.waitForServer("WARM")

	waitForReport := s.startLoadCommand(trace)
	s.waitForNewMatch()
	traceEnd := time.Now().Add(traceLength)

	victim.waitForServer("IN_USE")
	victim.kill()
	killedAt := time.Now()
	deadServerIDs := victim.listServers("")
	s.startAgent("replacement", mode.Fleet, *agentDatacenter)

	locks := s.listTraceLocks()
	lockCount := 0
	for ; lockCount < minTraceLocks || time.Until(traceEnd) > traceLockDuration/2; lockCount++ {
		s.holdLocks(traceLockDuration, locks[lockCount%len(locks)])
		time.Sleep(traceLockPause)
	}
	s.CheckInvariants()

	report := waitForReport()
	var table strings.Builder
	require.NoError(t, report.WriteTable(&table))
	t.Logf("after %d locks and a killed agent:\n%s", lockCount, table.String())
	// A trace may have tickets that its configuration rejects, but each must get a response.
	assert.Equal(t, len(traceArrivals), report.Tickets, "every ticket of the trace is sent")
	assert.NotContains(t, report.Unmatched, "refused: unanswered")
	assert.NotContains(t, report.Unmatched, load.OutcomeUnplaced)
	s.checkOutcome(report)

	assert.Positive(t, report.Results, "results of simulated servers")
	s.checkAgentReplacement(deadServerIDs, killedAt)
}

// checkAgentReplacement asserts that matches moved from the killed agent's servers to those of its replacement.
func (s *scenario) checkAgentReplacement(deadServerIDs []int64, killedAt time.Time) {
	const resultsQuery = "SELECT count(placings) FROM history.matches WHERE datacenter = $1 AND server_id <> ALL ($2)"
	resultCount := s.queryCount(resultsQuery, *agentDatacenter, deadServerIDs)
	assert.Positive(s.t, resultCount, "results of the replacement agent's servers")

	const lateMatchesQuery = "SELECT count(*) FROM history.matches WHERE server_id = ANY ($1) AND ready_at > $2"
	lateMatchCount := s.queryCount(lateMatchesQuery, deadServerIDs, killedAt.Add(30*time.Second))
	assert.Zero(s.t, lateMatchCount, "matches sent to the dead agent more than 30 s after it was killed")
}

func (s *scenario) listTraceLocks() []tableLock {
	locks := slices.Clone(firstTraceLocks)
	for _, table := range s.listTables() {
		locks = append(locks, tableLock{table: table, kind: lockKinds[s.rng.IntN(len(lockKinds))]})
	}
	return locks
}

// startLoadCommand replays trace through `muster load`. The returned function waits for its report.
func (s *scenario) startLoadCommand(trace []byte) func() *load.Report {
	directory := s.t.TempDir()
	command := newChildCommand(
		s.binaryPath, "load",
		"--config="+writeFile(s.t, directory, "muster.yaml", string(s.configSource)),
		"--trace="+writeFile(s.t, directory, "trace.jsonl", string(trace)),
		"--via="+*traceTransport,
		"--retry",
		"--json",
		"--servers=100",
		"--game-length="+gameLength.String(),
		"--results",
		"--real-datacenter="+*agentDatacenter,
		"--reaction-time="+reactionTime.String(),
		"--decliners=0.01",
		"--no-shows=0.005",
		"--leavers=0.01",
		"--drain=5m",
		"--seed="+strconv.FormatUint(*seed, 10),
	)
	command.Env = []string{"MUSTER_URL=" + strings.Join(s.listNodeURLs(), ","), "MUSTER_API_KEY=" + s.adminKey}
	var stdout, stderr bytes.Buffer
	command.Stdout = &stdout
	command.Stderr = &stderr
	require.NoError(s.t, command.Start())
	s.t.Cleanup(func() {
		if command.ProcessState == nil {
			assert.NoError(s.t, command.Process.Kill())
			_ = command.Wait()
		}
	})

	return func() *load.Report {
		err := command.Wait()
		const maxPrintedBytes = 300 // the progress bar comes before any error
		assert.NoError(s.t, err, "muster load: %s", stderr.Bytes()[max(0, stderr.Len()-maxPrintedBytes):])

		var report load.Report
		require.NoError(s.t, json.Unmarshal(stdout.Bytes(), &report))
		return &report
	}
}
