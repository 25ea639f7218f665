package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestReadyCheck_UnnotifiedPlayerGetsNoStrike(t *testing.T) {
	env := newLockEnv(t, shortReadyCheckConfig)
	tickets := env.EnqueueAll([]api.TicketRequest{
		testenv.NewTicketRequest("checked", 1500, "a"),
		testenv.NewTicketRequest("checked", 1500, "b"),
	})
	env.WaitUntilQuery("the match has formed", "SELECT count(*) = 1 FROM matches")
	matchID := api.ID(testenv.QueryValue[int64](env, "SELECT id FROM matches"))
	env.AcceptAll(matchID, "a")

	release := holdLock(env, "LOCK tickets IN ACCESS EXCLUSIVE MODE")
	env.WatchTicket(tickets[1].WS)
	waitForStall(env, tickets[1].TicketID)
	expireReadyCheck(env, matchID)
	release()

	env.WaitUntil("the match has dissolved", func() bool {
		reason := testenv.QueryValue[string](env, "SELECT reason FROM history.matches WHERE id = $1", int64(matchID))
		return reason == string(api.ReasonInterrupted)
	})
	require.Empty(t, listCooldowns(env))
}

func TestReadyCheck_WaitsForTheWatermarkOfEveryNode(t *testing.T) {
	env := newLockEnv(t, shortReadyCheckConfig)
	matchID := testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("checked", "a", "b")...).MatchID
	env.AcceptAll(matchID, "a")
	env.Exec("INSERT INTO node_watermarks VALUES ('slow', now(), 'infinity')")
	expireReadyCheck(env, matchID)
	env.WaitUntilQuery(
		"this node is past the deadline",
		"SELECT max(served_until) > (SELECT deadline + interval '1 second' FROM matches) FROM node_watermarks",
	)
	require.Equal(t, string(api.MatchForming), testenv.QueryValue[string](env, "SELECT state FROM matches"))

	env.Exec(
		"DROP TRIGGER skip_stall_inserts ON stalls; UPDATE node_watermarks SET recorded_at = 'epoch' WHERE node = 'slow'",
	)
	env.WaitUntil("the lost node counts as an outage", func() bool {
		reason := testenv.QueryValue[string](env, "SELECT reason FROM history.matches WHERE id = $1", int64(matchID))
		return reason == string(api.ReasonInterrupted)
	})
	require.Empty(t, listCooldowns(env))
}

func TestReportBatch_LockedMatchDoesNotBlockOtherItems(t *testing.T) {
	env := newLifecycleEnv(t)
	lockedGame := env.RegisterGameServer("arena")
	lockedID, _ := startMatch(env, lockedGame, "duel", "a", "b")
	otherGame := env.RegisterGameServer("arena")
	otherID, _ := startMatch(env, otherGame, "duel", "c", "d")
	release := holdLock(env, "UPDATE matches SET region = region WHERE id = $1", int64(lockedID))
	reported := make(chan error, 1)
	go func() {
		reported <- discardResult(env.ReportBatch(t.Context(), []api.Report{
			{ServerID: lockedGame.ServerID, MatchID: lockedID, Ended: &api.Result{}},
			{ServerID: otherGame.ServerID, MatchID: otherID, Ended: &api.Result{}},
		}))
	}()
	env.WaitUntilRowCount("the other match has ended", 1, "matches")
	release()
	require.NoError(t, <-reported)
}

func TestMatcher_KeepsMatchingUnderLocksOnTablesThatItDoesNotNeed(t *testing.T) {
	env := newLifecycleEnv(t)
	testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("peer", "a", "b")...)
	holdLock(
		env,
		"LOCK pools, pool_cuts, pauses, uptime, stalls, node_watermarks, ratings, outbox IN ACCESS EXCLUSIVE MODE",
	)
	for _, prefix := range generatePlayerIDs("round", 5) {
		testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("peer", prefix+"a", prefix+"b")...)
		startedAt := testenv.QueryValue[time.Time](env, "SELECT now()")
		env.WaitUntilQuery(
			"the matcher is due to renew",
			"SELECT now() > $1::timestamptz + interval '300 ms'",
			startedAt,
		)
	}
}
