package history_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/history"
)

func TestMaintainer_ConcurrentRollupsCountEachMatchOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ctx := t.Context()
	// The waits are uniform from 0 to 10 seconds. Those of the queue "busy" are sampled, and those of "quiet" are not.
	f.execSQL(`
		WITH inserted AS (
			INSERT INTO history.matches (id, formed_at, skill_spread, team_gap, mean_rating, mean_wait_seconds, max_wait_seconds, config_version,
				players, private, state, reason, game_mode, region, fleet, build, datacenter, server_address, team_ratings, setup)
			SELECT history.id_at(now() - interval '1 minute') + n, now() - interval '1 minute', 40, 10, 0, 0, 0, 1, 1, n > 3010, 'ENDED', '',
				CASE WHEN n <= 3000 THEN 'busy' ELSE 'quiet' END, 'eu', '', '', '', '', '{}', '{}'
			FROM generate_series(1, 3020) AS n RETURNING id, formed_at)
		INSERT INTO history.seats (match_id, ticket_id, skill, queued_at, seated_at, ended_at, team, party_size, player_id, role, state)
		SELECT id, id, 0, formed_at - interval '1 ms' * (id % 2147483648 * 10 / 3), formed_at, now(), 0, 1, 'p', '', 'PLAYED' FROM inserted;
		UPDATE history.tallied SET until = now() - interval '5 minutes'`)
	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() { assert.NoError(t, f.UpdateRollups(ctx)) })
	}
	nodes.Wait()

	for _, window := range history.Windows {
		trend, err := history.ReadTrend(ctx, f.db, window, history.Queue{})
		require.NoError(t, err)
		require.EqualValues(t, 3010, trend.Matches, "private matches are excluded")
		require.InDelta(t, 40, trend.MeanSpread(), 1e-9)
		require.InDelta(t, 10, trend.MeanGap(), 1e-9)
		require.InEpsilon(t, 5, trend.WaitQuantile(0.5), 0.06)
		require.InEpsilon(t, 9.5, trend.WaitQuantile(0.95), 0.06)
		require.WithinDuration(t, time.Now(), trend.Points[len(trend.Points)-1].At, window.Step+time.Minute)
	}
	quiet, err := history.ReadTrend(ctx, f.db, history.Windows[0], history.Queue{GameMode: "quiet"})
	require.NoError(t, err)
	require.EqualValues(t, 10, quiet.Players)

	f.execSQL("UPDATE history.tallied SET until = now() - interval '5 minutes'")
	require.NoError(t, f.UpdateRollups(ctx))
	quiet, err = history.ReadTrend(ctx, f.db, history.Windows[0], history.Queue{GameMode: "quiet"})
	require.NoError(t, err)
	require.EqualValues(t, 20, quiet.Players, "a later range adds to the existing rollups")
}
