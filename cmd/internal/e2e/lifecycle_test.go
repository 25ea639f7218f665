package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestQueue_RejectsMatchedPlayerInEveryMatchState(t *testing.T) {
	env := newLifecycleEnv(t)
	watchers := env.EnqueueSolos("checked_duel", "a", "b")
	matchID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	requireTaken := func(state api.MatchState) {
		require.Equal(t, state, getMatchState(env, matchID))
		requests := []api.TicketRequest{
			testenv.NewTicketRequest("checked_duel", 1500, "a"),
			testenv.NewTicketRequest("doubles", 1500, "c", "a"),
		}
		for _, request := range requests {
			_, err := env.Queue(t.Context(), request)
			require.Equal(t, watchers[0].Ticket.TicketID, env.RequireErrorCode(err, api.CodePlayerTaken).TicketID)
		}
	}
	requireTaken(api.MatchForming)
	env.AcceptAll(matchID, "a", "b")
	requireTaken(api.MatchAllocating)
	game := env.RegisterGameServer("arena")
	testenv.ExpectAll(api.MessageServer, watchers...)
	requireTaken(api.MatchReady)
	game.Report(matchID, api.Report{Connected: []string{"a", "b"}})
	requireTaken(api.MatchInProgress)

	game.Report(matchID, api.Report{Ended: &api.Result{}})
	watchers[0].ExpectReason(api.MessageEnded, api.ReasonFinished)
	requireCanEnqueue(env, "a", "b", "c")
}

func TestTicket_CancelAndExpiryReleaseItsPlayers(t *testing.T) {
	env := newLifecycleEnv(t)
	cancelled := env.EnqueueAndWatch(testenv.NewTicketRequest("doubles", 1500, "a", "b"))
	_, err := env.Cancel(t.Context(), cancelled.Ticket.TicketID)
	require.NoError(t, err)
	cancelled.ExpectReason(api.MessageCancelled, api.ReasonCancelled)

	expired := env.EnqueueAndWatch(testenv.NewTicketRequest("doubles", 1500, "a", "b"))
	ticketTimeout := testenv.QueryValue[time.Duration](env, "SELECT expires_at - queued_at FROM tickets")
	require.Equal(t, 2*time.Minute, ticketTimeout)
	env.Exec("UPDATE tickets SET expires_at = now()")
	expired.ExpectReason(api.MessageExpired, api.ReasonTimeout)
	require.Equal(t, api.TicketExpired, getTicket(env, expired.Ticket.TicketID).State)
	requireCanEnqueue(env, "a", "b")
}

func TestPresence_UnresponsiveClientExpiresUnmatched(t *testing.T) {
	env := newLifecycleEnv(t)
	isRenewed := func(ticket *api.Ticket) bool {
		return testenv.QueryValue[bool](
			env,
			"SELECT present_until > queued_at + '5 minutes' FROM tickets WHERE id = $1",
			int64(ticket.TicketID),
		)
	}
	silent, err := env.Queue(t.Context(), testenv.NewTicketRequest("watched", 1500, "a"))
	require.NoError(t, err)
	frozen, err := env.Watch(t.Context(), silent.WS) // open, but never read, so it answers no ping
	require.NoError(t, err)
	defer frozen.Close()
	alive := env.EnqueueAndWatch(testenv.NewTicketRequest("watched", 9000, "z"))
	env.WaitUntil("the presence of the responsive client is renewed", func() bool { return isRenewed(alive.Ticket) })
	require.False(t, isRenewed(silent))

	env.Exec("UPDATE tickets SET present_until = now() WHERE id = $1", int64(silent.TicketID))
	opponent := env.EnqueueAndWatch(testenv.NewTicketRequest("watched", 1500, "b"))
	env.WatchTicket(silent.WS).ExpectReason(api.MessageExpired, api.ReasonDisconnected)
	require.Equal(t, api.TicketQueued, getTicket(env, opponent.Ticket.TicketID).State)
	requireCanEnqueue(env, "a")

	env.ApplyConfig(strings.Replace(lifecycleConfig, ", disconnect_grace: 5m", "", 1))
	// Sweeps run sequentially, so once this ticket has expired, no sweep still uses the old configuration.
	marker := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "m"))
	env.Exec("UPDATE tickets SET expires_at = now() WHERE id = $1", int64(marker.Ticket.TicketID))
	marker.ExpectReason(api.MessageExpired, api.ReasonTimeout)
	env.WaitUntil("tickets lose their presence deadline once disconnect_grace is removed", func() bool {
		// Repeat the update, because a presence renewal may still be in flight.
		env.Exec("UPDATE tickets SET present_until = now() WHERE present_until > now()")
		return env.CountRows("tickets WHERE present_until IS NULL") == 2
	})
}

func TestSearchBand_NeverNarrows(t *testing.T) {
	env := newLifecycleEnv(t)
	bands := make([]float64, 3)
	watchers := env.EnqueueSolos("doubles", "a", "b", "c")
	for range 6 {
		env.Exec("UPDATE tickets SET queued_at = queued_at - interval '10 seconds'")
		for i := range watchers {
			band := getTicket(env, watchers[i].Ticket.TicketID).SearchBand
			require.GreaterOrEqual(t, band, max(bands[i], 150))
			bands[i] = band
		}
	}
	require.Equal(t, []float64{400, 400, 400}, bands)

	pushed := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "d"))
	first := *pushed.Expect(api.MessageSearching).SearchBand
	require.GreaterOrEqual(t, *pushed.Expect(api.MessageSearching).SearchBand, first)
}

func TestApply_CancelsOnlyIncompatibleTickets(t *testing.T) {
	t.Parallel()
	const template = "modes: {squad: {teams: {count: 2, size: %d}, ready_check: 5m}}"
	env := testenv.New(t, fmt.Sprintf(template, 3))
	playerIDs := generatePlayerIDs("p", 6)
	formed := env.EnqueueSolos("squad", playerIDs...)
	matchID := testenv.ExpectAll(api.MessageMatched, formed...).MatchID
	trio := env.EnqueueAndWatch(testenv.NewTicketRequest("squad", 1500, "a", "b", "c"))
	solo := env.EnqueueAndWatch(testenv.NewTicketRequest("squad", 1500, "d"))

	env.ApplyConfig(fmt.Sprintf(template, 2))
	trio.ExpectReason(api.MessageCancelled, api.ReasonModeChanged)
	env.AcceptAll(matchID, playerIDs...)
	require.Len(t, testenv.ExpectAll(api.MessageReady, formed...).Teams[0].Players, 3)
	testenv.ExpectAll(api.MessageMatched, append(env.EnqueueSolos("squad", "a", "b", "c"), solo)...)
	env.CheckInvariants()
}

func TestMatch_WithoutFleetHoldsPlayersOnlyIfConfigured(t *testing.T) {
	env := newLifecycleEnv(t)
	watchers := env.EnqueueSolos("checked_peer", "a", "b")
	env.AcceptAll(testenv.ExpectAll(api.MessageMatched, watchers...).MatchID, "a", "b")
	ready := testenv.ExpectAll(api.MessageReady, watchers...)
	require.Contains(t, []string{"a", "b"}, ready.Host)
	require.NotEmpty(t, ready.Token)
	require.Equal(t, api.MatchEnded, getMatchState(env, ready.MatchID))

	for _, reason := range []api.Reason{api.ReasonFinished, api.ReasonMaxDuration} {
		watchers = env.EnqueueSolos("held_peer", "a", "b")
		testenv.ExpectAll(api.MessageMatched, watchers...)
		matchID := testenv.ExpectAll(api.MessageReady, watchers...).MatchID
		_, err := env.Queue(t.Context(), testenv.NewTicketRequest("peer", 1500, "a"))
		env.RequireErrorCode(err, api.CodePlayerTaken)
		if reason == api.ReasonFinished {
			_, err = env.Finish(t.Context(), matchID, api.Result{})
			require.NoError(t, err)
		} else {
			env.ExpireMatchDeadlines(matchID, 4*time.Hour)
		}
		watchers[0].ExpectReason(api.MessageEnded, reason)
	}
	env.WaitUntilEmpty()
}
