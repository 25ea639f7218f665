package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/api"
)

// formatArenaConfig returns a configuration with the mode "duel", whose fleet "arena" has fleetSettings.
func formatArenaConfig(fleetSettings string) string {
	return `
regions: {eu: {datacenters: [fra, lon]}}
fleets: {arena: {` + fleetSettings + `}}
modes: {duel: {teams: {count: 2, size: 1}, fleet: arena, max_ping: {0s: 60, 1h: 60, 2h: 120}, ticket_timeout: never}}
`
}

// matchDuel enqueues the players playerPrefix+"1" and playerPrefix+"2", and returns once they are matched. Without
// pings, they have 20 ms to fra.
func matchDuel(
	env *testenv.Env,
	playerPrefix, build string,
	pings ...api.Latency,
) (*testenv.Watcher, *testenv.Watcher, api.ID) {
	env.T.Helper()
	enqueuePlayer := func(player string) *testenv.Watcher {
		request := testenv.NewTicketRequest("duel", 1500, player)
		request.Build = build
		request.Latency = pings
		if len(pings) == 0 {
			request.Latency = []api.Latency{{Datacenter: "fra", Ms: 20}}
		}
		return env.EnqueueAndWatch(request)
	}
	first := enqueuePlayer(playerPrefix + "1")
	second := enqueuePlayer(playerPrefix + "2")
	second.Expect(api.MessageMatched)
	return first, second, first.Expect(api.MessageMatched).MatchID
}

// getFleetGroup returns the server counts of build in the datacenter fra.
func getFleetGroup(env *testenv.Env, build string) api.FleetGroup {
	env.T.Helper()
	status, err := env.FleetStatus(env.T.Context())
	require.NoError(env.T, err)
	for _, group := range status.Groups {
		if group.Datacenter == "fra" && group.Build == build {
			return group
		}
	}
	return api.FleetGroup{}
}

// waitForScalerPasses returns once the scaler has completed passCount passes. It detects a pass by inserting a warm
// target for an unknown fleet, which every pass deletes.
func waitForScalerPasses(env *testenv.Env, passCount int) {
	env.T.Helper()
	for range passCount {
		env.Exec("INSERT INTO warm_targets VALUES ('marker', '', '', 0, 0, 0, '0')")
		env.WaitUntilRowCount("the scaler has deleted the marker", 0, "warm_targets WHERE fleet = 'marker'")
	}
}

// fakeAgent is a registered agent host whose API calls the test makes.
type fakeAgent struct {
	*testenv.Env
	request api.ServerRequest
}

// keepAlive replaces the heartbeats that a real agent would send while the test waits.
func (a fakeAgent) keepAlive() {
	a.SetHeartbeatAge(a.request.HostID, -time.Hour)
}

func (a fakeAgent) getPendingStarts() int {
	reply, err := a.HostHeartbeat(a.T.Context(), a.request.HostID, api.Heartbeat{})
	require.NoError(a.T, err)
	return reply.Start
}

// bootServers waits until the scaler requests count servers, and registers them as booting. It returns the reports that
// mark them ready.
func (a fakeAgent) bootServers(count int) []api.Report {
	var readyReports []api.Report
	a.WaitUntil("the scaler has requested the servers", func() bool { return a.getPendingStarts() == count })
	results, err := a.RegisterServers(a.T.Context(), slices.Repeat([]api.ServerRequest{a.request}, count))
	require.NoError(a.T, err)
	a.keepAlive() // registration resets the heartbeat time
	for _, result := range results {
		require.Nil(a.T, result.Error)
		readyReports = append(readyReports, api.Report{ServerID: result.Server.ServerID, Ready: true})
	}
	return readyReports
}

func (a fakeAgent) reportReady(readyReports []api.Report) {
	_, err := a.ReportBatch(a.T.Context(), readyReports)
	require.NoError(a.T, err)
}

func newFakeAgent(env *testenv.Env, name, build string, slots int) fakeAgent {
	hostRequest := api.HostRequest{
		Fleet:      "arena",
		Datacenter: "fra",
		Name:       name,
		Build:      build,
		Slots:      slots,
		Kind:       api.HostAgent,
	}
	host, err := env.RegisterHost(env.T.Context(), hostRequest)
	require.NoError(env.T, err)
	fake := fakeAgent{
		Env: env,
		request: api.ServerRequest{
			Fleet:      "arena",
			Datacenter: "fra",
			Address:    name + ":7777",
			Build:      build,
			HostID:     host.HostID,
			Booting:    true,
		},
	}
	fake.keepAlive()
	return fake
}

func pickFreeAddress(t testing.TB) string {
	port, err := localpg.FindFreePort(t.Context())
	require.NoError(t, err)
	return fmt.Sprint("127.0.0.1:", port)
}
