package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// claimDelaySQL sets how many seconds a statement that records new matches takes.
const claimDelaySQL = `CREATE OR REPLACE FUNCTION delay_claim() RETURNS trigger LANGUAGE plpgsql
	AS 'BEGIN PERFORM pg_sleep(%g); RETURN NULL; END'`

func TestBackpressure_RefusesTicketsWhileTheMatcherIsBehind(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, "modes: {busy: {teams: {count: 2, size: 1}}, calm: {teams: {count: 2, size: 1}}}")
	env.StartNode(node.RoleAPI)
	playerCount := 0
	buildRequests := func(mode string, count int) []api.TicketRequest {
		requests := make([]api.TicketRequest, count)
		for i := range requests {
			playerCount++
			requests[i] = testenv.NewTicketRequest(mode, 1500, fmt.Sprint("p", playerCount))
		}
		return requests
	}

	// A pass claims 2,400 tickets at once, so this backlog outlasts the 3 s for which a matcher may be behind.
	acceptedCount := 0
	for range 8 {
		acceptedCount += len(env.EnqueueAll(buildRequests("busy", api.MaxBatch)))
	}
	env.Exec(fmt.Sprintf(claimDelaySQL, 1.6))
	env.Exec("CREATE TRIGGER delay_claim BEFORE INSERT ON history.matches EXECUTE FUNCTION delay_claim()")
	env.StartNode(node.RoleMatcher)

	// Each batch adds to the backlog, and shows whether the other mode is refused at the same moment.
	env.WaitUntil("tickets of mode busy are refused", func() bool {
		requests := append(buildRequests("busy", 60), buildRequests("calm", 2)...)
		results, err := env.QueueBatch(t.Context(), requests)
		require.NoError(t, err)
		refusedCount := 0
		for i, result := range results {
			if result.Error == nil {
				acceptedCount++
				continue
			}
			require.Equal(t, "busy", requests[i].GameMode, "refused with %v", result.Error)
			require.Equal(t, api.CodeOverloaded, result.Error.Code)
			require.True(t, result.Error.Retryable())
			refusedCount++
		}
		return refusedCount > 0
	})

	env.Exec(fmt.Sprintf(claimDelaySQL, 0.0))
	env.WaitUntilRowCount("the backlog is matched", 0, "tickets")
	var ticket *api.Ticket
	env.WaitUntil("tickets of mode busy are accepted again", func() bool {
		var err error
		ticket, err = env.Queue(t.Context(), buildRequests("busy", 1)[0])
		problem, refused := errors.AsType[*api.Problem](err)
		if refused && problem.Code == api.CodeOverloaded {
			return false
		}
		require.NoError(t, err)
		return true
	})
	testenv.ExpectAll(api.MessageMatched, env.WatchTicket(ticket.WS), env.EnqueueSolos("busy", "opponent")[0])
	acceptedCount += 2

	env.WaitUntilEmpty()
	require.Equal(t, acceptedCount, env.CountRows("history.tickets"), "a refused ticket is not stored")
	require.Equal(t, acceptedCount, env.CountRows("history.tickets WHERE state = 'MATCHED'"))
}
