package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/server/api"
)

// heapBallast is never written. It keeps the runtime from returning the reserved heap to the operating system.
var heapBallast []byte

// reserveHeap makes the load generator, which shares the cores with Muster, take its page faults before the
// measurement, and collect garbage rarely.
var reserveHeap = sync.OnceFunc(func() {
	const heapBytes = 1 << 30
	heapBallast = make([]byte, heapBytes/2)
	runtime.KeepAlive(bytes.Repeat([]byte{1}, heapBytes))
	debug.SetGCPercent(200)
	runtime.GC()
})

// runLoad runs a load against the nodes, and requires that it has no violations.
func (env *benchmarkEnv) runLoad(options load.Options) *load.Report {
	options.URLs = env.nodeURLs
	options.Key = env.Token
	options.Config = env.config
	report, err := load.Run(env.b.Context(), options)
	require.NoError(env.b, err)

	const maxPrintedViolations = 5
	require.Empty(env.b, report.Violations[:min(len(report.Violations), maxPrintedViolations)])
	return report
}

// warmUp runs the first -warm of a load unmeasured, to open connections, prepare statements and map memory.
func (env *benchmarkEnv) warmUp(options load.Options) {
	reserveHeap()

	allArrivals := options.Arrivals
	options.Arrivals = func(yield func(time.Duration, api.TicketRequest) bool) {
		for offset, request := range allArrivals {
			if offset > *warmFlag {
				return
			}
			if !yield(offset, renamePlayers(request, "warm-"+request.PlayerIDs[0])) {
				return
			}
		}
	}
	options.Drain = time.Second
	env.runLoad(options)
}

func (env *benchmarkEnv) warmUpAndMeasure(options load.Options) {
	env.warmUp(options)
	env.measureLoad(options)
}

// measureLoad runs a load, and reports its throughput, its latency, and the cost of a ticket between the first arrival
// and the last.
func (env *benchmarkEnv) measureLoad(options load.Options) *load.Report {
	var before, after resourceUsage
	var pushes pushRecorder
	options.OnMatched = pushes.recordMatched
	options.OnSending = func(isSending bool) {
		if isSending {
			before = env.readUsage()
			env.startProfiler()
		} else {
			after = env.readUsage()
		}
	}
	report := env.runLoad(options)

	ticketCount := float64(report.EnqueueMs.Count)
	env.reportMetrics(map[string]float64{
		"tickets/s":          report.TicketsPerSecond,
		"players/s":          report.PlayersPerSecond,
		"enqueue-p50-ms":     report.EnqueueMs.P50,
		"enqueue-p99-ms":     report.EnqueueMs.P99,
		"wait-p50-s":         report.WaitSeconds.P50,
		"wait-p99-s":         report.WaitSeconds.P99,
		"muster-µs/ticket":   (after.musterCPUSeconds - before.musterCPUSeconds) * 1e6 / ticketCount,
		"postgres-µs/ticket": (after.postgresCPUSeconds - before.postgresCPUSeconds) * 1e6 / ticketCount,
		"load-µs/ticket":     (after.loadCPUSeconds - before.loadCPUSeconds) * 1e6 / ticketCount,
		"WAL-B/ticket":       (after.walBytes - before.walBytes) / ticketCount,
		"push-p99-ms":        pushes.queryP99Ms(env),
		"muster-MB":          after.musterResidentBytes / 1e6,
	})

	output := env.b.Output()
	fmt.Fprintf(output, "%d tickets, %d matches (%d unchecked), ", report.Tickets, report.Matches, report.Unchecked)
	fmt.Fprintf(output, "%d dissolved, %d players backfilled; ", report.Dissolved, report.Backfills)
	fmt.Fprintf(output, "unmatched: %v\n", report.Unmatched)

	if len(env.nodeURLs) > 1 {
		env.reportClaims()
	}
	if *statementsFlag {
		env.printSlowestStatements()
	}
	return report
}

// reportMetrics reports each value under its unit.
func (env *benchmarkEnv) reportMetrics(valueByUnit map[string]float64) {
	env.b.ReportMetric(0, "ns/op") // hides the duration of the whole run, which is meaningless
	for unit, value := range valueByUnit {
		env.b.ReportMetric(value, unit)
	}
}

// printSlowestStatements prints and resets pg_stat_statements.
func (env *benchmarkEnv) printSlowestStatements() {
	const query = `
		SELECT string_agg(format('%8s ms %7s calls %5s ms at most %6s WAL kB  %s',
			round(total_ms), calls, round(max_exec_time + max_plan_time), round(wal_bytes / 1e3),
			substring(query, '^[^\n]{0,60}')), E'\n')
		FROM (SELECT *, total_exec_time + total_plan_time AS total_ms FROM pg_stat_statements
		      ORDER BY total_ms DESC LIMIT 20) AS slowest`
	env.execSQL("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
	fmt.Println(queryValue[string](env, query))
	env.execSQL("SELECT pg_stat_statements_reset()")
}

var claimsMetricPattern = regexp.MustCompile(`(?m)^muster_claims_total\{.*"(won|lost)".*\} (\S+)$`)

// reportClaims reports how evenly the successful claims are distributed over the nodes, and how many claims conflicted.
func (env *benchmarkEnv) reportClaims() {
	wonByNode := make([]float64, len(env.nodeURLs))
	var lostCount, totalCount float64
	for i, nodeURL := range env.nodeURLs {
		for _, sample := range claimsMetricPattern.FindAllStringSubmatch(env.fetchMetrics(nodeURL), -1) {
			count, err := strconv.ParseFloat(sample[2], 64)
			require.NoError(env.b, err)
			totalCount += count
			if sample[1] == "won" {
				wonByNode[i] += count
			} else {
				lostCount += count
			}
		}
	}

	env.reportMetrics(map[string]float64{
		"lost-claims-%": 100 * lostCount / totalCount,
		"least-node-%":  100 * slices.Min(wonByNode) / totalCount,
		"most-node-%":   100 * slices.Max(wonByNode) / totalCount,
	})
}

func (env *benchmarkEnv) fetchMetrics(nodeURL string) string {
	request, err := http.NewRequest(http.MethodGet, nodeURL+"/metrics", nil)
	require.NoError(env.b, err)
	request.Header.Set("Authorization", "Bearer "+env.Token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(env.b, err)
	defer response.Body.Close()

	body, err := io.ReadAll(response.Body)
	require.NoError(env.b, err)
	return string(body)
}
