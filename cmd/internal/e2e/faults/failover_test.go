//go:build extra && linux

package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/localpg"
)

// replicatedCluster is a cluster on a primary with a synchronous standby.
type replicatedCluster struct {
	*cluster

	primary *localpg.Server
	standby *localpg.Server
}

func newReplicatedCluster(t *testing.T) replicatedCluster {
	primary := startPostgres(t, localpg.Options{})
	standby := startPostgres(t, localpg.Options{StandbyOf: primary})
	c := newCluster(t, buildMultiHostURL(t, standby.URL(), primary.URL()))

	c.Exec("ALTER SYSTEM SET synchronous_standby_names = '*'")
	c.Exec("SELECT pg_reload_conf()")
	const isSynchronous = "SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')"
	c.waitForQuery("the standby is synchronous", isSynchronous)
	return replicatedCluster{cluster: c, primary: primary, standby: standby}
}

// buildMultiHostURL returns secondURL with the host of firstURL listed before its own.
func buildMultiHostURL(t *testing.T, firstURL, secondURL string) string {
	return strings.Replace(secondURL, "@", "@"+parseURL(t, firstURL).Host+",", 1)
}

// runFailover starts two nodes on databaseURL, crashes the primary under load, and promotes the standby a second
// later, as a cluster manager would.
func (c replicatedCluster) runFailover(databaseURL string, beforeCrash func()) {
	t := c.t
	for range 2 {
		c.addNode("MUSTER_DATABASE_URL=" + databaseURL)
	}

	standbyConn, err := pgx.Connect(t.Context(), c.standby.URL())
	require.NoError(t, err)
	defer standbyConn.Close(t.Context())
	countStandbySessions := func() float64 {
		var count float64
		require.NoError(t, standbyConn.QueryRow(t.Context(), "SELECT sum(sessions) FROM pg_stat_database").Scan(&count))
		return count
	}

	c.runUnderLoad(func() {
		c.sleepRandomly(2 * time.Second)
		initialSessionCount := countStandbySessions()
		countedAt := time.Now()

		beforeCrash()
		require.NoError(t, c.primary.Crash())
		crashedAt := time.Now()
		time.Sleep(time.Second)

		connectionRate := (countStandbySessions() - initialSessionCount) / time.Since(countedAt).Seconds()
		t.Logf("the standby received %.0f connections per second", connectionRate)
		assert.Less(t, connectionRate, 50.0, "connection retries at this rate would starve the promotion")

		_, err = standbyConn.Exec(t.Context(), "SELECT pg_promote()")
		require.NoError(t, err)
		t.Logf("the standby was promoted after %.2f s", time.Since(crashedAt).Seconds())
		c.checkRecoveryTimes("the loss of the primary", 10*time.Second, c.waitForMatchesSince(crashedAt))
	})
	c.assertNoCooldowns()
}

func TestFailover_RecoversFromCrashedPrimary(t *testing.T) {
	markParallelUnlessLong(t)
	c := newReplicatedCluster(t)

	// The standby is listed first, to catch a node that uses the first server that responds.
	databaseURL := buildMultiHostURL(t, c.standby.URL(), c.primary.URL())
	c.runFailover(databaseURL, func() {})
}

func TestFailover_RecoversFromUnreachablePrimary(t *testing.T) {
	markParallelUnlessLong(t)
	c := newReplicatedCluster(t)
	proxy, proxiedPrimaryURL := startPostgresProxy(t, c.primary.URL())

	// The primary is listed first, so that every new connection must first time out on it.
	databaseURL := buildMultiHostURL(t, proxiedPrimaryURL, c.standby.URL())
	c.runFailover(databaseURL, func() { proxy.dropAllPackets(t) })
}
