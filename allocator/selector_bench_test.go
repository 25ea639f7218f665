package allocator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/dbtest"
)

func executeSQL(b *testing.B, database *db.DB, sql string, args ...any) {
	b.Helper()
	_, err := database.Pool().Exec(b.Context(), sql, args...)
	require.NoError(b, err)
}

func insertWarmServers(b *testing.B, database *db.DB, serverCount, serversPerHost int) {
	b.Helper()
	const insertHosts = `
		INSERT INTO hosts (id, fleet, datacenter, name, build, slots, seen_at, timeout, kind, probe_udp, probe_http)
		SELECT n, 'arena', 'fra', n, '', $2::integer, now() + '1 hour', '1 minute', '', '', ''
		FROM generate_series(0, $1::integer) AS n`
	const insertServers = `
		INSERT INTO servers (id, host_id, state, fleet, datacenter, build, address, unmodified)
		SELECT n, n / $2::integer, 'WARM', 'arena', 'fra', '', n / $2 || ':7777', false
		FROM generate_series(1, $1::integer) AS n`
	executeSQL(b, database, insertHosts, serverCount/serversPerHost, serversPerHost)
	executeSQL(b, database, insertServers, serverCount, serversPerHost)
}

// createDeadIndexEntries updates every server three times, under a snapshot that stays open until the benchmark ends.
func createDeadIndexEntries(b *testing.B, database *db.DB) {
	b.Helper()
	ctx := context.WithoutCancel(b.Context())
	oldSnapshot, err := database.Pool().BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	require.NoError(b, err)
	b.Cleanup(func() { _ = oldSnapshot.Rollback(ctx) })
	_, err = oldSnapshot.Exec(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0; SELECT 1")
	require.NoError(b, err)
	for range 3 {
		executeSQL(b, database, "UPDATE servers SET changed_xid = pg_current_xact_id()")
	}
}

// BenchmarkSelector_SixtyThousandServers selects servers for 20 matches. An old snapshot retains three dead index
// entries for each server, and every selected server becomes warm again, as a reused one does.
func BenchmarkSelector_SixtyThousandServers(b *testing.B) {
	const serverCount = 60_000
	for _, serversPerHost := range []int{100, 1} {
		b.Run(fmt.Sprint("serversPerHost=", serversPerHost), func(b *testing.B) {
			ctx := b.Context()
			database := dbtest.Open(b, dbtest.CreateDatabase(b))
			insertWarmServers(b, database, serverCount, serversPerHost)
			createDeadIndexEntries(b, database)

			var ranking atomic.Pointer[hostRanking]
			ranking.Store(&hostRanking{})
			serverSelector := &selector{
				cache:         newWarmCache(database),
				unconfirmed:   &unconfirmedMatches{},
				latestRanking: &ranking,
			}
			pendingMatches := make([]pendingMatch, 20)
			for index := range pendingMatches {
				pendingMatches[index] = pendingMatch{
					matchID: int64(index + 1),
					options: []groupKey{{"arena", "fra", ""}},
				}
			}
			selectServers := func() []int64 {
				var serverIDs []int64
				require.NoError(b, database.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
					serverByMatch, err := serverSelector.selectServers(ctx, tx, pendingMatches, &batch.Exclusions{})
					serverIDs = slices.Collect(maps.Values(serverByMatch))
					return err
				}))
				require.Len(b, serverIDs, len(pendingMatches))
				return serverIDs
			}
			selectServers() // The first call loads the cache.
			for b.Loop() {
				serverIDs := selectServers()
				for _, serverID := range serverIDs {
					serverSelector.cache.removeServer(serverID)
				}
				b.StopTimer()
				executeSQL(
					b,
					database,
					"UPDATE servers SET changed_xid = pg_current_xact_id() WHERE id = ANY ($1)",
					serverIDs,
				)
				b.StartTimer()
			}
		})
	}
}
