package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestReadyCheck_BlockedAcceptCountsFromItsArrival(t *testing.T) {
	t.Parallel()
	for _, statement := range []string{
		"LOCK history.matches IN SHARE MODE",
		"LOCK history.matches IN ACCESS EXCLUSIVE MODE",
		"UPDATE history.matches SET region = region",
	} {
		t.Run(statement, func(t *testing.T) {
			env := newLockEnv(t, shortReadyCheckConfig)
			otherNode := env.StartNode(node.RoleAPI)
			matchID := testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("checked", "a", "b")...).MatchID
			env.AcceptAll(matchID, "a")

			release := holdLock(env, statement)
			accepted := startRetryingCall(env, func(ctx context.Context) error {
				return discardResult(otherNode.Accept(ctx, matchID, "b"))
			})
			waitForStall(env, matchID)
			expireReadyCheck(env, matchID)
			waitForSweep(env)
			release()

			require.NoError(t, <-accepted)
			require.Equal(t, string(api.MatchInProgress), testenv.QueryValue[string](env, "SELECT state FROM matches"))
			require.Empty(t, listCooldowns(env))
		})
	}
}

func TestReadyCheck_StallOfAnotherMatchWaivesNoStrike(t *testing.T) {
	env := newLockEnv(t, shortReadyCheckConfig)
	blockedID := testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("checked", "a", "b")...).MatchID
	watchers := env.EnqueueSolos("checked", "c", "silent")
	unblockedID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	release := holdLock(env, "UPDATE matches SET region = region WHERE id = $1", int64(blockedID))
	accepted := startRetryingCall(env, func(ctx context.Context) error {
		return discardResult(env.Accept(ctx, blockedID, "a"))
	})
	waitForStall(env, blockedID)
	// On an overloaded machine, calls for the unblocked match could be recorded as stalls too. Discard those.
	env.Exec(`DROP TRIGGER skip_stall_inserts ON stalls;
		CREATE TRIGGER skip_stall_inserts BEFORE INSERT ON stalls FOR EACH ROW WHEN (NEW.subject_id <> ` + formatID(blockedID) + `) EXECUTE FUNCTION skip_write();
		DELETE FROM stalls WHERE subject_id <> ` + formatID(blockedID))

	env.AcceptAll(unblockedID, "c")
	expireReadyCheck(env, unblockedID)
	watchers[1].ExpectDissolved(api.ReasonNoAnswer, false)
	require.Equal(t, "silent:ready_check_timeout", listCooldowns(env))
	release()
	require.NoError(t, <-accepted)
}

func TestReport_LockedRatingDelaysOnlyItsMatch(t *testing.T) {
	env := newLockEnv(t, `
fleets: {arena: {heartbeat_timeout: 10m}}
modes:
  duel: {teams: {count: 2, size: 1}, fleet: arena, connect_timeout: 5m, rating_updates: {method: weng_lin}}
`)
	blockedGame := env.RegisterGameServer("arena")
	blockedID, _ := startMatch(env, blockedGame, "duel", "a", "b")
	otherGame := env.RegisterGameServer("arena")
	otherID, _ := startMatch(env, otherGame, "duel", "c", "d")
	match, err := env.Match(t.Context(), otherID)
	require.NoError(t, err)
	result := &api.Result{Placings: map[string]int{match.Teams[0].Name: 1, match.Teams[1].Name: 2}}
	env.Exec("INSERT INTO ratings (player_id, game_mode, skill, deviation) VALUES ('a', 'duel', 1500, 100)")

	release := holdLock(env, "UPDATE ratings SET skill = skill WHERE player_id = 'a'")
	// More blocked callers than the pool has connections, through a batcher and outside one.
	var blockedCalls []<-chan error
	for range 20 {
		blockedCalls = append(blockedCalls, startRetryingCall(env, func(ctx context.Context) error {
			return discardResult(
				env.Report(ctx, api.Report{ServerID: blockedGame.ServerID, MatchID: blockedID, Ended: result}),
			)
		}))
		blockedCalls = append(blockedCalls, startRetryingCall(env, func(ctx context.Context) error {
			return discardResult(env.Finish(ctx, blockedID, *result))
		}))
	}
	waitForStall(env, blockedGame.ServerID)

	otherGame.Report(otherID, api.Report{Ended: result})
	require.Equal(t, 2, env.CountRows("ratings WHERE player_id IN ('c', 'd')"))
	release()
	for _, call := range blockedCalls {
		require.NoError(t, <-call)
	}
	require.Equal(t, 1, env.CountRows("ratings WHERE player_id = 'b'"))
}

func TestMatcher_LockedTicketDoesNotBlockItsOpponent(t *testing.T) {
	env := newLifecycleEnv(t, node.RoleAPI)
	locked := env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, "locked"))
	opponent := env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, "a"))
	distant := env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1520, "b"))
	release := holdLock(env, "UPDATE tickets SET size = size WHERE id = $1", int64(locked.Ticket.TicketID))
	env.StartNode(node.RoleMatcher)
	testenv.ExpectAll(api.MessageMatched, opponent, distant)

	release()
	testenv.ExpectAll(api.MessageMatched, locked, env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, "c")))
}

func TestAllocator_LockedMatchAndServerDoNotBlockOthers(t *testing.T) {
	env := newLifecycleEnv(t, node.RoleAPI, node.RoleMatcher)
	lockedGame := env.RegisterGameServer("arena")
	env.RegisterGameServer("arena")
	lockedWatchers := env.EnqueueSolos("duel", "a", "b")
	lockedID := testenv.ExpectAll(api.MessageMatched, lockedWatchers...).MatchID
	watchers := env.EnqueueSolos("duel", "c", "d")
	testenv.ExpectAll(api.MessageMatched, watchers...)
	releaseMatch := holdLock(env, "UPDATE matches SET region = region WHERE id = $1", int64(lockedID))
	releaseServer := holdLock(env, "UPDATE servers SET build = build WHERE id = $1", int64(lockedGame.ServerID))
	env.StartNode(node.RoleAllocator)
	testenv.ExpectAll(api.MessageServer, watchers...)

	releaseMatch()
	releaseServer()
	testenv.ExpectAll(api.MessageServer, lockedWatchers...)
}

func TestSweeper_LockedPlayerDoesNotBlockOtherTickets(t *testing.T) {
	env := newLifecycleEnv(t, node.RoleAPI)
	watchers := env.EnqueueSolos("peer", "locked", "a", "b", "c")
	release := holdLock(env, "UPDATE players SET ticket_id = ticket_id WHERE player_id = 'locked'")
	env.Exec("UPDATE tickets SET expires_at = now()")
	for _, watcher := range watchers[1:] {
		watcher.Expect(api.MessageExpired)
	}

	release()
	watchers[0].Expect(api.MessageExpired)
	require.Empty(t, env.ListLoggedErrors())
}

func TestSweeper_KeepsAHostWhoseRowWasLocked(t *testing.T) {
	env := newLockEnv(t, lifecycleConfig)
	game := env.RegisterGameServer("arena")
	env.Exec("UPDATE hosts SET seen_at = now() - timeout + interval '2 minutes'")
	release := holdLock(env, "UPDATE hosts SET name = name")
	response := sendRawRequest(t, env.Client, "POST", "/api/fleet/servers/"+formatID(game.ServerID)+"/heartbeat", "{}")
	require.Equal(t, 200, response.status, "%s", response.body)
	waitForStall(env, game.ServerID)
	release()

	silentGame := env.RegisterGameServer("arena")
	env.Exec("UPDATE hosts SET seen_at = now() - interval '1 hour'")
	env.WaitUntilQuery(
		"the silent host is removed",
		"SELECT count(*) = 0 FROM hosts WHERE id = $1",
		int64(silentGame.ServerID),
	)
	require.Equal(t, 1, env.CountRows("hosts"))
}

func TestSweeper_KeepsAPresentTicketWhoseRowWasLocked(t *testing.T) {
	env := newLockEnv(t, "modes: {watched: {teams: {count: 2, size: 1}, disconnect_grace: 3s}}")
	watcher := env.EnqueueAndWatch(testenv.NewTicketRequest("watched", 1500, "a"))
	release := holdLock(env, "UPDATE tickets SET size = size")
	waitForStall(env, watcher.Ticket.TicketID)
	env.WaitUntilQuery("the presence has expired", "SELECT present_until < now() FROM tickets")
	release()

	env.WaitUntilQuery("the presence is renewed", "SELECT present_until > now() FROM tickets")
}
