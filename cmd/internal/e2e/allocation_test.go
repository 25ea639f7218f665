package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

func TestAllocator_FallsBackToDatacenterWithinEveryPingLimit(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, `
regions: {eu: {datacenters: [fra, lon]}}
fleets: {arena: {}}
modes: {duo: {teams: {count: 2, size: 2}, fleet: arena, max_ping: {0s: 60, 3s: 95}}}`)
	env.RegisterWarmServer("arena", "lon")
	env.RegisterWarmServer("arena", "lon")
	buildPings := func(fra, lon float64) []api.Latency {
		return []api.Latency{{Datacenter: "fra", Ms: fra}, {Datacenter: "lon", Ms: lon}}
	}
	matchPlayers := func(name string, lastPlayerPings []api.Latency) *testenv.Watcher {
		party := testenv.NewTicketRequest("duo", 1500, name+"1", name+"2")
		third := testenv.NewTicketRequest("duo", 1500, name+"3")
		fourth := testenv.NewTicketRequest("duo", 1500, name+"4")
		party.Players = map[string]api.PlayerRequest{
			name + "1": {Latency: buildPings(40, 90)},
			name + "2": {Latency: buildPings(45, 95)},
		}
		third.Latency = buildPings(50, 60)
		fourth.Latency = lastPlayerPings
		env.EnqueueAndWatch(party)
		env.EnqueueAndWatch(third)
		watcher := env.EnqueueAndWatch(fourth)
		watcher.Expect(api.MessageMatched)
		return watcher
	}
	unmeasured := matchPlayers("u", buildPings(55, 30)[:1])
	require.Equal(t, "server", unmeasured.Expect(api.MessageWaiting).For)

	moved := matchPlayers("m", buildPings(55, 30)).Expect(api.MessageServer)
	require.Equal(t, "lon", moved.Datacenter)
	waitSeconds := testenv.QueryValue[float64](env, `SELECT extract(epoch FROM m.state_since - s.queued_at)::float8
		FROM matches m JOIN seats s ON s.match_id = m.id WHERE s.player_id = 'm2'`)
	require.GreaterOrEqual(t, waitSeconds, 2.99, "max_ping reaches 95 ms after 3 s")
	require.Equal(t, 95, testenv.QueryValue[int](env, "SELECT ping_ms FROM seats WHERE player_id = 'm2'"))

	env.RegisterWarmServer("arena", "fra")
	require.Equal(
		t,
		"fra",
		unmeasured.Expect(api.MessageServer).Datacenter,
		"a match without a ping to lon must not use the warm server there",
	)
}

func TestAllocator_BindsOldestMatchFirstAcrossRestarts(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, formatArenaConfig(""))
	env.StartNode(node.RoleAPI, node.RoleMatcher)
	var waitingPlayers []*testenv.Watcher
	for _, name := range []string{"a", "b", "c"} {
		watcher, _, _ := matchDuel(env, name, "")
		waitingPlayers = append(waitingPlayers, watcher)
	}
	// Each new allocator must find the ALLOCATING matches that the previous one left.
	for i, watcher := range waitingPlayers {
		env.RegisterWarmServer("arena", "fra")
		allocator := env.StartNode(node.RoleAllocator)
		watcher.Expect(api.MessageServer)
		allocator.Stop()
		require.Equal(t, len(waitingPlayers)-i-1, env.CountRows("matches WHERE state = 'ALLOCATING'"))
	}
}

func TestBindServers_IsIdempotentAndUnusedServerIsReclaimed(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, formatArenaConfig(""))
	dataStore := env.StartNode(node.RoleAPI, node.RoleMatcher).Store
	env.DisableOutageDetection()
	first := env.RegisterWarmServer("arena", "fra")
	second := env.RegisterWarmServer("arena", "fra")
	player, _, matchID := matchDuel(env, "p", "")
	for i, server := range []api.ID{first.ServerID, first.ServerID, second.ServerID} {
		bound, err := dataStore.BindServers(t.Context(), map[int64]int64{int64(matchID): int64(server)})
		require.NoError(t, err)
		require.Equal(t, i == 0, len(bound) == 1)
		boundServerID := testenv.QueryValue[int64](env, "SELECT id FROM servers WHERE match_id IS NOT NULL")
		require.EqualValues(t, first.ServerID, boundServerID)
	}
	player.Expect(api.MessageServer)
	env.ExpireMatchDeadlines(matchID, time.Hour)
	player.ExpectReason(api.MessageDissolved, api.ReasonNoShow)
	require.Equal(t, 2, getFleetGroup(env, "").Warm)
}

func TestDrain_IsAtomicWithConcurrentBind(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, formatArenaConfig("heartbeat_timeout: 10m"))
	ctx := t.Context()
	dataStore := env.StartNode(node.RoleAPI, node.RoleMatcher).Store
	const roundCount = 200
	var tickets []api.TicketRequest
	var servers []api.ServerRequest
	for i := range roundCount {
		for _, side := range "ab" {
			request := api.TicketRequest{GameMode: "duel", Region: "eu", PlayerIDs: []string{fmt.Sprint(side, i)}}
			tickets = append(tickets, request)
		}
		servers = append(servers, api.ServerRequest{Fleet: "arena", Datacenter: "fra", Address: "fra.test:7777"})
	}
	_, err := env.QueueBatch(ctx, tickets)
	require.NoError(t, err)
	registered, err := env.RegisterServers(ctx, servers)
	require.NoError(t, err)
	env.WaitUntilRowCount("all tickets are matched", roundCount, "matches")

	outcomes := map[string]int{}
	for i, matchID := range testenv.QueryValue[[]int64](env, "SELECT array_agg(id) FROM matches") {
		serverID := int64(registered[i].Server.ServerID)
		var drained model.DrainResult
		var race sync.WaitGroup
		race.Go(func() {
			time.Sleep(time.Duration(i%20) * 200 * time.Microsecond)
			var err error
			drained, err = dataStore.DrainServer(ctx, serverID)
			assert.NoError(t, err)
		})
		bound, err := dataStore.BindServers(ctx, map[int64]int64{matchID: serverID})
		require.NoError(t, err)
		race.Wait()
		require.Len(
			t,
			bound,
			drained.PlayingCount,
			"DrainServer and BindServers disagree on whether the server is bound",
		)
		state := testenv.QueryValue[string](env, "SELECT state FROM servers WHERE id = $1 AND retiring", serverID)
		require.Equal(t, []string{"DRAINING", "ALLOCATED"}[len(bound)], state)
		outcomes[state]++
	}
	t.Log(outcomes)
	env.CheckInvariants()
}

func TestDrain_DatacenterRejectsServersUntilUndone(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig(""))
	ctx := t.Context()
	busy := env.RegisterWarmServer("arena", "fra")
	player, _, matchID := matchDuel(env, "p", "")
	player.Expect(api.MessageServer)
	env.RegisterWarmServer("arena", "fra")
	env.RegisterWarmServer("arena", "lon")

	drainRequest := api.DrainRequest{Place: api.Place{Datacenter: "fra"}}
	drained, err := env.Drain(ctx, drainRequest)
	require.NoError(t, err)
	require.Equal(t, api.Drained{Servers: 2, Playing: 1}, *drained)
	_, err = env.RegisterServer(ctx, api.ServerRequest{Fleet: "arena", Datacenter: "fra", Address: "fra.test:1"})
	env.RequireErrorCode(err, api.CodeWrongState)

	_, err = env.Report(ctx, api.Report{
		ServerID:  busy.ServerID,
		MatchID:   matchID,
		Connected: []string{"p1", "p2"},
		Ended:     &api.Result{Placings: map[string]int{"A": 1, "B": 2}},
		Ready:     true,
	})
	require.NoError(t, err)
	player.ExpectReason(api.MessageEnded, api.ReasonFinished)
	require.Equal(t, 2, getFleetGroup(env, "").Draining)

	nextPlayer, _, _ := matchDuel(
		env,
		"q",
		"",
		api.Latency{Datacenter: "fra", Ms: 10},
		api.Latency{Datacenter: "lon", Ms: 40},
	)
	require.Equal(t, "lon", nextPlayer.Expect(api.MessageServer).Datacenter)

	drainRequest.Undo = true
	_, err = env.Drain(ctx, drainRequest)
	require.NoError(t, err)
	env.RegisterWarmServer("arena", "fra")

	for code, request := range map[api.Code]api.DrainRequest{
		api.CodeInvalid:           {},
		api.CodeUnknownDatacenter: {Place: api.Place{Datacenter: "fro"}},
		api.CodeNotFound:          {Place: api.Place{Host: "typo"}},
	} {
		_, err = env.Drain(ctx, request)
		env.RequireErrorCode(err, code)
	}
	_, err = env.NewClient(env.CreateKey(auth.Fleet)).Drain(ctx, drainRequest)
	env.RequireErrorCode(err, api.CodeForbidden)
}

func TestServerToken_IsScopedToItsServerAndRemovalReturnsGone(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig(""))
	ctx := t.Context()
	env.DisableOutageDetection()
	host, err := env.RegisterHost(ctx, api.HostRequest{Fleet: "arena", Datacenter: "fra", Name: "rack", Slots: 2})
	require.NoError(t, err)
	request := api.ServerRequest{Fleet: "arena", Datacenter: "fra", Address: "rack:1", HostID: host.HostID}
	allocated, err := env.RegisterServer(ctx, request)
	require.NoError(t, err)
	player, _, matchID := matchDuel(env, "p", "")
	player.Expect(api.MessageServer)
	request.Booting = true
	other, err := env.RegisterServer(ctx, request)
	require.NoError(t, err)

	heartbeatReply, err := env.NewClient(allocated.Token).ServerHeartbeat(ctx, allocated.ServerID, api.Heartbeat{})
	require.NoError(t, err)
	require.Len(t, heartbeatReply.Servers, 1)
	require.Equal(t, matchID, heartbeatReply.Servers[0].Match.MatchID)

	otherClient := env.NewClient(other.Token)
	_, err = otherClient.ServerHeartbeat(ctx, allocated.ServerID, api.Heartbeat{})
	env.RequireErrorCode(err, api.CodeForbidden)
	_, err = otherClient.HostHeartbeat(ctx, host.HostID, api.Heartbeat{})
	env.RequireErrorCode(err, api.CodeForbidden)
	_, err = otherClient.Report(ctx, api.Report{ServerID: other.ServerID, MatchID: matchID, Ended: &api.Result{}})
	env.RequireErrorCode(err, api.CodeForbidden)
	env.RequireErrorCode(otherClient.RemoveServer(ctx, allocated.ServerID), api.CodeForbidden)

	env.Exec("UPDATE hosts SET seen_at = now() - interval '1 hour'")
	player.ExpectReason(api.MessageDissolved, api.ReasonServerLost)
	_, err = env.HostHeartbeat(ctx, host.HostID, api.Heartbeat{})
	env.RequireErrorCode(err, api.CodeGone)
	_, err = env.Report(ctx, api.Report{ServerID: allocated.ServerID, Ready: true})
	env.RequireErrorCode(err, api.CodeGone)
}

func TestSweeper_KeepsHostsAfterOutage(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("heartbeat_timeout: 10m"))
	healthy := env.RegisterWarmServer("arena", "fra")
	overdue := env.RegisterWarmServer("arena", "fra")
	env.Nodes[0].Stop()
	env.Exec("UPDATE uptime SET up_since = now() - interval '1 day', seen_at = now() - interval '1 hour'")
	env.Exec("UPDATE hosts SET seen_at = now() - interval '1 hour'")
	// This host times out after the outage, so its removal shows that the sweeper has evaluated both hosts.
	env.Exec("UPDATE hosts SET timeout = '1 millisecond' WHERE id = $1", int64(overdue.ServerID))
	restarted := env.StartNode()
	env.WaitUntil("the overdue server is removed", func() bool { return env.CountRows("servers") < 2 })
	_, err := restarted.ServerHeartbeat(t.Context(), healthy.ServerID, api.Heartbeat{})
	require.NoError(t, err)
}
