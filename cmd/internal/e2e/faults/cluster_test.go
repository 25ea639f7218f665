//go:build extra && linux

package faults

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/auth"
)

// cluster is a database and its node processes. The embedded Env sends its requests to the first node.
type cluster struct {
	*testenv.Env

	t          *testing.T
	rng        *rand.Rand
	adminKey   string
	binaryPath string
	nodes      []*nodeProcess
}

func startPostgres(t *testing.T, options localpg.Options) *localpg.Server {
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	options.Settings = map[string]string{"fsync": selectByRunLength("off", "on"), "shared_buffers": "32MB"}

	server, err := localpg.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Crash()) })
	return server
}

// newCluster migrates the database, applies the configuration and creates an admin key. It starts no node.
func newCluster(t *testing.T, databaseURL string) *cluster {
	t.Logf("-seed=%d", *seed)
	database := dbtest.Open(t, databaseURL)
	_, err := database.Migrate(t.Context())
	require.NoError(t, err)

	services := node.NewServices(database, slog.New(slog.DiscardHandler))
	_, err = services.Configs.Apply(t.Context(), "muster.yaml", []byte(buildConfig()))
	require.NoError(t, err)
	adminKey, err := auth.NewKeys(database, services.Notifier).Create(t.Context(), "faults", auth.Admin)
	require.NoError(t, err)

	return &cluster{
		Env:        &testenv.Env{T: t, DatabaseURL: databaseURL, DB: database},
		t:          t,
		rng:        rand.New(rand.NewPCG(*seed, 0)),
		adminKey:   adminKey,
		binaryPath: buildNodeBinary(t),
	}
}

// newClusterWithPostgres is newCluster on a private PostgreSQL server.
func newClusterWithPostgres(t *testing.T) *cluster {
	postgres := startPostgres(t, localpg.Options{})
	return newCluster(t, postgres.URL())
}

// startTwoNodeCluster starts a private PostgreSQL server and two nodes that connect directly to it.
func startTwoNodeCluster(t *testing.T) (*cluster, *localpg.Server) {
	postgres := startPostgres(t, localpg.Options{})
	c := newCluster(t, postgres.URL())
	c.addNode()
	c.addNode()
	return c, postgres
}

// sleepRandomly sleeps for up to maxDuration, so that the next fault can occur at any point of a node's work.
func (c *cluster) sleepRandomly(maxDuration time.Duration) {
	time.Sleep(time.Duration(c.rng.Int64N(int64(maxDuration))))
}

// waitForQuery waits until query, which selects one boolean, returns true.
func (c *cluster) waitForQuery(description, query string, args ...any) {
	c.t.Helper()
	c.WaitUntil(description, func() bool { return testenv.QueryValue[bool](c.Env, query, args...) })
}

// queryCount runs a query that selects one integer.
func (c *cluster) queryCount(query string, args ...any) int {
	c.t.Helper()
	return testenv.QueryValue[int](c.Env, query, args...)
}

// findPoolOwner returns the node that holds the pool of a random mode in duelModes.
func (c *cluster) findPoolOwner() *nodeProcess {
	ownerIndex := -1
	c.WaitUntil("a node holds a pool", func() bool {
		mode := duelModes[c.rng.IntN(len(duelModes))]
		row := c.DB.Pool().QueryRow(c.t.Context(), "SELECT node FROM pools WHERE game_mode = $1", mode)
		var ownerName string
		if err := row.Scan(&ownerName); err != nil {
			return false
		}
		ownerIndex = slices.IndexFunc(c.nodes, func(p *nodeProcess) bool { return p.name == ownerName })
		return ownerIndex >= 0
	})
	return c.nodes[ownerIndex]
}

// waitForMatchesSince waits until every mode in duelModes has formed a match after since. It returns the recovery
// time: the delay from since until the last of those modes formed its first match.
func (c *cluster) waitForMatchesSince(since time.Time) time.Duration {
	const queryTimeout = 5 * time.Second // the database may be unreachable
	const query = `
		SELECT max(first_formed_at)
		FROM (SELECT min(formed_at) AS first_formed_at FROM history.matches
		      WHERE formed_at > $1 AND game_mode = ANY ($2) GROUP BY game_mode) AS modes
		HAVING count(*) = cardinality($2)`

	var recoveredAt time.Time
	c.WaitUntil("every pool forms a match", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), queryTimeout)
		defer cancel()
		err := c.DB.Pool().QueryRow(ctx, query, since, duelModes).Scan(&recoveredAt)
		return err == nil
	})
	return recoveredAt.Sub(since)
}

// checkRecoveryTimes logs the mean and maximum of recoveryTimes. With -long it asserts that none exceeds bound.
func (c *cluster) checkRecoveryTimes(fault string, bound time.Duration, recoveryTimes ...time.Duration) {
	var sum time.Duration
	for _, recoveryTime := range recoveryTimes {
		sum += recoveryTime
	}
	count := len(recoveryTimes)
	meanSeconds := sum.Seconds() / float64(count)
	maxTime := slices.Max(recoveryTimes)

	c.t.Logf("recovery from %s, %d times: mean %.2f s, max %.2f s", fault, count, meanSeconds, maxTime.Seconds())
	if *isLongRun {
		assert.LessOrEqual(c.t, maxTime, bound, "recovery time from %s", fault)
	}
}

func (c *cluster) assertNoCooldowns() {
	c.t.Helper()
	assert.Zero(c.t, c.queryCount("SELECT count(*) FROM cooldowns"), "players in a cooldown")
}

// assertNoFindings asserts that findings is empty, and prints only the first few if it is not.
func (c *cluster) assertNoFindings(findings []string, description string) {
	c.t.Helper()
	const maxPrinted = 10
	assert.Empty(c.t, findings[:min(len(findings), maxPrinted)], "%d %s", len(findings), description)
}

func parseURL(t *testing.T, rawURL string) *url.URL {
	parsed, err := url.Parse(rawURL)
	require.NoError(t, err)
	return parsed
}
