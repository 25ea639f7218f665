package e2e

import (
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func requireJoinToken(t *testing.T, game *testenv.GameServer, token, player string, matchID api.ID) {
	t.Helper()
	claims := jwt.MapClaims{}
	getKey := func(*jwt.Token) (any, error) { return []byte(game.Token), nil }
	_, err := jwt.ParseWithClaims(token, claims, getKey, jwt.WithSubject(player))
	require.NoError(t, err)
	require.Equal(t, matchID.String(), claims["match_id"])
}

func TestNoShow_IsReplacedFromQueue(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	matchID, watchers := allocateMatch(env, "duel", "a", "b")
	game.Report(matchID, api.Report{Connected: []string{"a"}})
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout)
	watchers[1].ExpectReason(api.MessageCancelled, api.ReasonNoShow)
	watchers[0].ExpectWaiting(api.ForPlayers)

	replacementMatchID, _ := allocateMatch(env, "duel", "c")
	require.Equal(t, matchID, replacementMatchID)
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout-time.Minute)
	require.Equal(t, []string{"b"}, game.Report(matchID, api.Report{Connected: []string{"b", "c"}}).Unseated)
	require.Equal(t, api.MatchInProgress, getMatchState(env, matchID))
	require.Equal(t, "b:player_failed_to_connect", listCooldowns(env))
	requireCooldown(env, "b")
}

func TestNoShow_WithoutReplacementStartsPartialMatchOrDissolves(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	partialMatchID, _ := allocateMatch(env, "short_doubles", "a", "b", "c", "d")
	game.Report(partialMatchID, api.Report{Connected: []string{"a", "b", "c"}})
	env.ExpireMatchDeadlines(partialMatchID, 2*lifecycleTimeout)
	env.WaitUntil("the match starts with three players", func() bool {
		return getMatchState(env, partialMatchID) == api.MatchInProgress
	})

	game = env.RegisterGameServer("arena")
	matchID, watchers := allocateMatch(env, "short_doubles", "e", "f", "g", "h")
	game.Report(matchID, api.Report{Connected: []string{"e", "f"}})
	env.ExpireMatchDeadlines(matchID, 2*lifecycleTimeout)
	watchers[0].ExpectDissolved(api.ReasonNoShow, true)
	watchers[3].ExpectDissolved(api.ReasonNoShow, false)
	serverState := testenv.QueryValue[string](env, "SELECT state FROM servers WHERE id = $1", int64(game.ServerID))
	require.Equal(t, "DRAINING", serverState)
	require.Equal(
		t,
		"d:player_failed_to_connect g:player_failed_to_connect h:player_failed_to_connect",
		listCooldowns(env),
	)
}

func TestNoShow_PossibleServerFaultPenalizesNobody(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	matchID, watchers := allocateMatch(env, "duel", "a", "b")
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout)
	watchers[0].ExpectDissolved(api.ReasonNoShow, true) // no player connected, so the server is reclaimed
	watchers[1].ExpectDissolved(api.ReasonNoShow, true)

	testenv.ExpectAll(api.MessageMatched, watchers...)
	matchID = testenv.ExpectAll(api.MessageServer, watchers...).MatchID
	game.Report(matchID, api.Report{Connected: []string{"a", "b"}})
	game.Report(matchID, api.Report{Disconnected: []string{"a", "b"}})
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout)
	watchers[0].ExpectReason(api.MessageCancelled, api.ReasonLeft) // every player disconnected
	require.Empty(t, listCooldowns(env))
}

func TestDisconnect_AlternatingPlayersCannotDelayStartForever(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	matchID, _ := allocateMatch(env, "doubles", "a", "b", "c", "d")
	game.Report(matchID, api.Report{Connected: []string{"a", "b", "c"}, Disconnected: []string{"a", "b"}})
	game.Report(matchID, api.Report{Connected: []string{"d"}})
	for range 3 {
		env.ExpireMatchDeadlines(matchID, lifecycleTimeout-time.Minute)
		game.Report(matchID, api.Report{Connected: []string{"a"}, Disconnected: []string{"a"}})
		game.Report(matchID, api.Report{Connected: []string{"b"}, Disconnected: []string{"b"}})
	}
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout-time.Minute)
	env.WaitUntil("the match is dissolved", func() bool { return getMatchState(env, matchID) == api.MatchDissolved })
}

func TestTicketSocket_ReconnectReplaysCurrentState(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	watcher := env.EnqueueAndWatch(testenv.NewTicketRequest("checked_duel", 1500, "a"))
	ticket := watcher.Ticket
	reconnect := func() {
		watcher.Close()
		watcher = env.WatchTicket(ticket.WS)
	}
	watcher.Expect(api.MessageSearching)
	reconnect()
	require.Equal(t, ticket.TicketID, watcher.Expect(api.MessageSearching).TicketID)

	env.EnqueueSolos("checked_duel", "b")
	matched := watcher.Expect(api.MessageMatched)
	matchID := matched.MatchID
	env.ExpireMatchDeadlines(matchID, 3*time.Second)
	reconnect()
	replayed := watcher.Expect(api.MessageMatched)
	require.Equal(t, []any{matchID, matched.Team}, []any{replayed.MatchID, replayed.Team})
	// The remaining time is 3 s less than before, minus up to twice the wait timeout of real time.
	toleranceMs := testenv.WaitTimeout.Milliseconds()
	require.InDelta(t, matched.AcceptDeadlineMs-3000-toleranceMs, replayed.AcceptDeadlineMs, float64(toleranceMs))

	env.AcceptAll(matchID, "a", "b")
	address := watcher.Expect(api.MessageServer).Address
	reconnect()
	require.Zero(t, watcher.Expect(api.MessageMatched).AcceptDeadlineMs)
	serverMessage := watcher.Expect(api.MessageServer)
	require.Equal(t, address, serverMessage.Address)
	requireJoinToken(t, game, serverMessage.Token, "a", matchID)
}

func TestDisconnect_PlayerMayRejoinOnlyWithinGrace(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	matchID, watchers := startMatch(env, game, "duel", "a", "b")
	watchers[0].Close()
	game.Report(matchID, api.Report{Disconnected: []string{"a"}})
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout-time.Minute)

	found, err := env.PlayerTicket(t.Context(), "a")
	require.NoError(t, err)
	rejoined := env.WatchTicket(found.WS)
	require.Equal(t, matchID, rejoined.Expect(api.MessageMatched).MatchID)
	requireJoinToken(t, game, rejoined.Expect(api.MessageServer).Token, "a", matchID)
	require.Empty(t, game.Report(matchID, api.Report{Connected: []string{"a"}}).Unseated)
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout)
	game.Report(matchID, api.Report{Disconnected: []string{"a"}})
	require.Equal(t, []string{"a"}, listPlayersInSeatState(env, matchID, api.SeatDisconnected))

	env.ExpireMatchDeadlines(matchID, lifecycleTimeout)
	rejoined.ExpectReason(api.MessageCancelled, api.ReasonLeft)
	require.Equal(t, "a:left_match", listCooldowns(env))
	requireCooldown(env, "a")
}
