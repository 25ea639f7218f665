package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestCluster_TwoNodesMatchEachPlayerOnce(t *testing.T) {
	env := newLifecycleEnv(t)
	env.StartNode()
	var clients sync.WaitGroup
	for client := range 20 {
		clients.Go(func() {
			for _, player := range generatePlayerIDs(fmt.Sprint(client, "-"), 50) {
				_, err := env.Nodes[client%2].Queue(t.Context(), testenv.NewTicketRequest("peer", 1500, player))
				assert.NoError(t, err)
			}
		})
	}
	clients.Wait()
	env.WaitUntilEmpty()
	counts := testenv.QueryValue[[]int](
		env,
		"SELECT ARRAY[count(DISTINCT match_id), count(DISTINCT player_id), count(*)] FROM history.seats",
	)
	require.Equal(t, []int{500, 1000, 1000}, counts)
}

// Each round uses a distinct rating, so the rounds can run concurrently.
func TestCancel_IsAtomicWithConcurrentMatch(t *testing.T) {
	const roundCount = 200
	env := newLifecycleEnv(t)
	env.StartNode()
	var waiting []api.TicketRequest
	for i, player := range generatePlayerIDs("p", 3*roundCount) {
		waiting = append(waiting, testenv.NewTicketRequest("checked_doubles", float64(i/3)*1000, player))
	}
	env.EnqueueAll(waiting)

	tickets := make([]*api.Ticket, roundCount)
	cancelErrors := make([]error, roundCount)
	random := rand.New(rand.NewPCG(4, 4))
	var racing sync.WaitGroup
	for round := range roundCount {
		// Most delays are short, because the race happens just after the enqueue.
		delay := time.Duration(random.Int64N(int64(1500*time.Millisecond))) >> random.IntN(10)
		racing.Go(func() {
			time.Sleep(time.Duration(round) * 5 * time.Millisecond)
			request := testenv.NewTicketRequest("checked_doubles", float64(round)*1000, fmt.Sprint("fourth", round))
			tickets[round], cancelErrors[round] = env.Queue(t.Context(), request)
			time.Sleep(delay)
			if assert.NoError(t, cancelErrors[round]) {
				_, cancelErrors[round] = env.Nodes[1].Cancel(t.Context(), tickets[round].TicketID)
			}
		})
	}
	racing.Wait()
	lostCount := 0
	for round, err := range cancelErrors {
		seatCount := env.CountRows("seats WHERE skill = $1", float64(round)*1000)
		if err == nil {
			require.Zero(t, seatCount)
			require.Equal(t, api.TicketCancelled, getTicket(env, tickets[round].TicketID).State)
		} else {
			env.RequireErrorCode(err, api.CodeAlreadyMatched)
			require.Equal(t, 4, seatCount)
			lostCount++
		}
	}
	require.Equal(t, lostCount, env.CountRows("history.matches"))
	t.Logf("the cancel lost %d of %d rounds", lostCount, roundCount)
}

func TestCluster_TicketIsVisibleOnOtherNodeAndIdleSocketsRunNoQueries(t *testing.T) {
	const socketCount = 2000
	env := newLifecycleEnv(t)
	otherNode := env.StartNode(node.RoleAPI)
	watchOnOther := func(ticket *api.Ticket) *testenv.Watcher {
		path := strings.TrimPrefix(ticket.WS, "ws"+strings.TrimPrefix(env.URL, "http"))
		return env.WatchTicket("ws" + strings.TrimPrefix(otherNode.URL, "http") + path)
	}
	ticket, err := env.Queue(t.Context(), testenv.NewTicketRequest("peer", -1e6, "a"))
	require.NoError(t, err)
	_, err = otherNode.Ticket(t.Context(), ticket.TicketID)
	require.NoError(t, err)
	watcher := watchOnOther(ticket)
	watcher.Expect(api.MessageSearching)

	var idle []*testenv.Watcher
	for batch := range socketCount / api.MaxBatch {
		var requests []api.TicketRequest
		for i, player := range generatePlayerIDs(fmt.Sprint(batch, "-"), api.MaxBatch) {
			requests = append(requests, testenv.NewTicketRequest("peer", float64(batch*api.MaxBatch+i)*1000, player))
		}
		for _, ticket := range env.EnqueueAll(requests) {
			idle = append(idle, watchOnOther(ticket))
		}
	}
	for _, idleWatcher := range idle {
		idleWatcher.Expect(api.MessageSearching)
	}
	pool := otherNode.DB.Pool()
	startedAt := time.Now()
	before := pool.Stat().AcquireCount()
	idle[socketCount-1].Expect(api.MessageSearching) // its band has widened
	perSecond := float64(pool.Stat().AcquireCount()-before) / max(1, time.Since(startedAt).Seconds())
	require.Less(t, perSecond, 100.0, "connection acquisitions per second")

	env.EnqueueAndWatch(testenv.NewTicketRequest("peer", -1e6, "b"))
	watcher.Expect(api.MessageMatched)
}

func TestCluster_EachRoleRunsOnItsOwnNode(t *testing.T) {
	env := newLifecycleEnv(t, node.RoleAPI)
	game := env.RegisterGameServer("arena")
	watchers := env.EnqueueSolos("duel", "a", "b")
	testenv.ExpectAll(api.MessageSearching, watchers...)

	matcher := env.StartNode(node.RoleMatcher)
	matchID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	watchers[0].ExpectWaiting(api.ForServer)
	_, err := matcher.Match(t.Context(), matchID)
	require.Error(t, err, "a matcher serves no API")

	env.StartNode(node.RoleAllocator)
	testenv.ExpectAll(api.MessageServer, watchers...)
	game.Report(matchID, api.Report{Connected: []string{"a", "b"}})
	game.Report(matchID, api.Report{Ended: &api.Result{}})
	testenv.ExpectAll(api.MessageEnded, watchers...)
	env.WaitUntilEmpty()
}

func TestCluster_SurvivesModeRemovalAndConnectionLoss(t *testing.T) {
	t.Parallel()
	const kept = "modes:\n  kept: {teams: {count: 2, size: 1}}\n"
	env := testenv.New(t, kept+"  removed: {teams: {count: 2, size: 1}}\n")
	orphan := env.EnqueueAndWatch(testenv.NewTicketRequest("removed", 1500, "orphan"))
	for i, player := range generatePlayerIDs("p", 100) {
		if i == 50 {
			env.ApplyConfig(kept)
			env.Exec(
				"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = $1",
				env.Nodes[0].DB.Node,
			)
		}
		request := testenv.NewTicketRequest("kept", 1500, player)
		request.IdempotencyKey = player
		env.WaitUntil("the ticket is acknowledged", func() bool {
			_, err := env.Queue(t.Context(), request)
			problem, isProblem := errors.AsType[*api.Problem](err)
			if !isProblem || !problem.Retryable() {
				require.NoError(t, err)
			}
			return err == nil
		})
	}
	orphan.ExpectReason(api.MessageCancelled, api.ReasonModeRemoved)
	env.WaitUntilEmpty()
	counts := testenv.QueryValue[[]int](env, "SELECT ARRAY[count(DISTINCT player_id), count(*)] FROM history.seats")
	require.Equal(t, []int{100, 100}, counts)
}
