package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestAllocating_PlayersAreNotifiedAndMayLeaveWithoutStrike(t *testing.T) {
	env := newLifecycleEnv(t)
	watchers := env.EnqueueSolos("duel", "a", "b")
	matchID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	watchers[0].ExpectWaiting(api.ForServer)
	env.Exec("UPDATE tickets SET queued_at = queued_at - interval '1 minute'")
	declineMatch(env, matchID, "b")
	require.Empty(t, listCooldowns(env))
	watchers[0].ExpectDissolved(api.ReasonPeerDeclined, true)

	watchers[1] = env.EnqueueSolos("duel", "b")[0]
	testenv.ExpectAll(api.MessageMatched, watchers...)
	env.RegisterGameServer("arena")
	testenv.ExpectAll(api.MessageServer, watchers...)
	require.GreaterOrEqual(t, getTicket(env, watchers[0].Ticket.TicketID).WaitSeconds, 60.0)
}

func TestAllocating_TicketExpiresAtTicketTimeout(t *testing.T) {
	env := newLifecycleEnv(t)
	watchers := env.EnqueueSolos("duel", "a", "b")
	matchID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	env.Exec(
		"UPDATE seats SET queued_at = queued_at - interval '2 minutes' WHERE player_id = 'a'; UPDATE matches SET seats_stamp = 0",
	)
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout)
	watchers[0].ExpectDissolved(api.ReasonNoServer, false)
	watchers[0].ExpectReason(api.MessageExpired, api.ReasonNoServer)
	watchers[1].ExpectDissolved(api.ReasonNoServer, true)
	requireCanEnqueue(env, "a")
}

func TestSweeper_LostServerReleasesPlayersInEveryState(t *testing.T) {
	env := newLifecycleEnv(t)
	expireServer := func(game *testenv.GameServer) {
		game.BackdateHeartbeat(time.Hour)
		env.WaitUntilRowCount("the server is removed", 0, "servers")
		_, err := env.Report(t.Context(), api.Report{ServerID: game.ServerID, Ready: true})
		env.RequireErrorCode(err, api.CodeGone)
	}
	expireServer(env.RegisterGameServer("arena"))

	game := env.RegisterGameServer("arena")
	_, watchers := allocateMatch(env, "duel", "a", "b")
	expireServer(game)
	watchers[0].ExpectDissolved(api.ReasonServerLost, true)
	watchers[1].ExpectDissolved(api.ReasonServerLost, true)

	game = env.RegisterGameServer("arena")
	testenv.ExpectAll(api.MessageMatched, watchers...)
	game.Report(testenv.ExpectAll(api.MessageServer, watchers...).MatchID, api.Report{Connected: []string{"a", "b"}})
	expireServer(game)
	watchers[0].ExpectReason(api.MessageEnded, api.ReasonServerLost)
	requireCanEnqueue(env, "a", "b")
}

func TestSweeper_ExtendsBootDeadlineAfterOutage(t *testing.T) {
	env := newLifecycleEnv(t)
	request := api.ServerRequest{Fleet: "arena", Datacenter: "fra", Address: "slow.test:7777", Booting: true}
	_, err := env.RegisterServer(t.Context(), request)
	require.NoError(t, err)
	env.Exec(`DROP TRIGGER skip_uptime_updates ON uptime; UPDATE uptime SET up_since = now(), seen_at = now();
		UPDATE servers SET state_since = now() - interval '1 hour', deadline = now()`)
	env.WaitUntilRowCount("the boot deadline is extended", 1, "servers WHERE deadline > now() + interval '50 minutes'")
}

func TestSweeper_EndsMatchAtMaxDurationAndRemovesStuckServers(t *testing.T) {
	env := newLifecycleEnv(t)
	matchID, watchers := startMatch(env, env.RegisterGameServer("arena"), "duel", "a", "b")
	env.ExpireMatchDeadlines(matchID, 4*time.Hour)
	watchers[0].ExpectReason(api.MessageEnded, api.ReasonMaxDuration)
	requireCanEnqueue(env, "a", "b")

	request := api.ServerRequest{Fleet: "arena", Datacenter: "fra", Address: "stuck.test:7777", Booting: true}
	_, err := env.RegisterServer(t.Context(), request)
	require.NoError(t, err)
	env.Exec("UPDATE servers SET state_since = now() - (deadline - state_since), deadline = now()")
	env.WaitUntilRowCount("the draining server and the booting server are removed", 0, "servers")
}

func TestSweeper_CorruptRowDoesNotBlockOthers(t *testing.T) {
	env := newLifecycleEnv(t, node.RoleAPI)
	matcher := env.StartNode(node.RoleMatcher)
	var requests []api.TicketRequest
	for _, player := range generatePlayerIDs("p", 20) {
		requests = append(requests, testenv.NewTicketRequest("checked_duel", 1500, player))
	}
	env.EnqueueAll(requests)
	env.WaitUntilRowCount("all tickets are matched", 10, "matches")
	matcher.Stop()
	env.EnqueueSolos("duel", "corrupt", "valid")

	corruptMatchID := testenv.QueryValue[int64](env, "SELECT min(id) FROM matches")
	env.Exec("UPDATE matches SET config_version = 99 WHERE id = $1", corruptMatchID)
	env.Exec(
		`UPDATE tickets SET details = '{"players": [{"id": "corrupt", "skill": "high"}]}' WHERE details::text LIKE '%corrupt%'`,
	)
	env.Exec(
		`UPDATE matches SET due_at = now(), seats_stamp = 0; UPDATE seats SET deadline = now(); UPDATE tickets SET expires_at = now()`,
	)
	env.WaitUntilRowCount("only the players of the corrupt match remain", 2, "players")
	require.Equal(t, corruptMatchID, testenv.QueryValue[int64](env, "SELECT id FROM matches"))
	requireCanEnqueue(env, "corrupt", "valid")
}
