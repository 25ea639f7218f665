//go:build extra

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const (
	benchHostCount        = 600
	benchSlotsPerHost     = 100
	benchMatchesPerSecond = 1000
	benchDurationSeconds  = 15

	benchConfig = `
regions: {eu: {datacenters: [fra]}}
fleets: {arena: {min_warm: 60000, max_servers: 60000}}
modes: {duel: {teams: {count: 2, size: 1}, fleet: arena, connect_timeout: 1h}}`
)

// BenchmarkAllocator_SixtyThousandServers runs a node process on a private PostgreSQL server with fsync on. It
// simulates the agents' API calls without game processes, and enqueues the players. Run it with -benchtime 1x.
func BenchmarkAllocator_SixtyThousandServers(b *testing.B) {
	admin, databaseURL := startBenchNode(b)
	b.ReportMetric(measureCoreUsage(b, 3*time.Second), "empty-cores")
	ctx, cancel := context.WithCancel(b.Context())
	var agents sync.WaitGroup
	defer agents.Wait()
	defer cancel()
	var receivedAtByMatch sync.Map // match ID to the time at which its agent received the match
	var boundCount atomic.Int64
	for i, hostID := range registerBenchFleet(b, admin) {
		agents.Go(func() {
			simulateAgent(ctx, b, admin, i, hostID, func(matchID api.ID) {
				receivedAtByMatch.LoadOrStore(int64(matchID), time.Now())
				boundCount.Add(1)
			})
		})
	}
	time.Sleep(4 * time.Second)
	b.ReportMetric(measureCoreUsage(b, api.LongestPoll), "idle-cores")

	startedAt := time.Now()
	queueBenchPlayers(b, admin)
	isAllBound := func() bool { return boundCount.Load() >= benchMatchesPerSecond*benchDurationSeconds }
	require.Eventually(b, isAllBound, testenv.WaitTimeout, 5*time.Millisecond)
	b.ReportMetric(benchMatchesPerSecond*benchDurationSeconds/time.Since(startedAt).Seconds(), "bindings/s")

	reportBindLatencies(b, databaseURL, &receivedAtByMatch)
}

// simulateAgent long-polls for the host until ctx is cancelled, and calls onMatch for each match in a response.
// hostIndex staggers the first heartbeats and the roll calls of the hosts.
func simulateAgent(
	ctx context.Context,
	b *testing.B,
	admin *client.Client,
	hostIndex int,
	hostID api.ID,
	onMatch func(api.ID),
) {
	const rollCallInterval = 30 * time.Second
	time.Sleep(time.Duration(hostIndex) * 2 * time.Second / benchHostCount)
	lastRollCallAt := time.Now().Add(-time.Duration(hostIndex) * rollCallInterval / benchHostCount)
	heartbeat := api.Heartbeat{WaitSeconds: 10}
	for {
		heartbeat.RollCall = time.Since(lastRollCallAt) > rollCallInterval
		if heartbeat.RollCall {
			lastRollCallAt = time.Now()
		}
		reply, err := admin.HostHeartbeat(ctx, hostID, heartbeat)
		if ctx.Err() != nil || !assert.NoError(b, err) {
			return
		}

		heartbeat.Cursor = reply.Cursor
		for _, server := range reply.Servers {
			if server.Match != nil {
				onMatch(server.Match.MatchID)
			}
		}
	}
}

// reportBindLatencies reports the time from a match's creation to the commit of its binding, and to its arrival at
// the agent.
func reportBindLatencies(b *testing.B, databaseURL string, receivedAtByMatch *sync.Map) {
	ctx := b.Context()
	conn, err := pgx.Connect(ctx, databaseURL)
	require.NoError(b, err)
	defer conn.Close(ctx)
	rows, _ := conn.Query(
		ctx,
		"SELECT id, formed_at, pg_xact_commit_timestamp(xmin) FROM matches WHERE state = 'READY'",
	)
	var matchID int64
	var formedAt, boundAt time.Time
	var bindLatencies, agentLatencies []float64
	_, err = pgx.ForEachRow(rows, []any{&matchID, &formedAt, &boundAt}, func() error {
		value, _ := receivedAtByMatch.Load(matchID)
		receivedAt, _ := value.(time.Time)
		bindLatencies = append(bindLatencies, boundAt.Sub(formedAt).Seconds()*1000)
		agentLatencies = append(agentLatencies, receivedAt.Sub(formedAt).Seconds()*1000)
		return nil
	})
	require.NoError(b, err)
	for name, latencies := range map[string][]float64{"bind": bindLatencies, "agent": agentLatencies} {
		slices.Sort(latencies)
		b.ReportMetric(latencies[len(latencies)/2], name+"-p50-ms")
		b.ReportMetric(latencies[len(latencies)*99/100], name+"-p99-ms")
	}
}

func startBenchNode(b *testing.B) (admin *client.Client, databaseURL string) {
	directory := b.TempDir()
	postgres, err := localpg.Start(b.Context(), localpg.Options{
		Dir:      filepath.Join(directory, "postgres"),
		Settings: map[string]string{"track_commit_timestamp": "on"},
	})
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, postgres.Stop()) })
	buildCommand := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testenv.BuildBinary(b), args...)
		cmd.Dir = directory
		cmd.Env = append(os.Environ(), "MUSTER_DATABASE_URL="+postgres.URL(), "MUSTER_LOG_LEVEL=warn")
		cmd.Stderr = os.Stderr
		return cmd
	}
	require.NoError(b, os.WriteFile(filepath.Join(directory, "muster.yaml"), []byte(benchConfig), 0o600))
	require.NoError(b, buildCommand("migrate").Run())
	require.NoError(b, buildCommand("apply", "muster.yaml").Run())
	key, err := buildCommand("keys", "create", "--role", "admin").Output()
	require.NoError(b, err)
	address := pickFreeAddress(b)
	nodeProcess := buildCommand("serve", "--listen", address)
	require.NoError(b, nodeProcess.Start())
	b.Cleanup(func() {
		_ = nodeProcess.Process.Kill()
		_ = nodeProcess.Wait()
	})
	admin = client.New("http://"+address, strings.TrimSpace(string(key)))
	require.NoError(b, client.Persist(b.Context(), func(ctx context.Context) error {
		_, err := admin.FleetStatus(ctx)
		return err
	}))
	return admin, postgres.URL()
}

// registerBenchFleet registers servers round-robin, so that consecutive matches are bound to different hosts.
func registerBenchFleet(b *testing.B, admin *client.Client) []api.ID {
	var hostIDs []api.ID
	var requests []api.ServerRequest
	for i := range benchHostCount {
		hostRequest := api.HostRequest{
			Fleet:      "arena",
			Datacenter: "fra",
			Name:       fmt.Sprint(i),
			Slots:      benchSlotsPerHost,
			Kind:       api.HostAgent,
		}
		host, err := admin.RegisterHost(b.Context(), hostRequest)
		require.NoError(b, err)
		hostIDs = append(hostIDs, host.HostID)
		serverRequest := api.ServerRequest{
			Fleet:      "arena",
			Datacenter: "fra",
			Address:    "fra.test:7777",
			HostID:     host.HostID,
		}
		requests = append(requests, serverRequest)
	}
	require.Eventually(b, func() bool {
		reply, err := admin.HostHeartbeat(b.Context(), hostIDs[benchHostCount-1], api.Heartbeat{})
		return err == nil && reply.Start == benchSlotsPerHost
	}, testenv.WaitTimeout, 100*time.Millisecond)
	for range benchSlotsPerHost {
		results, err := admin.RegisterServers(b.Context(), requests)
		require.NoError(b, err)
		isFailed := func(result api.ServerResult) bool { return result.Error != nil }
		require.False(b, slices.ContainsFunc(results, isFailed))
	}
	return hostIDs
}

// queueBenchPlayers generates open-loop load: it sends a batch every 10 ms without waiting for earlier responses.
func queueBenchPlayers(b *testing.B, admin *client.Client) {
	const batchesPerSecond = 100
	var calls sync.WaitGroup
	startedAt := time.Now()
	for batch := range batchesPerSecond * benchDurationSeconds {
		time.Sleep(time.Until(startedAt.Add(time.Duration(batch) * time.Second / batchesPerSecond)))
		calls.Go(func() {
			tickets := make([]api.TicketRequest, 2*benchMatchesPerSecond/batchesPerSecond)
			for i := range tickets {
				tickets[i] = testenv.NewTicketRequest("duel", 1500, fmt.Sprint(batch, "-", i))
				tickets[i].Region = "eu"
			}
			_, err := admin.QueueBatch(b.Context(), tickets)
			assert.NoError(b, err)
		})
	}
	calls.Wait()
}

func measureCoreUsage(b *testing.B, duration time.Duration) float64 {
	before := getChildCPUSeconds(b)
	time.Sleep(duration)
	return (getChildCPUSeconds(b) - before) / duration.Seconds()
}

// getChildCPUSeconds returns the CPU time of all running descendant processes, which are the node and PostgreSQL.
func getChildCPUSeconds(b *testing.B) float64 {
	var seconds float64
	children, err := (&process.Process{Pid: int32(os.Getpid())}).Children()
	require.NoError(b, err)
	for i := 0; i < len(children); i++ {
		grandchildren, _ := children[i].Children()
		children = append(children, grandchildren...)
		if times, err := children[i].Times(); err == nil {
			seconds += times.User + times.System
		}
	}
	return seconds
}
