package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

const poolsConfig = `
modes:
  duel: {teams: {count: 2, size: 1}, skill_band: {0s: 50, 2s: 5000}}
  squad: {teams: {count: 2, size: 5}}
  strict: {teams: {count: 2, size: 2}, skill_band: {0s: 100, 1h: 400}, ticket_timeout: never}
`

// ticketGenerator enqueues solo tickets whose skill is normally distributed around 1500.
type ticketGenerator struct {
	*testenv.Env
	mode          string
	deviation     float64
	random        *rand.Rand
	enqueuedCount int
}

func newTicketGenerator(env *testenv.Env, mode string, deviation float64) *ticketGenerator {
	return &ticketGenerator{Env: env, mode: mode, deviation: deviation, random: rand.New(rand.NewPCG(1, 2))}
}

func (g *ticketGenerator) enqueueSolos(count int) {
	requests := make([]api.TicketRequest, count)
	for i := range requests {
		skill := 1500 + g.deviation*g.random.NormFloat64()
		requests[i] = testenv.NewTicketRequest(g.mode, skill, fmt.Sprint(g.mode, g.enqueuedCount+i))
	}
	g.EnqueueAll(requests)
	g.enqueuedCount += count
}

// enqueueUntil enqueues pairs of tickets until condition is true. It maintains ticketsPerSecond by catching up after a
// delay.
func (g *ticketGenerator) enqueueUntil(description string, ticketsPerSecond float64, condition func() bool) {
	startedAt := time.Now()
	initialCount := g.enqueuedCount
	g.WaitUntil(description, func() bool {
		targetCount := initialCount + int(time.Since(startedAt).Seconds()*ticketsPerSecond)
		dueCount := targetCount - g.enqueuedCount
		if dueCount >= 2 {
			g.enqueueSolos(min(dueCount, api.MaxBatch) &^ 1) // rounds down to an even count
		}
		return condition()
	})
}

func TestPools_NodesShareBusyModeAndMatchEachPlayerOnce(t *testing.T) {
	t.Parallel()
	for name, testCase := range map[string]struct {
		nodes     int
		deviation float64
	}{"two nodes": {2, 300}, "four nodes and equal ratings": {4, 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t, poolsConfig)
			for range testCase.nodes - 1 {
				env.StartNode(node.RoleMatcher)
			}
			players := newTicketGenerator(env, "duel", testCase.deviation)
			players.enqueueUntil("every node matches a partition", 130*float64(testCase.nodes), func() bool {
				const busyNodesSQL = "SELECT count(DISTINCT node) FROM pools WHERE game_mode = 'duel' AND players_per_second > 65"
				return testenv.QueryValue[int](env, busyNodesSQL) == testCase.nodes
			})
			env.Nodes[1].Stop()
			players.enqueueSolos(100)
			env.WaitUntilEmpty()
			require.Equal(t, players.enqueuedCount, env.CountRows("history.seats"))
			seatedPlayerCount := testenv.QueryValue[int](env, "SELECT count(DISTINCT player_id) FROM history.seats")
			require.Equal(t, players.enqueuedCount, seatedPlayerCount)
		})
	}
}

func getQueue(env *testenv.Env, caller *client.Client, mode string) api.Queue {
	queues, err := client.Call[api.Queues](
		env.T.Context(),
		caller,
		http.MethodGet,
		"/api/matchmaking/queues?game_mode="+mode,
		nil,
	)
	require.NoError(env.T, err)
	require.Len(env.T, queues.Queues, 1)
	return queues.Queues[0]
}

func TestQueues_EstimatesFollowObservedWaits(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, poolsConfig)
	ctx := t.Context()
	env.StartNode(node.RoleAPI)
	require.Nil(t, getQueue(env, env.Client, "duel").ExpectedWaitSeconds, "no wait has been observed yet")

	for i := range 120 {
		_, err := env.Queue(ctx, testenv.NewTicketRequest("duel", 1000+1000*float64(i%3), fmt.Sprint(i)))
		require.NoError(t, err)
	}
	env.Exec(
		"UPDATE tickets SET queued_at = queued_at - CASE rating WHEN 3000 THEN interval '400s' ELSE interval '100s' END",
	)
	env.EnqueueAndWatch(testenv.NewTicketRequest("strict", 1500, "a", "b"))
	env.StartNode(node.RoleMatcher)

	viewer := env.NewClient(env.CreateKey(auth.Viewer))
	env.WaitUntil("the waits are published", func() bool {
		duel := getQueue(env, viewer, "duel")
		return duel.ExpectedWaitSeconds != nil && duel.WaitingTickets == 0 &&
			getQueue(env, viewer, "strict").WaitingPlayers == 2
	})
	require.InDelta(t, 125, *getQueue(env, viewer, "duel").ExpectedWaitSeconds, 25)

	high := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 3000, "high"))
	require.InDelta(t, 425, high.Ticket.EstimatedWaitSeconds, 25)
	require.InDelta(t, 425, *high.Expect(api.MessageSearching).EstimatedWaitSeconds, 50)
	low := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1000, "low"))
	require.InDelta(t, 125, low.Ticket.EstimatedWaitSeconds, 25)

	_, err := client.Call[api.Queues](ctx, viewer, http.MethodGet, "/api/matchmaking/queues?region=moon", nil)
	env.RequireErrorCode(err, api.CodeUnknownRegion)
}

func TestPause_RejectsTicketsUntilResumed(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, poolsConfig)
	ctx := t.Context()
	otherNode := env.StartNode(node.RoleAPI)
	waiting := env.EnqueueAndWatch(testenv.NewTicketRequest("strict", 1500, "a"))
	_, err := env.NewClient(env.CreateKey(auth.Backend)).Pause(ctx, "strict", api.PauseRequest{})
	env.RequireErrorCode(err, api.CodeForbidden)
	_, err = env.Pause(ctx, "unheard-of", api.PauseRequest{})
	env.RequireErrorCode(err, api.CodeNotFound)

	_, err = env.Pause(ctx, "strict", api.PauseRequest{Message: "back at noon", KeepWaiting: true})
	require.NoError(t, err)
	_, err = env.Queue(ctx, testenv.NewTicketRequest("strict", 1500, "b"))
	require.Contains(t, env.RequireErrorCode(err, api.CodeModePaused).Detail, "back at noon")
	env.WaitUntil("the other node has loaded the pause", func() bool {
		return getQueue(env, otherNode.Client, "strict").Paused
	})
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "c"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "d")).Expect(api.MessageMatched)
	kept, err := env.Ticket(ctx, waiting.Ticket.TicketID)
	require.NoError(t, err)
	require.Equal(t, api.TicketQueued, kept.State)

	_, err = client.Call[api.ModeStatus](ctx, env.Client, http.MethodPut, "/api/admin/modes/strict/pause", nil)
	require.NoError(t, err)
	waiting.ExpectReason(api.MessageCancelled, api.ReasonModePaused)

	_, err = env.Resume(ctx, "strict")
	require.NoError(t, err)
	first := env.EnqueueAndWatch(testenv.NewTicketRequest("strict", 1500, "a", "b"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("strict", 1500, "e", "f"))
	first.Expect(api.MessageMatched)
}

func TestExplanation_WorksOnNodeWithoutMatcher(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, poolsConfig)
	ctx := t.Context()
	env.StartNode(node.RoleAPI)
	ticket := env.EnqueueAndWatch(testenv.NewTicketRequest("strict", 1500, "a")).Ticket
	for player, skill := range map[string]float64{"near": 1550, "later": 1800, "never": 2900} {
		env.EnqueueAndWatch(testenv.NewTicketRequest("strict", skill, player))
	}
	explanation, err := env.Explain(ctx, ticket.TicketID)
	require.NoError(t, err)
	require.Equal(t, "too_few", explanation.Outlook)
	require.Equal(
		t,
		[]int{3, 1, 2, 1},
		[]int{explanation.Candidates, explanation.Suitable, explanation.PlayersNeeded, explanation.PlayersNeededAtCaps},
	)
	require.Equal(t, []api.RuledOut{{Rule: "skill_band", Tickets: 2, ForGood: 1}}, explanation.RuledOut)

	output, err := runCommand(env, "explain", "--player", "a")
	require.NoError(t, err, output)
	require.Contains(t, output, "it needs 1 more player.")
	require.Regexp(t, `ruled out by skill_band +2, 1 for good`, output)

	far := newTicketGenerator(env, "strict", 1e5)
	far.enqueueSolos(1000)
	far.enqueueSolos(500)
	lateRequests := []api.TicketRequest{
		testenv.NewTicketRequest("strict", 9e5, "farthest"),
		testenv.NewTicketRequest("strict", 1520, "fourth"),
	}
	for _, request := range lateRequests {
		env.EnqueueAndWatch(request) // the second arrives after the node may have cached the candidate list
		explanation, err = env.Explain(ctx, ticket.TicketID)
		require.NoError(t, err)
	}
	require.True(t, explanation.Sampled)
	require.Equal(t, 1000, explanation.Candidates)
	require.Contains(
		t,
		[]string{"match_now", "match_later"},
		explanation.Outlook,
		"the sample must include the nearest tickets, even the newest",
	)

	_, err = env.Cancel(ctx, ticket.TicketID)
	require.NoError(t, err)
	explanation, err = env.Explain(ctx, ticket.TicketID)
	require.NoError(t, err)
	require.Contains(t, explanation.Summary, "cancelled")
}
