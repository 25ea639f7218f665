package history_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
)

func TestMaintainer_PruneExpiredSkipsTablesThatAreBeingRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ctx := t.Context()
	countPartitions := func(condition string) int {
		var count int
		row := f.db.Pool().QueryRow(ctx, "SELECT count(*) FROM history.partitions WHERE "+condition)
		require.NoError(t, row.Scan(&count))
		return count
	}
	f.execSQL("SELECT history.add_partitions('2026-01-01', '2026-01-02')")
	require.NoError(t, f.PruneExpired(ctx))
	require.Equal(t, 6, countPartitions("day < '2026-01-03'"), "the default deletes nothing")

	initialCount := countPartitions("true")
	_, err := f.configs.Apply(
		ctx,
		"muster.yaml",
		[]byte("history: {retention_days: 2}\nmodes: {duel: {teams: {count: 2, size: 1}}}"),
	)
	require.NoError(t, err)
	commitRead := f.beginAnalystRead()
	require.NoError(t, f.PruneExpired(ctx))
	require.Equal(t, 2, countPartitions("day < '2026-01-03'"), "only the table that is being read keeps its partitions")
	require.InDelta(t, 2, getGaugeValue(t, "muster_history_overdue_partitions"), 0)
	f.execSQL("SET lock_timeout = '10s'; SELECT history.add_partitions('2099-01-01', '2099-01-01')")

	require.NoError(t, db.NewLongTransactionMonitor(f.db).RunOnce(ctx))
	require.Positive(t, getGaugeValue(t, "muster_oldest_snapshot_seconds"))

	commitRead()
	require.NoError(t, f.PruneExpired(ctx))
	require.Zero(t, countPartitions("day < '2026-01-03'"))
	require.Equal(t, initialCount-6+3, countPartitions("true"))
}
