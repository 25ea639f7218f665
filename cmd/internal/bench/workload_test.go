package bench

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/server/api"
)

// plainConfig is a workload that every open-source matchmaker supports: 5v5 solos within 100 points, without servers.
const plainConfig = `modes: {plain: {teams: {count: 2, size: 5}, skill_band: 100}}`

const gameLength = 2 * time.Second

// readWorldConfig returns the configuration in -world, with modeSettings added to every mode.
func readWorldConfig(b *testing.B, modeSettings map[string]any) string {
	source, err := os.ReadFile(*worldFlag)
	require.NoError(b, err)
	var document map[string]map[string]map[string]any
	require.NoError(b, yaml.Unmarshal(source, &document))

	for _, mode := range document["modes"] {
		maps.Copy(mode, modeSettings)
	}

	source, err = yaml.Marshal(document)
	require.NoError(b, err)
	return string(source)
}

// newSoloLoad returns Poisson arrivals of solos in the mode of plainConfig.
func (env *benchmarkEnv) newSoloLoad(transport load.Transport, defaultRate float64) load.Options {
	return load.Options{
		Transport: transport,
		Arrivals:  load.GenerateSolos(env.config, []string{"plain"}, getRate(defaultRate), *lengthFlag, 1),
		Drain:     *drainFlag,
	}
}

// newWorldLoad returns Poisson arrivals with parties and latencies, on simulated servers. The rate is in players per
// second. The requests come from -traces or a generator, and repeat under new player IDs as often as needed.
func (env *benchmarkEnv) newWorldLoad(transport load.Transport, mode string, defaultRate float64) load.Options {
	var requests []api.TicketRequest
	if *tracesFlag == "" {
		requests = env.generateRequests(mode)
	} else {
		requests = env.readTraceRequests(mode)
	}
	rate := getRate(defaultRate)

	arrivals := func(yield func(time.Duration, api.TicketRequest) bool) {
		rng := rand.New(rand.NewPCG(1, 1))
		runID := rand.Uint32()
		elapsedSeconds := 0.0
		for i := 0; elapsedSeconds < lengthFlag.Seconds(); i++ {
			request := renamePlayers(requests[i%len(requests)], fmt.Sprintf("%x-%d-", runID, i))
			offset := time.Duration(elapsedSeconds * float64(time.Second))
			if !yield(offset, request) {
				return
			}
			elapsedSeconds += rng.ExpFloat64() * float64(len(request.PlayerIDs)) / rate
		}
	}
	return load.Options{
		Transport:  transport,
		Arrivals:   arrivals,
		Drain:      *drainFlag,
		Servers:    300,
		GameLength: gameLength,
	}
}

// renamePlayers returns a copy of request whose player IDs are prefix followed by a, b, c and so on.
func renamePlayers(request api.TicketRequest, prefix string) api.TicketRequest {
	playerIDs := make([]string, len(request.PlayerIDs))
	players := make(map[string]api.PlayerRequest, len(request.Players))
	for i, oldID := range request.PlayerIDs {
		playerIDs[i] = prefix + string(rune('a'+i))
		players[playerIDs[i]] = request.Players[oldID]
	}
	request.PlayerIDs = playerIDs
	request.Players = players
	return request
}

func (env *benchmarkEnv) readTraceRequests(mode string) []api.TicketRequest {
	file, err := os.Open(filepath.Join(*tracesFlag, mode+".jsonl"))
	require.NoError(env.b, err)
	defer file.Close()
	trace, err := simulate.ReadTrace(file.Name(), file, api.Decode)
	require.NoError(env.b, err)

	var requests []api.TicketRequest
	for _, arrival := range trace {
		requests = append(requests, arrival.Request)
	}
	return requests
}

// generateRequests returns 70% solos, 20% duos and 10% trios, with pings of 10 to 70 ms to their region's datacenters.
func (env *benchmarkEnv) generateRequests(mode string) []api.TicketRequest {
	const requestCount = 20_000
	partySizes := []int{1, 1, 1, 1, 1, 1, 1, 2, 2, 3}
	rng := rand.New(rand.NewPCG(2, 2))
	regions := env.config.ListRegionNames()

	var requests []api.TicketRequest
	for range requestCount {
		region := regions[rng.IntN(len(regions))]
		request := api.TicketRequest{GameMode: mode, Region: region, Players: map[string]api.PlayerRequest{}}
		for _, datacenter := range env.config.Config.Regions[region].Datacenters {
			pingMs := float64(10 + rng.IntN(60))
			request.Latency = append(request.Latency, api.Latency{Datacenter: datacenter, Ms: pingMs})
		}

		partySkill := 1500 + 300*rng.NormFloat64()
		partySize := partySizes[rng.IntN(len(partySizes))]
		for memberIndex := range partySize {
			playerID := strconv.Itoa(memberIndex)
			skill := math.Round(partySkill + 100*rng.NormFloat64())
			request.PlayerIDs = append(request.PlayerIDs, playerID)
			request.Players[playerID] = api.PlayerRequest{Skill: &skill}
		}
		requests = append(requests, request)
	}
	return requests
}
