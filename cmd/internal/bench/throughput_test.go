package bench

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/server/api"
)

func BenchmarkBackendSockets(b *testing.B) {
	env := newBenchmarkEnv(b, plainConfig)
	env.warmUpAndMeasure(env.newSoloLoad(load.TransportBackend, 22_000))
}

func BenchmarkPlayerSockets(b *testing.B) {
	env := newBenchmarkEnv(b, plainConfig)
	options := env.newSoloLoad(load.TransportPlayers, 14_000)
	options.Players = 15_000
	env.warmUpAndMeasure(options)
}

// BenchmarkEqualRatings gives every player the same rating, as at a game's launch. With -nodes it shows how the work is
// distributed.
func BenchmarkEqualRatings(b *testing.B) {
	env := newBenchmarkEnv(b, plainConfig)
	options := env.newSoloLoad(load.TransportBackend, 10_000)
	ratedArrivals := options.Arrivals
	options.Arrivals = func(yield func(time.Duration, api.TicketRequest) bool) {
		for offset, request := range ratedArrivals {
			*request.Skill = 1500
			if !yield(offset, request) {
				return
			}
		}
	}
	env.warmUpAndMeasure(options)
}

// BenchmarkColdStart sends a burst to a database whose statistics and cached plans date from when it was empty.
func BenchmarkColdStart(b *testing.B) {
	env := newBenchmarkEnv(b, plainConfig)
	env.execSQL("VACUUM ANALYZE")
	env.execSQL("ALTER SYSTEM SET autovacuum = off")
	env.execSQL("SELECT pg_reload_conf()")

	lightArrivals := load.GenerateSolos(env.config, []string{"plain"}, 100, time.Second, 1)
	env.warmUp(load.Options{Transport: load.TransportBackend, Arrivals: lightArrivals})
	env.measureLoad(env.newSoloLoad(load.TransportBackend, 15_000))
}

// measureSolosWithServers measures solos whose matches are allocated a server, connect, play and end.
func measureSolosWithServers(b *testing.B, transport load.Transport, defaultRate float64) {
	env := newBenchmarkEnv(b, `
fleets: {arena: {}}
modes: {plain: {teams: {count: 2, size: 5}, skill_band: 100, fleet: arena}}`)
	options := env.newSoloLoad(transport, defaultRate)
	options.Servers = 2000
	options.GameLength = gameLength
	env.warmUpAndMeasure(options)
}

func BenchmarkBatchCalls(b *testing.B) {
	measureSolosWithServers(b, load.TransportBatch, 5000)
}

func BenchmarkSingleCalls(b *testing.B) {
	measureSolosWithServers(b, load.TransportSingle, 1700)
}

// BenchmarkWholeLife covers the whole lifecycle of a match: ready check, allocation, connects and end.
func BenchmarkWholeLife(b *testing.B) {
	configSource := readWorldConfig(b, map[string]any{"ready_check": "10s"})
	env := newBenchmarkEnv(b, configSource)
	env.warmUpAndMeasure(env.newWorldLoad(load.TransportBackend, "ranked_5v5", 8000))
}

// BenchmarkTrouble adds decliners, no-shows, leavers and backfill.
func BenchmarkTrouble(b *testing.B) {
	configSource := readWorldConfig(b, map[string]any{
		"ready_check":     "10s",
		"connect_timeout": "2s",
		"replace_timeout": "2s",
		"backfill":        true,
	})
	env := newBenchmarkEnv(b, configSource)

	options := env.newWorldLoad(load.TransportBackend, "ranked_5v5", 1700)
	options.Decliners = 0.02
	options.NoShows = 0.01
	options.Leavers = 0.02
	options.GameLength = 9 * time.Second
	env.warmUpAndMeasure(options)
}

// BenchmarkOverload sends batch requests at three times the machine's capacity. The requests are encoded in advance and
// the responses are not decoded, or the load generator would not have the CPU time to send them.
func BenchmarkOverload(b *testing.B) {
	env := newBenchmarkEnv(b, plainConfig)
	bodies := encodeBatches(b, env.newSoloLoad(load.TransportBatch, 115_000).Arrivals)

	var requests sync.WaitGroup
	var rejected, accepted latencyRecorder
	startedAt := time.Now()
	for i, body := range bodies {
		dueAt := startedAt.Add(*lengthFlag * time.Duration(i) / time.Duration(len(bodies)))
		time.Sleep(time.Until(dueAt))
		requests.Go(func() {
			status, retryAfter := env.postRaw("/api/matchmaking/tickets/batch", body)
			if status == http.StatusOK {
				accepted.recordSince(dueAt)
			} else if assert.NotEmpty(b, retryAfter, "Retry-After of a response with status %d", status) {
				rejected.recordSince(dueAt)
			}
		})
	}

	elapsedSeconds := time.Since(startedAt).Seconds()
	usage := env.readUsage()
	matchedCount := queryValue[float64](env, "SELECT count(*) FROM history.tickets")
	requests.Wait()

	rejections := rejected.getDistribution()
	env.reportMetrics(map[string]float64{
		"tickets/s":      matchedCount / elapsedSeconds,
		"refused-%":      100 * float64(rejections.Count) / float64(len(bodies)),
		"muster-MB":      usage.musterResidentBytes / 1e6,
		"refusal-p99-ms": rejections.P99,
		"enqueue-p99-ms": accepted.getDistribution().P99,
	})
}

// encodeBatches returns the request bodies of the full batches in arrivals.
func encodeBatches(b *testing.B, arrivals load.Arrivals) [][]byte {
	const batchSize = 500
	var bodies [][]byte
	var batch []api.TicketRequest
	for _, request := range arrivals {
		batch = append(batch, request)
		if len(batch) == batchSize {
			body, err := json.Marshal(api.TicketBatch{Tickets: api.NewBatch(batch...)})
			require.NoError(b, err)
			bodies = append(bodies, body)
			batch = batch[:0]
		}
	}
	return bodies
}
