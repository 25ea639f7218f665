package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

const callsConfig = `
fleets: {arena: {max_servers: 100000}}
modes:
  unmatchable: {teams: {count: 2, size: 5}, skill_band: 10}
  duel: {teams: {count: 2, size: 1}, ready_check: 5m}`

// callCount is how many times each API call is measured.
const callCount = 100

// BenchmarkCalls measures the remaining API calls sequentially. The name of each sub-benchmark is its number of
// ratings, of queued tickets and of ended tickets. It has a tenth as many servers.
func BenchmarkCalls(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			env := newBenchmarkEnv(b, callsConfig)
			ticketIDs := env.populateDatabase(size)
			env.measureTicketCalls(ticketIDs)
			env.measurePartyCalls()
			env.measureFleetCalls()
			env.measureTraceExport(size)
		})
	}
}

func discardResult[T any](_ T, err error) error {
	return err
}

// measureCall reports the median latency of callCount calls.
func (env *benchmarkEnv) measureCall(name string, call func(i int) error) {
	var latencies latencyRecorder
	for i := range callCount {
		startedAt := time.Now()
		require.NoError(env.b, call(i), name)
		latencies.recordSince(startedAt)
	}
	env.reportMetrics(map[string]float64{name + "-p50-ms": latencies.getDistribution().P50})
}

// measureDuration reports the duration of one call to work.
func (env *benchmarkEnv) measureDuration(name string, work func()) {
	startedAt := time.Now()
	work()
	env.reportMetrics(map[string]float64{name + "-s": time.Since(startedAt).Seconds()})
}

// populateDatabase creates size ratings, size queued tickets and size/10 servers. It returns the tickets' IDs.
func (env *benchmarkEnv) populateDatabase(size int) []api.ID {
	ctx := env.b.Context()
	ratings := make([]api.PlayerRating, size)
	ticketRequests := make([]api.TicketRequest, size)
	for i := range size {
		playerID := fmt.Sprint("p", i)
		ratings[i] = api.PlayerRating{PlayerID: playerID, Rating: api.Rating{Skill: new(5 * float64(i))}}
		ticketRequests[i] = api.TicketRequest{GameMode: "unmatchable", PlayerIDs: []string{playerID}}
	}
	serverRequests := make([]api.ServerRequest, size/10)
	for i := range serverRequests {
		serverRequests[i] = newServerRequest(fmt.Sprintf("s%d.invalid:7777", i))
	}

	env.measureDuration("import-ratings", func() {
		for batch := range slices.Chunk(ratings, api.MaxBatch) {
			_, err := env.SetRatings(ctx, batch)
			require.NoError(env.b, err)
		}
	})
	env.measureDuration("register-servers", func() {
		for batch := range slices.Chunk(serverRequests, api.MaxBatch) {
			_, err := env.RegisterServers(ctx, batch)
			require.NoError(env.b, err)
		}
	})

	var ticketIDs []api.ID
	for batch := range slices.Chunk(ticketRequests, api.MaxBatch) {
		results, err := env.QueueBatch(ctx, batch)
		require.NoError(env.b, err)
		for _, result := range results {
			ticketIDs = append(ticketIDs, result.Ticket.TicketID)
		}
	}
	time.Sleep(2 * time.Second) // until the matcher has loaded the tickets
	return ticketIDs
}

func newServerRequest(address string) api.ServerRequest {
	return api.ServerRequest{Fleet: "arena", Datacenter: "local", Address: address}
}

func (env *benchmarkEnv) measureTicketCalls(ticketIDs []api.ID) {
	ctx := env.b.Context()
	stride := len(ticketIDs) / callCount
	env.measureCall("read", func(i int) error { return discardResult(env.Ticket(ctx, ticketIDs[i*stride])) })
	env.measureCall("explain", func(i int) error { return discardResult(env.Explain(ctx, ticketIDs[i*stride])) })
	env.measureCall("cancel", func(i int) error { return discardResult(env.Cancel(ctx, ticketIDs[i*stride])) })
	env.measureCall("enqueue", func(i int) error {
		request := api.TicketRequest{GameMode: "duel", PlayerIDs: []string{fmt.Sprint("d", i)}}
		return discardResult(env.Queue(ctx, request))
	})

	env.waitForRowCount("seats", callCount, 20*time.Millisecond)
	matchIDs := queryValue[[]int64](env, "SELECT array_agg(match_id ORDER BY player_id) FROM seats")
	playerIDs := queryValue[[]string](env, "SELECT array_agg(player_id ORDER BY player_id) FROM seats")
	env.measureCall("accept", func(i int) error {
		return discardResult(env.Accept(ctx, api.ID(matchIDs[i]), playerIDs[i]))
	})
}

func (env *benchmarkEnv) measurePartyCalls() {
	ctx := env.b.Context()
	parties := make([]*api.Party, callCount)
	env.measureCall("party", func(i int) error {
		var err error
		parties[i], err = env.CreateParty(ctx, api.MemberRequest{PlayerID: fmt.Sprint("leader", i)})
		return err
	})
	env.measureCall("join", func(i int) error {
		request := api.MemberRequest{PlayerID: fmt.Sprint("member", i)}
		return discardResult(env.JoinParty(ctx, parties[i].Code, request))
	})
}

func (env *benchmarkEnv) measureFleetCalls() {
	ctx := env.b.Context()
	env.measureCall("register", func(i int) error {
		request := newServerRequest(fmt.Sprint("standalone.invalid:", 1000+i))
		return discardResult(env.RegisterServer(ctx, request))
	})
	env.measureCall("fleet", func(int) error { return discardResult(env.FleetStatus(ctx)) })
}

var exportQueryPattern = regexp.MustCompile("(?s)```sql\n(SELECT request .*?)```")

// measureTraceExport cancels the queued tickets, and runs the manual's query that exports a trace on them.
func (env *benchmarkEnv) measureTraceExport(minRowCount int) {
	ctx := env.b.Context()
	manual, err := os.ReadFile("../../../docs/guides/analytics.md")
	require.NoError(env.b, err)
	documentedQuery := string(exportQueryPattern.FindSubmatch(manual)[1])
	query := strings.Replace(documentedQuery, "'1 hour'", "'0'", 1)

	_, err = env.Pause(ctx, "unmatchable", api.PauseRequest{})
	require.NoError(env.b, err)
	env.waitForRowCount("tickets", 0, 200*time.Millisecond)

	env.measureDuration("export", func() {
		result, err := env.db.Pool().Exec(ctx, query)
		require.NoError(env.b, err)
		require.GreaterOrEqual(env.b, int(result.RowsAffected()), minRowCount)
	})
}
