package db_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/localpg"
)

func readOldestSnapshotGauge(t *testing.T) float64 {
	t.Helper()
	families, err := prometheus.DefaultGatherer.Gather()
	require.NoError(t, err)
	for _, family := range families {
		if family.GetName() == "muster_oldest_snapshot_seconds" {
			return family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	require.FailNow(t, "muster_oldest_snapshot_seconds is not registered")
	return 0
}

// openTransaction runs statement in a transaction that stays open until closeSession is called.
func openTransaction(t *testing.T, databaseURL, statement string) (closeSession func()) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), "BEGIN ISOLATION LEVEL REPEATABLE READ; "+statement)
	require.NoError(t, err)
	return func() { require.NoError(t, conn.Close(t.Context())) }
}

// The test is not parallel, because the gauge is global.
func TestLongTransactionMonitor_ReportsEveryVacuumBlocker(t *testing.T) {
	settings := map[string]string{
		"max_prepared_transactions":    "1",
		"hot_standby_feedback":         "on",
		"wal_receiver_status_interval": "1s",
		"autovacuum":                   "off",
	}
	primary := dbtest.StartPostgres(t, localpg.Options{Settings: settings})
	_, err := dbtest.Open(t, primary.URL()+"&connect_timeout=30").Migrate(t.Context())
	require.NoError(t, err)
	const createRoleSQL = "CREATE ROLE node LOGIN PASSWORD 'node' IN ROLE pg_read_all_data, pg_write_all_data"
	dbtest.ExecSQL(t, primary.URL(), "CREATE DATABASE other", createRoleSQL)
	otherURL := strings.Replace(primary.URL(), "/postgres?", "/other?", 1)
	node := dbtest.Open(t, primary.URL()+"&connect_timeout=30&user=node&password=node")
	waitForHolder := func(holder string, isExpected bool) {
		const conditionSQL = "SELECT EXISTS (SELECT FROM history.snapshots WHERE holder = '%s') = %t"
		dbtest.WaitUntilSQL(t, primary.URL(), fmt.Sprintf(conditionSQL, holder, isExpected))
	}
	// Each sample uses a new backend, so that the age of the node's own snapshot cannot satisfy the assertion.
	requireReported := func(holder string) {
		waitForHolder(holder, true)
		monitor := db.NewLongTransactionMonitor(node)
		dbtest.Exec(t, node, "SELECT pg_current_xact_id()")
		require.NoError(t, monitor.RunOnce(t.Context()))
		firstSeenAt := time.Now()
		node.Pool().Reset()
		dbtest.Exec(t, node, "SELECT pg_current_xact_id(), pg_sleep(0.2)")
		minAge := time.Since(firstSeenAt)
		require.NoError(t, monitor.RunOnce(t.Context()))
		require.GreaterOrEqual(t, readOldestSnapshotGauge(t), minAge.Seconds(), holder)
	}

	closeReader := openTransaction(t, otherURL, "SELECT 1")
	require.Equal(t, 1, countRows(t, node, "history.snapshots"), "a reader in another database blocks nothing")
	closeReader()

	closeWriter := openTransaction(t, otherURL, "SELECT pg_current_xact_id()")
	requireReported("writer in database other")
	closeWriter()
	waitForHolder("writer in database other", false)

	dbtest.ExecSQL(t, otherURL, "BEGIN", "SELECT pg_current_xact_id()", "PREPARE TRANSACTION 'forgotten'")
	requireReported("prepared transaction forgotten")
	dbtest.ExecSQL(t, otherURL, "ROLLBACK PREPARED 'forgotten'")

	standby := dbtest.StartPostgres(t, localpg.Options{StandbyOf: primary, Settings: settings})
	closeStandbyReader := openTransaction(t, standby.URL(), "SELECT 1")
	requireReported("standby walreceiver")
	closeStandbyReader()

	dbtest.ExecSQL(t, primary.URL(), "SELECT pg_create_physical_replication_slot('abandoned')")
	dbtest.ExecSQL(t, standby.URL(), "ALTER SYSTEM SET primary_slot_name = 'abandoned'", "SELECT pg_reload_conf()")
	waitForHolder("replication slot abandoned", true)
	require.NoError(t, standby.Stop())
	requireReported("replication slot abandoned")

	require.NoError(t, node.Autocommit().SnapshotsRecordHorizon(t.Context()))
	dbtest.Exec(t, node, "UPDATE history.vacuum_horizon SET since = since - interval '1 hour'")
	require.NoError(t, db.NewLongTransactionMonitor(node).RunOnce(t.Context()))
	require.GreaterOrEqual(t, readOldestSnapshotGauge(t), time.Hour.Seconds(), "the age survives a restart of the node")
}
