package bench

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/server/api"
)

//go:embed testdata/running_matches.sql
var insertRunningMatchesSQL string

// BenchmarkPeak models the peak of a large game: 60,000 running matches, heartbeats from their hosts, and players who
// queue by REST.
func BenchmarkPeak(b *testing.B) {
	const hostCount = 120
	env := newBenchmarkEnv(b, readWorldConfig(b, nil))
	region := env.config.ListRegionNames()[0]
	hostRequest := api.HostRequest{
		Fleet:      env.config.Modes["conquest_32"].Fleet,
		Datacenter: env.config.Config.Regions[region].Datacenters[0],
		Name:       "peak",
		Slots:      500,
	}

	var hostIDs []api.ID
	for range hostCount {
		hostIDs = append(hostIDs, env.registerFullHost(hostRequest))
	}
	env.execSQL("UPDATE hosts SET timeout = '10 minutes'")
	env.execSQL(insertRunningMatchesSQL, region)
	env.execSQL("VACUUM ANALYZE")
	env.execSQL("CHECKPOINT")

	// The other hosts start from the cursor of an empty host, so that they do not download 60,000 rosters.
	emptyHost, err := env.RegisterHost(b.Context(), hostRequest)
	require.NoError(b, err)
	reply, err := env.HostHeartbeat(b.Context(), emptyHost.HostID, api.Heartbeat{})
	require.NoError(b, err)
	for _, hostID := range hostIDs {
		env.repeatInBackground(func(ctx context.Context) {
			_, _ = env.HostHeartbeat(ctx, hostID, api.Heartbeat{Cursor: reply.Cursor, WaitSeconds: 10})
		})
	}

	env.warmUpAndMeasure(env.newWorldLoad(load.TransportSingle, "conquest_32", 1700))
}

// registerFullHost registers a host with a booting server in every slot.
func (env *benchmarkEnv) registerFullHost(request api.HostRequest) api.ID {
	host, err := env.RegisterHost(env.b.Context(), request)
	require.NoError(env.b, err)

	serverRequest := api.ServerRequest{
		Fleet:      request.Fleet,
		Datacenter: request.Datacenter,
		Address:    "peak.invalid:7777",
		HostID:     host.HostID,
		Booting:    true,
	}
	_, err = env.RegisterServers(env.b.Context(), slices.Repeat([]api.ServerRequest{serverRequest}, request.Slots))
	require.NoError(env.b, err)
	return host.HostID
}

// BenchmarkManyPools measures 30 modes in 10 regions, under load and then idle.
func BenchmarkManyPools(b *testing.B) {
	const modeFormat = "  mode%d: {teams: {count: 2, size: %d}, fleet: arena, ticket_timeout: 30s, server_timeout: 5s}\n"
	var configSource strings.Builder
	configSource.WriteString("fleets: {arena: {}}\nregions:\n")
	for i := range 10 {
		fmt.Fprintf(&configSource, "  region%d: {datacenters: [dc%[1]d]}\n", i)
	}
	configSource.WriteString("modes:\n")
	for i := range 30 {
		fmt.Fprintf(&configSource, modeFormat, i, 1+i%5)
	}
	env := newBenchmarkEnv(b, configSource.String())

	modes := slices.Sorted(maps.Keys(env.config.Modes))
	env.warmUpAndMeasure(load.Options{
		Transport:  load.TransportBackend,
		Arrivals:   load.GenerateSolos(env.config, modes, getRate(3000), *lengthFlag, 1),
		Drain:      *drainFlag,
		Servers:    400,
		GameLength: gameLength,
	})

	env.waitForRowCount("tickets", 0, time.Second)
	env.execSQL("VACUUM ANALYZE")
	env.measureIdleCPU()
}

// insertUnmatchableTicketsSQL queues the tickets with IDs from $1 to $2, with ratings too far apart to match.
const insertUnmatchableTicketsSQL = `
WITH queued AS (
    INSERT INTO tickets (id, rating, config_version, size, game_mode, region, details, expires_at)
    SELECT n, 10000 + 30 * n, 1, 1, 'plain', 'default',
           format('{"players":[{"id":"w%s","skill":%s}]}', n, 10000 + 30 * n)::json, now() + '1 hour'
    FROM generate_series($1::bigint, $2::bigint) AS n
    RETURNING id)
INSERT INTO players SELECT 'w' || id, id FROM queued`

// BenchmarkMillionWaiting measures new tickets and cancellations while a million unmatchable tickets are queued.
func BenchmarkMillionWaiting(b *testing.B) {
	const queuedCount = 1_000_000
	const insertBatchSize = 50_000
	env := newBenchmarkEnv(b, plainConfig)
	initialUsage := env.readUsage()

	for firstID := 1; firstID <= queuedCount; firstID += insertBatchSize {
		env.execSQL(insertUnmatchableTicketsSQL, firstID, firstID+insertBatchSize-1)
	}
	areAllLoaded := func() bool {
		return queryValue[int](env, "SELECT coalesce(sum(waiting_tickets), 0) FROM pools") >= queuedCount
	}
	require.Eventually(b, areAllLoaded, 5*time.Minute, 200*time.Millisecond)
	env.execSQL("VACUUM ANALYZE")

	var cancelLatencies latencyRecorder
	stopCancelling := env.repeatInBackground(func(ctx context.Context) {
		time.Sleep(5 * time.Millisecond)
		ticketID := api.ID(1 + rand.IntN(queuedCount))
		startedAt := time.Now()
		_, err := env.Cancel(context.WithoutCancel(ctx), ticketID)
		assert.NoError(b, err)
		cancelLatencies.recordSince(startedAt)
	})
	env.warmUpAndMeasure(env.newSoloLoad(load.TransportBackend, 2000))
	stopCancelling()

	addedBytes := env.readUsage().musterResidentBytes - initialUsage.musterResidentBytes
	env.reportMetrics(map[string]float64{
		"cancel-p99-ms": cancelLatencies.getDistribution().P99,
		"B/waiting":     addedBytes / queuedCount,
	})
}

// BenchmarkIdleSockets measures 15,000 unmatchable tickets, each with an open socket.
func BenchmarkIdleSockets(b *testing.B) {
	const socketCount = 15_000
	env := newBenchmarkEnv(b, plainConfig)
	initialUsage := env.readUsage()

	requests := make([]api.TicketRequest, socketCount)
	for i := range requests {
		skill := 1000 * float64(i)
		requests[i] = api.TicketRequest{GameMode: "plain", PlayerIDs: []string{fmt.Sprint(i)}, Skill: &skill}
	}
	for batch := range slices.Chunk(requests, api.MaxBatch) {
		results, err := env.QueueBatch(b.Context(), batch)
		require.NoError(b, err)
		for _, result := range results {
			env.keepSocketOpen(result.Ticket.WS)
		}
	}

	addedBytes := env.measureIdleCPU().musterResidentBytes - initialUsage.musterResidentBytes
	env.reportMetrics(map[string]float64{"kB/socket": addedBytes / 1000 / socketCount})
}

// keepSocketOpen reads a ticket's socket until the benchmark ends, and fails it if the socket closes earlier.
func (env *benchmarkEnv) keepSocketOpen(socketURL string) {
	socket, err := env.Watch(env.b.Context(), socketURL)
	require.NoError(env.b, err)
	env.repeatInBackground(func(ctx context.Context) {
		if _, err := socket.Next(ctx); err != nil {
			assert.Error(env.b, env.b.Context().Err(), "a socket closed early: %v", err)
			<-ctx.Done()
		}
	})
}
