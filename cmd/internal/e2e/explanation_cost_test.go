//go:build unix

package e2e

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

const blockListConfig = `
modes:
  squads:
    teams: {count: 2, size: 5}
    ticket_timeout: never
    attributes: {blocked: {type: list, default: []}}
    rules: [{block: blocked}]
`

// queueWithBlockLists queues ticketCount tickets on a node without a matcher. Each blocks 200 players, and the
// tickets with an odd index also block the first.
func queueWithBlockLists(t testing.TB, ticketCount int) (*testenv.Env, []api.TicketResult) {
	env := testenv.NewWithoutNodes(t, blockListConfig)
	env.StartNode("api")
	requests := make([]api.TicketRequest, ticketCount)
	for index := range requests {
		blockedIDs := make([]string, 200)
		for position := range blockedIDs {
			blockedIDs[position] = fmt.Sprintf("blocked-%d-%d", position*7919%200, index)
		}
		if index%2 == 1 {
			blockedIDs[0] = "player-0"
		}
		requests[index] = testenv.NewTicketRequest("squads", 1500, fmt.Sprint("player-", index))
		requests[index].Attributes = map[string]any{"blocked": blockedIDs}
	}
	results, err := env.QueueBatch(t.Context(), requests)
	require.NoError(t, err)
	require.Nil(t, results[0].Error)
	return env, results
}

func TestExplanation_CachedCandidatesFollowTheQueueAndConfiguration(t *testing.T) {
	t.Parallel()
	env, results := queueWithBlockLists(t, 251)
	requireCounts := func(expectedCandidates, expectedSuitable int) {
		t.Helper()
		explanation, err := env.Explain(t.Context(), results[0].Ticket.TicketID)
		require.NoError(t, err)
		require.Equal(t, expectedCandidates, explanation.Candidates)
		require.Equal(t, expectedSuitable, explanation.Suitable)
	}
	requireCounts(250, 125)
	requireCounts(250, 125)

	_, err := env.Cancel(t.Context(), results[2].Ticket.TicketID)
	require.NoError(t, err)
	requireCounts(249, 124)

	_, err = env.Queue(t.Context(), testenv.NewTicketRequest("squads", 1500, "newcomer"))
	require.NoError(t, err)
	requireCounts(250, 125)

	env.ApplyConfig("modes: {squads: {teams: {count: 2, size: 5}, ticket_timeout: never}}")
	requireCounts(250, 250)
}

// BenchmarkExplanation_BlockLists reports the CPU time of the test process, which includes the node.
func BenchmarkExplanation_BlockLists(b *testing.B) {
	env, results := queueWithBlockLists(b, 1000)
	readCPUTime := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	requestExplanation := func() {
		_, err := env.Explain(b.Context(), results[0].Ticket.TicketID)
		require.NoError(b, err)
	}
	requestExplanation()
	startCPUTime := readCPUTime()
	for b.Loop() {
		requestExplanation()
	}
	cpuTime := readCPUTime() - startCPUTime
	b.ReportMetric(100*cpuTime.Seconds()/b.Elapsed().Seconds(), "core-%")
	b.ReportMetric(1000*cpuTime.Seconds()/float64(b.N), "cpu-ms/op")
}

func TestExplanation_ConcurrentCallersShareCandidates(t *testing.T) {
	t.Parallel()
	env, results := queueWithBlockLists(t, 101)
	var requests sync.WaitGroup
	callers := []*client.Client{
		env.Client,
		newPlayerClient(env, "player-0"),
		env.NewClient(env.CreateKey(auth.Backend)),
		env.NewClient(env.CreateKey(auth.Viewer)),
	}
	for _, caller := range callers {
		requests.Go(func() {
			err := client.Persist(t.Context(), func(ctx context.Context) error {
				explanation, err := caller.Explain(ctx, results[0].Ticket.TicketID)
				if err == nil {
					assert.Equal(t, 100, explanation.Candidates)
				}
				return err
			})
			assert.NoError(t, err)
		})
	}
	requests.Wait()
}
