package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

func TestReportBatch_LockedRatingDoesNotDelayOtherResults(t *testing.T) {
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
	batchCall := startRetryingCall(env, func(ctx context.Context) error {
		results, err := env.ReportBatch(ctx, []api.Report{
			{ServerID: blockedGame.ServerID, MatchID: blockedID, Ended: result},
			{ServerID: otherGame.ServerID, MatchID: otherID, Ended: result},
		})
		for _, item := range results {
			if item.Error != nil {
				return item.Error
			}
		}
		return err
	})
	env.WaitUntilRowCount("the unblocked result is stored", 2, "ratings WHERE player_id IN ('c', 'd')")
	require.Zero(t, env.CountRows("ratings WHERE player_id = 'b'"))

	release()
	require.NoError(t, <-batchCall)
	require.Equal(t, 1, env.CountRows("ratings WHERE player_id = 'b'"))
}
