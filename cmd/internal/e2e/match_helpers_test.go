package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

const basicConfig = `
fleets: {arena: {heartbeat_timeout: 10m}}
modes:
  duel: {teams: {count: 2, size: 1}, fleet: arena, ready_check: 1m}
  peer: {teams: {count: 2, size: 1}}
`

// lifecycleConfig has long timeouts, so that a deadline expires only when a test backdates it.
const lifecycleConfig = `
fleets: {arena: {heartbeat_timeout: 10m}}
cooldowns: {steps: [10m, 20m, 40m], forget_after: 12h}
modes:
  duel: &duel
    teams: {count: 2, size: 1}
    skill_band: {0s: 50, 35s: 400}
    fleet: arena
    connect_timeout: 5m
    replace_timeout: 5m
    rejoin_grace: 5m
    server_timeout: 5m
    ticket_timeout: 2m
  checked_duel: {<<: *duel, ready_check: 5m}
  doubles: {<<: *duel, teams: {count: 2, size: 2}}
  checked_doubles: {<<: *duel, teams: {count: 2, size: 2}, ready_check: 5m}
  short_doubles: {<<: *duel, teams: {count: 2, size: 2}, min_connected: 3}
  open_duel: {<<: *duel, backfill: true, ready_check: 5m}
  open_4v4: {<<: *duel, teams: {count: 2, size: 4}, backfill: true}
  open_5v5: {<<: *duel, teams: {count: 2, size: 5}, backfill: true}
  watched: {teams: {count: 2, size: 1}, disconnect_grace: 5m}
  peer: {teams: {count: 2, size: 1}}
  checked_peer: {teams: {count: 2, size: 1}, ready_check: 5m}
  held_peer: {teams: {count: 2, size: 1}, hold_until_result: true}
`

// lifecycleTimeout is the value of every match and seat timeout in lifecycleConfig.
const lifecycleTimeout = 5 * time.Minute

// newLifecycleEnv starts a node with roles on lifecycleConfig. Outage detection is disabled, and the invariants are
// checked when the test ends.
func newLifecycleEnv(t *testing.T, roles ...string) *testenv.Env {
	t.Helper()
	t.Parallel()
	env := testenv.NewWithoutNodes(t, lifecycleConfig)
	env.DisableOutageDetection()
	env.StartNode(roles...)
	env.CheckInvariantsOnCleanup()
	return env
}

// allocateMatch enqueues players as solos in a mode without a ready check, and returns once their match has a server.
func allocateMatch(env *testenv.Env, mode string, players ...string) (api.ID, []*testenv.Watcher) {
	env.T.Helper()
	watchers := env.EnqueueSolos(mode, players...)
	testenv.ExpectAll(api.MessageMatched, watchers...)
	return testenv.ExpectAll(api.MessageServer, watchers...).MatchID, watchers
}

// startMatch calls allocateMatch, and then reports that all players have connected.
func startMatch(
	env *testenv.Env,
	game *testenv.GameServer,
	mode string,
	players ...string,
) (api.ID, []*testenv.Watcher) {
	env.T.Helper()
	matchID, watchers := allocateMatch(env, mode, players...)
	game.Report(matchID, api.Report{Connected: players})
	return matchID, watchers
}

func generatePlayerIDs(prefix string, count int) []string {
	players := make([]string, count)
	for i := range players {
		players[i] = fmt.Sprint(prefix, i)
	}
	return players
}

// listCooldowns returns "player:reason" for each player with a strike, sorted and separated by spaces.
func listCooldowns(env *testenv.Env) string {
	return testenv.QueryValue[string](
		env,
		"SELECT coalesce(string_agg(player_id || ':' || reason, ' ' ORDER BY player_id), '') FROM cooldowns",
	)
}

func getMatchState(env *testenv.Env, matchID api.ID) api.MatchState {
	env.T.Helper()
	match, err := env.Match(env.T.Context(), matchID)
	require.NoError(env.T, err)
	return match.State
}

func getTicket(env *testenv.Env, ticketID api.ID) *api.Ticket {
	env.T.Helper()
	ticket, err := env.Ticket(env.T.Context(), ticketID)
	require.NoError(env.T, err)
	return ticket
}

// requireCanEnqueue requires that each of players can create a ticket, and cancels that ticket.
func requireCanEnqueue(env *testenv.Env, players ...string) {
	env.T.Helper()
	for _, player := range players {
		ticket, err := env.Queue(env.T.Context(), testenv.NewTicketRequest("duel", -1e6, player))
		require.NoError(env.T, err, player)
		_, err = env.Cancel(env.T.Context(), ticket.TicketID)
		require.NoError(env.T, err)
	}
}

// requireCooldown requires that a cooldown rejects player's ticket, and that player can enqueue once it has ended.
func requireCooldown(env *testenv.Env, player string) {
	env.T.Helper()
	_, err := env.Queue(env.T.Context(), testenv.NewTicketRequest("duel", -1e6, player))
	require.Equal(env.T, player, env.RequireErrorCode(err, api.CodeCooldown).PlayerID)
	env.Exec("UPDATE cooldowns SET ends_at = now() WHERE player_id = $1", player)
	requireCanEnqueue(env, player)
}

func declineMatch(env *testenv.Env, matchID api.ID, player string) {
	env.T.Helper()
	_, err := env.Decline(env.T.Context(), matchID, player)
	require.NoError(env.T, err)
}

func listPlayersInSeatState(env *testenv.Env, matchID api.ID, state api.SeatState) []string {
	return testenv.QueryValue[[]string](
		env,
		"SELECT ARRAY(SELECT player_id FROM seats WHERE match_id = $1 AND state = $2 ORDER BY 1)",
		int64(matchID),
		string(state),
	)
}
