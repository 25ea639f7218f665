package dbtest

import (
	"maps"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/localpg"
)

// StartPostgres starts a private server without fsync, which is removed when the test ends. It sets options.Dir.
func StartPostgres(t testing.TB, options localpg.Options) *localpg.Server {
	t.Helper()
	// Only its owner can enter t.TempDir, and under root PostgreSQL runs as another user.
	directory, err := os.MkdirTemp("", "muster-test-") //nolint:usetesting // see above
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(directory)) })

	settings := map[string]string{}
	maps.Copy(settings, options.Settings)
	settings["fsync"] = "off"
	options.Settings = settings
	options.Dir = directory
	server, err := localpg.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Crash()) })
	return server
}

// ReplicatedPair is a private primary with a synchronous standby.
type ReplicatedPair struct {
	Primary *localpg.Server
	Standby *localpg.Server
}

// StartReplicatedPair returns once the standby is synchronous.
func StartReplicatedPair(t testing.TB) ReplicatedPair {
	t.Helper()
	primarySettings := map[string]string{"synchronous_standby_names": "walreceiver"}
	primary := StartPostgres(t, localpg.Options{Settings: primarySettings})
	standby := StartPostgres(t, localpg.Options{StandbyOf: primary})
	pair := ReplicatedPair{Primary: primary, Standby: standby}
	pair.waitUntilSynchronous(t)
	return pair
}

func (p ReplicatedPair) waitUntilSynchronous(t testing.TB) {
	t.Helper()
	WaitUntilSQL(t, p.Primary.URL(), "SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')")
}

// DisconnectStandby stops the standby, so that commits on the primary wait.
func (p ReplicatedPair) DisconnectStandby(t testing.TB) {
	t.Helper()
	require.NoError(t, p.Standby.Stop())
	WaitUntilSQL(t, p.Primary.URL(), "SELECT NOT EXISTS (SELECT FROM pg_stat_replication)")
}

// ReconnectStandby reverses DisconnectStandby.
func (p ReplicatedPair) ReconnectStandby(t testing.TB) {
	t.Helper()
	require.NoError(t, p.Standby.Restart(t.Context()))
	p.waitUntilSynchronous(t)
}

// PromoteStandby crashes the primary, and promotes the standby with the WAL that it has received.
func (p ReplicatedPair) PromoteStandby(t testing.TB) {
	t.Helper()
	require.NoError(t, p.Primary.Crash())
	require.NoError(t, p.Standby.Restart(t.Context()))
	ExecSQL(t, p.Standby.URL(), "SELECT pg_promote()")
}

// CancelStandbyWaits cancels every commit's wait for the standby, as a client's timeout does, until stop is called.
func (p ReplicatedPair) CancelStandbyWaits(t testing.TB) (stop func()) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), p.Primary.URL())
	require.NoError(t, err)

	const cancelSQL = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	stopping := make(chan struct{})
	result := make(chan error, 1)
	go func() {
		for {
			select {
			case <-stopping:
				result <- conn.Close(t.Context())
				return
			case <-time.After(conditionInterval):
			}
			_, err := conn.Exec(t.Context(), cancelSQL)
			if err != nil {
				result <- err
				return
			}
		}
	}()
	return func() {
		close(stopping)
		require.NoError(t, <-result)
	}
}
