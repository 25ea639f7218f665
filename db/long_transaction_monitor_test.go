package db_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
)

func TestLongTransactionMonitor_RequestsRescanOnlyAfterLongWriter(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)
	ctx := t.Context()
	monitor := db.NewLongTransactionMonitor(database)
	require.NoError(t, monitor.FindDueFloors(ctx))
	var watermark db.ScanWatermark
	require.Zero(t, watermark.GetScanStart(database), "the first scan covers the whole index")
	watermark.Advance(time.Now())

	// causesRescan runs statement in a transaction that stays open for sampleCount samples of the monitor.
	causesRescan := func(statement string, sampleCount int) bool {
		tx, err := database.Pool().Begin(ctx)
		require.NoError(t, err)
		_, err = tx.Exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; "+statement)
		require.NoError(t, err)
		for range sampleCount {
			require.NoError(t, monitor.RunOnce(ctx))
		}
		require.NotZero(t, watermark.GetScanStart(database))

		require.NoError(t, tx.Commit(ctx))
		require.NoError(t, monitor.RunOnce(ctx))
		require.NoError(t, monitor.FindDueFloors(ctx))
		return watermark.GetScanStart(database).IsZero()
	}
	require.False(t, causesRescan("SELECT FROM uptime", 3), "a long reader")
	require.False(t, causesRescan("SELECT FROM uptime FOR UPDATE", 1), "a short writer")
	require.True(t, causesRescan("SELECT FROM uptime FOR UPDATE", 2), "a long writer")

	watermark.Advance(time.Now())
	require.NotZero(t, watermark.GetScanStart(database))
}
