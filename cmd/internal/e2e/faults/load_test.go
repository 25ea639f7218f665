//go:build extra && linux

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// maxLoadDuration ends the arrivals of a test whose faults never end.
const maxLoadDuration = 30 * time.Minute

// duelModes are the modes whose recovery time is measured. There are several, so that every node holds some pools.
var duelModes = []string{"duel_a", "duel_b", "duel_c", "duel_d"}

// getSquadReadyCheck returns the ready_check of the mode "squad". With -long it is short enough for an outage to span.
func getSquadReadyCheck() time.Duration {
	return selectByRunLength(40*time.Second, 12*time.Second)
}

// buildConfig returns a configuration with the given fleets and their modes; by default, "duels" and "teams". The
// skill bands are so wide that every ticket must match. The load never uses the modes "side" and "side_checked", which
// are for each test's own tickets.
func buildConfig(fleets ...string) string {
	const duelMode = "\n  %s: {teams: {count: 2, size: 1}, skill_band: 1000, fairness: 0, fleet: duels}"
	const squadMode = `
  squad: {teams: {count: 2, size: 2}, skill_band: 1000, max_team_gap: 1000, fairness: 0, fleet: teams, ready_check: %s}`
	modesByFleet := map[string]string{"teams": fmt.Sprintf(squadMode, getSquadReadyCheck())}
	for _, name := range duelModes {
		modesByFleet["duels"] += fmt.Sprintf(duelMode, name)
	}

	if len(fleets) == 0 {
		fleets = []string{"duels", "teams"}
	}
	var fleetSection, modeSection strings.Builder
	for _, fleet := range fleets {
		fmt.Fprintf(&fleetSection, "\n  %s: {max_servers: 10000}", fleet)
		modeSection.WriteString(modesByFleet[fleet])
	}
	return "fleets:" + fleetSection.String() + `
modes:
  side: {teams: {count: 2, size: 1}}
  side_checked: {teams: {count: 2, size: 1}, ready_check: 8s}` + modeSection.String()
}

// runUnderLoad calls injectFaults while players queue, both on their own sockets and through a backend's. It then
// asserts that every player played exactly once, and that no live rows remain.
func (c *cluster) runUnderLoad(injectFaults func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var loads sync.WaitGroup
	defer loads.Wait()
	defer cancel()

	var haveFaultsEnded atomic.Bool
	var sentCount atomic.Int64
	startLoad := func(fleet string, transport load.Transport, modes []string) {
		options := c.newLoadOptions(fleet, transport, generateArrivals(modes, &haveFaultsEnded))
		started := make(chan struct{})
		signalStarted := sync.OnceFunc(func() { close(started) })
		options.OnSending = func(bool) { signalStarted() }

		loads.Go(func() {
			defer signalStarted()
			report, err := load.Run(ctx, options)
			if assert.NoError(c.t, err) {
				assert.Empty(c.t, report.Violations, transport)
				assert.Empty(c.t, report.Unmatched, transport)
				sentCount.Add(int64(report.Tickets))
			}
		})
		<-started
	}
	startLoad("duels", load.TransportSingle, duelModes)
	startLoad("teams", load.TransportBackend, []string{"squad"})

	c.waitForMatchesSince(time.Now())
	injectFaults()
	c.waitForMatchesSince(time.Now())
	c.CheckInvariants()
	haveFaultsEnded.Store(true)
	loads.Wait()
	c.WaitUntilEmpty()

	expectedCount := int(sentCount.Load())
	storedCount := c.queryCount("SELECT count(*) FROM history.tickets WHERE game_mode NOT LIKE 'side%'")
	assert.Equal(c.t, expectedCount, storedCount, "stored tickets")
	playedCount := c.queryCount(`
		SELECT coalesce(sum(players), 0) FROM history.matches WHERE game_mode NOT LIKE 'side%' AND reason = 'finished'`)
	assert.Equal(c.t, expectedCount, playedCount, "players of finished matches")
	c.t.Logf("%d tickets", expectedCount)
}

// newLoadOptions returns the options of a load that simulates the servers of one fleet.
func (c *cluster) newLoadOptions(fleet string, transport load.Transport, arrivals load.Arrivals) load.Options {
	compiledConfig, err := rules.Load("muster.yaml", []byte(buildConfig(fleet)))
	require.NoError(c.t, err)
	return load.Options{
		URLs:       c.listNodeURLs(),
		Key:        c.adminKey,
		Config:     compiledConfig,
		Arrivals:   arrivals,
		Transport:  transport,
		Retry:      true,
		Drain:      2 * testenv.WaitTimeout,
		Servers:    100,
		GameLength: 500 * time.Millisecond,
		Seed:       *seed,
	}
}

// generateArrivals returns Poisson arrivals of solos, round-robin over modes. They stop once shouldStop is set and
// every mode's ticket count is a multiple of the largest match size, so that no ticket is left over.
func generateArrivals(modes []string, shouldStop *atomic.Bool) load.Arrivals {
	const maxMatchSize = 4
	meanInterval := time.Second / selectByRunLength[time.Duration](25, 50)

	return func(yield func(time.Duration, api.TicketRequest) bool) {
		rng := rand.New(rand.NewPCG(*seed, 1))
		var offset time.Duration
		for i := 0; ; i++ {
			areMatchesFull := i%(maxMatchSize*len(modes)) == 0
			if areMatchesFull && (shouldStop.Load() || offset >= maxLoadDuration) {
				return
			}

			offset += time.Duration(rng.ExpFloat64() * float64(meanInterval))
			mode := modes[i%len(modes)]
			skill := float64(1400 + rng.IntN(200))
			request := testenv.NewTicketRequest(mode, skill, fmt.Sprint(mode, "-", i))
			if !yield(offset, request) {
				return
			}
		}
	}
}
