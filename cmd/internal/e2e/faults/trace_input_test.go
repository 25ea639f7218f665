//go:build extra && linux

package faults

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

var (
	traceFile       = flag.String("trace.file", "", "replay this trace instead of a generated one")
	traceConfigFile = flag.String("trace.config", "", "the configuration for -trace.file")
	agentDatacenter = flag.String("trace.datacenter", "syd", "the datacenter whose servers are real processes")
)

// generatedTraceConfig has short timeouts, so that a dead host and the last tickets end soon after the trace.
const generatedTraceConfig = `
regions:
  europe: {datacenters: [fra]}
  oceania: {datacenters: [syd]}
fleets: {arena: {min_warm: 4, heartbeat_timeout: 10s}}
modes:
  duel: &duel
    teams: {count: 2, size: 1}
    skill_band: 1000
    fleet: arena
    ticket_timeout: 10s
    connect_timeout: 6s
    replace_timeout: 1s
  squad: {<<: *duel, teams: {count: 2, size: 2}, max_team_gap: 1000, backfill: true}
`

// readTraceInput returns the trace and the configuration that the flags name, or else generated ones.
func readTraceInput(t *testing.T) (trace, configuration []byte) {
	require.Equal(t, *traceFile == "", *traceConfigFile == "", "give both -trace.file and -trace.config, or neither")
	if *traceFile == "" {
		return generateTrace(t, selectByRunLength(40*time.Second, 5*time.Minute)), []byte(generatedTraceConfig)
	}

	trace, err := os.ReadFile(*traceFile)
	require.NoError(t, err)
	configuration, err = os.ReadFile(*traceConfigFile)
	require.NoError(t, err)
	return trace, configuration
}

type traceLine struct {
	At float64 `json:"at"`
	api.TicketRequest
}

// generateTrace returns Poisson arrivals of solos and duos, a tenth of them in oceania.
func generateTrace(t *testing.T, duration time.Duration) []byte {
	rng := rand.New(rand.NewPCG(*seed, 2))
	ticketsPerSecond := selectByRunLength(30.0, 100.0)
	var trace bytes.Buffer
	seconds := 0.0
	for i := 0; seconds < duration.Seconds(); i++ {
		request := testenv.NewTicketRequest("duel", float64(1400+rng.IntN(200)), fmt.Sprint("p", i))
		if rng.IntN(2) == 0 {
			request.GameMode = "squad"
		}
		if request.GameMode == "squad" && rng.IntN(4) == 0 {
			request.PlayerIDs = append(request.PlayerIDs, fmt.Sprint("friend", i))
		}
		request.Region = "europe"
		if rng.IntN(10) == 0 {
			request.Region = "oceania"
		}

		line, err := json.Marshal(traceLine{At: seconds, TicketRequest: request})
		require.NoError(t, err)
		fmt.Fprintf(&trace, "%s\n", line)
		seconds += rng.ExpFloat64() / ticketsPerSecond
	}
	return trace.Bytes()
}
