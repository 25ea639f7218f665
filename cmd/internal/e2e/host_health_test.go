package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// registerWarmHost registers a host that stays alive without heartbeats. Its servers have the address name:7777.
func registerWarmHost(env *testenv.Env, name string, serverCount int) api.ID {
	env.T.Helper()
	hostRequest := api.HostRequest{Fleet: "arena", Datacenter: "fra", Name: name, Slots: serverCount}
	host, err := env.RegisterHost(env.T.Context(), hostRequest)
	require.NoError(env.T, err)
	request := api.ServerRequest{Fleet: "arena", Datacenter: "fra", Address: name + ":7777", HostID: host.HostID}
	_, err = env.RegisterServers(env.T.Context(), slices.Repeat([]api.ServerRequest{request}, serverCount))
	require.NoError(env.T, err)
	env.SetHeartbeatAge(host.HostID, -time.Hour)
	return host.HostID
}

// boundDuel is a duel that has a server.
type boundDuel struct {
	api.Message
	players  []string
	watchers []*testenv.Watcher
}

func startDuel(env *testenv.Env, playerPrefix string) *boundDuel {
	env.T.Helper()
	duel := &boundDuel{players: generatePlayerIDs(playerPrefix, 2)}
	duel.watchers = env.EnqueueSolos("duel", duel.players...)
	duel.waitForServer()
	return duel
}

func (d *boundDuel) waitForServer() {
	testenv.ExpectAll(api.MessageMatched, d.watchers...)
	d.Message = testenv.ExpectAll(api.MessageServer, d.watchers...)
}

func (d *boundDuel) reportConnects(env *testenv.Env) {
	env.T.Helper()
	serverID := testenv.QueryValue[int64](env, "SELECT server_id FROM matches WHERE id = $1", int64(d.MatchID))
	report := api.Report{ServerID: api.ID(serverID), MatchID: d.MatchID, Connected: d.players}
	_, err := env.Report(env.T.Context(), report)
	require.NoError(env.T, err)
}

func (d *boundDuel) expireConnectDeadline(env *testenv.Env, reason api.Reason, requeued bool) {
	env.T.Helper()
	env.ExpireMatchDeadlines(d.MatchID, lifecycleTimeout)
	for _, watcher := range d.watchers {
		watcher.ExpectDissolved(reason, requeued)
	}
}

func getHostStatus(env *testenv.Env, hostID api.ID) api.Host {
	env.T.Helper()
	status, err := env.FleetStatus(env.T.Context())
	require.NoError(env.T, err)
	for _, host := range status.Hosts {
		if host.HostID == hostID {
			return host
		}
	}
	return api.Host{}
}

func getWarnings(env *testenv.Env) []string {
	env.T.Helper()
	status, err := client.Call[api.Status](env.T.Context(), env.Client, http.MethodGet, "/api/admin/status", nil)
	require.NoError(env.T, err)
	return status.Warnings
}

func TestAllocator_SilentHostsGetNoMatchUntilTheyReturn(t *testing.T) {
	env := newLifecycleEnv(t)
	silentID := registerWarmHost(env, "a-silent", 4)
	env.SetHeartbeatAge(silentID, 16*time.Second)
	env.RegisterGameServer("arena").BackdateHeartbeat(16 * time.Second)
	registerWarmHost(env, "z-alive", 2)
	require.Equal(t, 2, getFleetGroup(env, "").Warm)
	require.Equal(t, 5, getFleetGroup(env, "").Unavailable)
	require.True(t, getHostStatus(env, silentID).Silent)
	require.Equal(t, "z-alive:7777", startDuel(env, "a").Address)
	require.Equal(t, "z-alive:7777", startDuel(env, "b").Address)

	waiting := env.EnqueueSolos("duel", "c0", "c1")
	testenv.ExpectAll(api.MessageMatched, waiting...)
	waiting[0].ExpectWaiting(api.ForServer)
	env.SetHeartbeatAge(silentID, -time.Hour)
	require.Equal(t, "a-silent:7777", waiting[0].Expect(api.MessageServer).Address)
}

func TestScaler_ReplacesSilentHostsServersBeforeItsRemoval(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 2, max_servers: 2, heartbeat_timeout: 1h"))
	killed := newFakeAgent(env, "rack", "", 2)
	killed.reportReady(killed.bootServers(2))
	restarted := newFakeAgent(env, "rack", "", 2)
	env.SetHeartbeatAge(killed.request.HostID, 16*time.Second)
	restarted.bootServers(2)
}

func TestHeartbeat_ClosedLongPollMakesHostSilentUntilItsNextPoll(t *testing.T) {
	env := newLifecycleEnv(t)
	hostID := registerWarmHost(env, "rack", 1)
	reply, err := env.HostHeartbeat(t.Context(), hostID, api.Heartbeat{})
	require.NoError(t, err)
	env.SetHeartbeatAge(hostID, time.Minute)
	ctx, closePoll := context.WithCancel(t.Context())
	defer closePoll()
	go func() {
		// The request fails when closePoll cancels it.
		_, _ = env.HostHeartbeat(ctx, hostID, api.Heartbeat{Cursor: reply.Cursor, WaitSeconds: 10})
	}()
	env.WaitUntil("the poll has arrived", func() bool { return !getHostStatus(env, hostID).Silent })
	closePoll()
	env.WaitUntilQuery("the disconnect is recorded", "SELECT disconnected_at >= seen_at FROM hosts")
	env.Exec("UPDATE hosts SET seen_at = now() - interval '3 seconds', disconnected_at = now() - interval '2 seconds'")
	require.True(t, getHostStatus(env, hostID).Silent)

	_, err = env.HostHeartbeat(t.Context(), hostID, api.Heartbeat{})
	require.NoError(t, err)
	require.True(t, testenv.QueryValue[bool](env, "SELECT seen_at > disconnected_at FROM hosts"))
}

func TestLifecycle_PlayersOfSilentHostAreRequeuedWithoutStrike(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	duel := startDuel(env, "p")
	game.Report(duel.MatchID, api.Report{Connected: duel.players[:1]})
	game.BackdateHeartbeat(16 * time.Second)
	duel.expireConnectDeadline(env, api.ReasonServerLost, true)
	require.Empty(t, listCooldowns(env))
}

func TestQuarantine_UnreachableHostIsExcludedAndTriedAgain(t *testing.T) {
	env := newLifecycleEnv(t)
	unreachableID := registerWarmHost(env, "a-unreachable", 16)
	registerWarmHost(env, "b-reachable", 16)
	var failing []*boundDuel
	for index := range 8 {
		duel := startDuel(env, fmt.Sprintf("p%d-", index))
		if duel.Address == "a-unreachable:7777" {
			failing = append(failing, duel)
		} else {
			duel.reportConnects(env)
		}
	}
	require.Len(t, failing, 4, "matches bound before the first connect deadline")

	env.Exec("UPDATE tickets SET queued_at = queued_at - interval '1 minute'")
	for _, duel := range failing {
		duel.expireConnectDeadline(env, api.ReasonNoShow, true)
		duel.waitForServer()
		require.Equal(t, "b-reachable:7777", duel.Address)
		require.GreaterOrEqual(t, getTicket(env, duel.watchers[0].Ticket.TicketID).WaitSeconds, 60.0)
		duel.reportConnects(env)
		// Postpone the trial match, however slow the test is.
		env.Exec("UPDATE host_failures SET failed_at = now() + interval '1 hour'")
	}
	require.Empty(t, listCooldowns(env))
	require.Equal(t, 4, getHostStatus(env, unreachableID).Quarantine.FailedMatches)
	require.Equal(t, 12, getFleetGroup(env, "").Unavailable)
	require.Contains(t, fmt.Sprint(getWarnings(env)), `Host "a-unreachable" of arena in fra is quarantined`)
	_, page := fetchText(env, env.Token, "/console/pages/fleet")
	require.Contains(t, page, "quarantined")
	require.Equal(t, "b-reachable:7777", startDuel(env, "during").Address)

	env.Exec("UPDATE host_failures SET failed_at = now() - interval '5 minutes'")
	waitForScalerPasses(env, 2)
	trial := startDuel(env, "trial")
	require.Equal(t, "a-unreachable:7777", trial.Address)
	require.Equal(t, "b-reachable:7777", startDuel(env, "beside").Address, "one trial at a time")
	trial.reportConnects(env)
	require.Nil(t, getHostStatus(env, unreachableID).Quarantine)
}

func TestQuarantine_AbsentPlayersNeitherLoopNorBlockTheOnlyServer(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	absent := startDuel(env, "absent")
	for range 2 {
		absent.expireConnectDeadline(env, api.ReasonNoShow, true)
		absent.waitForServer()
	}
	absent.expireConnectDeadline(env, api.ReasonNoShow, true)
	require.NotNil(t, getHostStatus(env, game.ServerID).Quarantine)

	// The backoff elapses, and the absent players use their last attempt.
	env.Exec("UPDATE host_failures SET failed_at = now() - interval '1 minute'")
	absent.waitForServer()
	absent.expireConnectDeadline(env, api.ReasonNoShow, false)
	require.Empty(t, listCooldowns(env))

	// The backoff has doubled to a minute, which exceeds the test's timeout, but there is no other server.
	env.Exec("UPDATE host_failures SET failed_at = now() - interval '5 seconds'")
	startDuel(env, "present").reportConnects(env)
	require.Zero(t, env.CountRows("host_failures"))
}

func TestAllocator_PacksMatchesOntoFewHosts(t *testing.T) {
	env := newLifecycleEnv(t)
	for index := range 4 {
		registerWarmHost(env, fmt.Sprint("host", index), 6)
	}
	matchCounts := map[string]int{}
	for index := range 8 {
		duel := startDuel(env, fmt.Sprintf("p%d-", index))
		matchCounts[duel.Address]++
		if index >= 3 {
			duel.reportConnects(env)
		}
	}
	require.Equal(t, map[string]int{"host0:7777": 6, "host1:7777": 2}, matchCounts)

	// A host that sorts first is not preferred to one that has matches.
	registerWarmHost(env, "empty", 6)
	waitForScalerPasses(env, 2)
	require.Equal(t, "host1:7777", startDuel(env, "last").Address)
}

func TestAllocator_SkipsCachedServersThatAreGone(t *testing.T) {
	env := newLifecycleEnv(t)
	removedID := registerWarmHost(env, "a-removed", 200)
	registerWarmHost(env, "b-kept", 1)
	startDuel(env, "first")
	require.NoError(t, env.RemoveHost(t.Context(), removedID))
	env.WaitUntilRowCount("the match has moved", 1, "matches WHERE server_address = 'b-kept:7777'")
}

func TestStatus_FleetWarningsNameTheBuild(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig(`builds: {"1": "1", "2": "2"}`))
	waitForScalerPasses(env, 2)
	require.Subset(t, getWarnings(env), []string{
		`arena (build "1") in fra has 0 servers warm or booting, for a target of 1.`,
		`arena (build "2") in fra has 0 servers warm or booting, for a target of 1.`,
	})
}
