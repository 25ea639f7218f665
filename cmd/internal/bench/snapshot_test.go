package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
)

const liveTablesMegabytesSQL = `
SELECT sum(pg_relation_size(name))::float8 / 1e6
FROM unnest('{tickets,players,seats,matches,servers}'::regclass[]) AS name`

// BenchmarkAnalyst is BenchmarkNoAnalyst with an open snapshot, which prevents vacuum from removing dead rows.
func BenchmarkAnalyst(b *testing.B) {
	env := newBenchmarkEnv(b, readWorldConfig(b, nil))
	txOptions := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	tx, err := env.db.Pool().BeginTx(b.Context(), txOptions)
	require.NoError(b, err)
	_, err = tx.Exec(b.Context(), "SET LOCAL application_name = 'analyst'; SELECT count(*) FROM analytics.matches")
	require.NoError(b, err)

	env.measureRounds()
	grownMegabytes := queryValue[float64](env, liveTablesMegabytesSQL)
	require.NoError(b, tx.Rollback(b.Context()))

	// Wait for the tables to shrink to 5% of their size.
	deadline := time.Now().Add(3 * time.Minute)
	currentMegabytes := queryValue[float64](env, liveTablesMegabytesSQL)
	for currentMegabytes > grownMegabytes/20 && time.Now().Before(deadline) {
		time.Sleep(time.Second)
		currentMegabytes = queryValue[float64](env, liveTablesMegabytesSQL)
	}
	env.reportMetrics(map[string]float64{"grown-MB": grownMegabytes, "shrunk-MB": currentMegabytes})
}

// BenchmarkNoAnalyst is the baseline for BenchmarkAnalyst.
func BenchmarkNoAnalyst(b *testing.B) {
	env := newBenchmarkEnv(b, readWorldConfig(b, nil))
	env.measureRounds()
}

// measureRounds runs -rounds loads in sequence, and prints the results of each. The observations of one long load would
// not fit in memory.
func (env *benchmarkEnv) measureRounds() {
	options := env.newWorldLoad(load.TransportBackend, "ranked_5v5", 7700) // about 5,000 tickets per second
	// Games last only seconds here, so a small fleet would update each server's row a hundred times as often as a real
	// fleet does.
	options.Servers = 2000
	env.warmUp(options)

	for round := range *roundsFlag {
		report := env.measureLoad(options)
		fmt.Printf("round %d: %.0f tickets/s; ", round+1, report.TicketsPerSecond)
		fmt.Printf("enqueue p50 %.0f ms, p99 %.0f ms; ", report.EnqueueMs.P50, report.EnqueueMs.P99)
		fmt.Printf("wait p99 %.2f s\n", report.WaitSeconds.P99)
	}
}
