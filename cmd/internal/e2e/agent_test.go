//go:build unix

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/agent"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestAgent_StartsNewProcessPerMatchUnlessReuseIsSet(t *testing.T) {
	t.Parallel()
	for name, reuse := range map[string]bool{"fresh": false, "reuse": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t, formatArenaConfig("max_servers: 1"))
			host := startAgent(env, agent.Options{Reuse: reuse, Command: buildExampleGameCommand(t, "100ms")})
			var serverIDs []api.ID
			for range 2 {
				first, second, matchID := matchDuel(env, "p", "")
				_, finish := playDuel(env, first, second)
				finish()
				first.ExpectReason(api.MessageEnded, api.ReasonFinished)
				serverIDs = append(serverIDs, getMatchServerID(env, matchID))
			}
			require.Equal(t, reuse, serverIDs[0] == serverIDs[1])
			log, err := os.ReadFile(filepath.Join(host.directory, "logs", serverIDs[0].String()+".log"))
			require.NoError(t, err)
			require.Contains(t, string(log), "hosting")
		})
	}
}

func TestExampleGame_VerifiesJoinTokensOffline(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 2"))
	ctx := t.Context()
	host := startAgent(env, agent.Options{Command: buildExampleGameCommand(t, "1h")})
	firstPlayer, secondPlayer, _ := matchDuel(env, "p", "")
	otherPlayer, _, _ := matchDuel(env, "q", "")
	first := firstPlayer.Expect(api.MessageServer)
	second := secondPlayer.Expect(api.MessageServer)
	otherMatch := otherPlayer.Expect(api.MessageServer)
	join := func(token string) string {
		conn, err := net.Dial("tcp", first.Address)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = conn.Write([]byte(token + "\n"))
		require.NoError(t, err)
		answer := make([]byte, 7)
		_, err = conn.Read(answer)
		require.NoError(t, err)
		return string(answer)
	}
	require.Equal(t, "welcome", join(first.Token))

	host.disconnected.Store(true)
	for _, token := range []string{otherMatch.Token, "", second.Token[:len(second.Token)-4]} {
		require.Equal(t, "refused", join(token))
	}
	require.Equal(t, "welcome", join(second.Token))

	host.disconnected.Store(false)
	env.WaitUntil("the connects are reported", func() bool {
		match, err := env.Match(ctx, first.MatchID)
		return err == nil && match.State == api.MatchInProgress
	})
}

func TestAgent_ReportsResultAfterOutage(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig(""))
	host := startAgent(env, agent.Options{Command: buildExampleGameCommand(t, "1s")})
	host.disconnectOnMatchStart.Store(true)
	first, second, _ := matchDuel(env, "p", "")
	_, finish := playDuel(env, first, second)
	finish()
	host.disconnected.Store(false)
	first.ExpectReason(api.MessageEnded, api.ReasonFinished)
}

func TestAgent_FinishesGameAndReregistersAfterRemoval(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig(""))
	host := startAgent(env, agent.Options{Command: buildExampleGameCommand(t, "3s")})
	host.disconnectOnMatchStart.Store(true)
	first, second, _ := matchDuel(env, "p", "")
	serverMessage, finish := playDuel(env, first, second)
	env.WaitUntil("the agent is disconnected", host.disconnected.Load)
	hostID := testenv.QueryValue[int64](env, "SELECT id FROM hosts")
	require.NoError(t, env.RemoveHost(t.Context(), api.ID(hostID)))
	host.disconnected.Store(false)

	nextPlayer, _, _ := matchDuel(env, "q", "")
	require.NotEqual(t, serverMessage.Address, nextPlayer.Expect(api.MessageServer).Address)
	finish()
}

func TestAgent_ShutdownStopsIdleServersAndWaitsForGames(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 2"))
	options := agent.Options{
		DrainTimeout: testenv.WaitTimeout,
		Ports:        pickPortRange(t),
		Command:      buildExampleGameCommand(t, "2s"),
	}
	host := startAgent(env, options)
	first, second, _ := matchDuel(env, "p", "")
	_, finish := playDuel(env, first, second)
	env.WaitUntil("two servers are warm", func() bool { return getFleetGroup(env, "").Warm == 2 })
	addresses := testenv.QueryValue[[]string](env, "SELECT array_agg(address) FROM servers")
	host.terminate()
	finish()
	<-host.stopped
	first.ExpectReason(api.MessageEnded, api.ReasonFinished)
	fleetRowCount := testenv.QueryValue[int](
		env,
		"SELECT (SELECT count(*) FROM hosts) + (SELECT count(*) FROM servers)",
	)
	require.Zero(t, fleetRowCount)

	for _, address := range addresses {
		_, err := net.Dial("tcp", address)
		require.Error(t, err, "a process still listens on %s", address)
	}
}

func TestAgent_RolloutAndRollbackInterruptNoGame(t *testing.T) {
	t.Parallel()
	formatConfig := func(mapping string) string {
		return formatArenaConfig("scale_down_delay: 0s, builds: {" + mapping + "}")
	}
	env := testenv.New(t, formatConfig("c1: s1"))
	directory := t.TempDir()
	startAgent(env, agent.Options{Dir: directory, Build: "s1", Command: buildExampleGameCommand(t, "3s")})
	startAgent(env, agent.Options{Dir: directory, Build: "s2", Command: buildExampleGameCommand(t, "3s")})
	var finishFuncs []func()
	playMatch := func(name, clientBuild, serverBuild string) {
		first, second, matchID := matchDuel(env, name, clientBuild)
		const boundServer = "servers WHERE match_id = $1 AND build = $2"
		env.WaitUntilRowCount("the match is bound to build "+serverBuild, 1, boundServer, int64(matchID), serverBuild)
		_, finish := playDuel(env, first, second)
		finishFuncs = append(finishFuncs, func() {
			finish()
			first.ExpectReason(api.MessageEnded, api.ReasonFinished)
		})
	}
	playMatch("before", "c1", "s1")
	env.WaitUntil("the old build has a warm server", func() bool { return getFleetGroup(env, "s1").Warm > 0 })

	env.ApplyConfig(formatConfig("c2: s2"))
	playMatch("after", "c2", "s2")
	outdatedRequest := api.TicketRequest{GameMode: "duel", Region: "eu", PlayerIDs: []string{"late"}, Build: "c1"}
	_, err := env.Queue(t.Context(), outdatedRequest)
	env.RequireErrorCode(err, api.CodeUpdateRequired)
	env.WaitUntil("the old build has no idle server", func() bool { return getFleetGroup(env, "s1").Warm == 0 })

	env.ApplyConfig(formatConfig("c2: s1"))
	playMatch("back", "c2", "s1")
	for _, finish := range finishFuncs {
		finish()
	}
}

func TestAgent_ReportsBootFailureAndBacksOff(t *testing.T) {
	t.Parallel()
	for expectedError, command := range map[string][]string{
		"executable file not found":                   {"no-such-game"},
		"exited before it was ready (exit status 3)":  {"sh", "-c", "exit 3"},
		"was not ready within the boot_timeout of 1s": {"sleep", "600"},
	} {
		t.Run(command[0], func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t, formatArenaConfig("boot_timeout: 1s"))
			startAgent(env, agent.Options{Command: command})
			env.WaitUntil("the fleet status shows the boot error", func() bool {
				status, err := env.FleetStatus(t.Context())
				return err == nil && len(status.Hosts) == 1 && strings.Contains(status.Hosts[0].Error, expectedError)
			})
			env.WaitUntilQuery("the host is paused", "SELECT paused FROM hosts")
			env.WaitUntilQuery("the host is no longer paused", "SELECT NOT paused FROM hosts")
		})
	}
}

func TestAgent_ReplacesHungServer(t *testing.T) {
	t.Parallel()
	// heartbeat_timeout also applies to the agent and to healthy servers, so it must exceed a stall of the machine.
	env := testenv.New(t, formatArenaConfig("heartbeat_timeout: 8s"))
	pidFile := filepath.Join(t.TempDir(), "pids")
	startAgent(env, agent.Options{
		StopTimeout: 100 * time.Millisecond,
		Command: append(
			[]string{"sh", "-c", `echo $$ >> "$0"; exec "$@"`, pidFile},
			buildExampleGameCommand(t, "1s")...),
	})
	env.WaitUntil("a server is warm", func() bool { return getFleetGroup(env, "").Warm == 1 })
	hungServerID := testenv.QueryValue[int64](env, "SELECT id FROM servers")
	content, err := os.ReadFile(pidFile)
	require.NoError(t, err)
	pids := strings.Fields(string(content))
	pid, err := strconv.Atoi(pids[len(pids)-1]) // an earlier process may have exited because its port was in use
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	env.WaitUntilQuery(
		"a replacement server is warm",
		"SELECT coalesce(bool_and(id <> $1 AND state = 'WARM'), false) FROM servers",
		hungServerID,
	)
	env.WaitUntil("the hung process has exited", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestAgent_UnmodifiedServerIsWarmOnBindAndEndsOnExit(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("max_servers: 1"))
	directory := t.TempDir()
	// The script records its arguments, and exits once the file "quit" exists. The test binds the port in its place.
	script := `echo "$1 $2 $3" > "$0/new"; mv "$0/new" "$0/given"; until [ -e "$0/quit" ]; do sleep 0.05; done`
	host := startAgent(env, agent.Options{
		Unmodified: true,
		Ports:      pickPortRange(t),
		Command:    []string{"sh", "-c", script, directory, "{port}", "{password}", "{roster}"},
	})
	player, _, matchID := matchDuel(env, "$(touch x)", "")
	var arguments []string
	env.WaitUntil("the script has recorded its arguments", func() bool {
		content, _ := os.ReadFile(filepath.Join(directory, "given"))
		arguments = strings.Fields(string(content))
		return len(arguments) == 3
	})
	waitForScalerPasses(env, 2)
	require.Equal(t, 1, getFleetGroup(env, "").Booting)
	socket, err := net.ListenPacket("udp", "127.0.0.1:"+arguments[0])
	require.NoError(t, err)
	defer socket.Close()

	serverMessage := player.Expect(api.MessageServer)
	require.Equal(
		t,
		[]string{"127.0.0.1:" + arguments[0], arguments[1]},
		[]string{serverMessage.Address, serverMessage.Token},
	)
	require.Contains(t, waitForRoster(env, host, matchID, api.MatchInProgress), `"player_id":"$(touch x)1"`)
	require.FileExists(t, arguments[2])
	require.NoError(t, os.WriteFile(filepath.Join(directory, "quit"), nil, 0o600))
	player.ExpectReason(api.MessageEnded, api.ReasonFinished)
}

func TestAgent_ProbeAnswersLatencyMeasurements(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 0"))
	ctx := t.Context()
	startAgent(env, agent.Options{Command: []string{"unused"}})
	var readings []api.Latency
	env.WaitUntil("a probe answers", func() bool {
		var err error
		readings, err = env.MeasureLatency(ctx)
		return err == nil && len(readings) > 0
	})
	require.Len(t, readings, 1)
	require.Equal(t, "fra", readings[0].Datacenter)

	datacenters, err := env.Datacenters(ctx)
	require.NoError(t, err)
	require.Equal(t, api.Datacenter{Name: "lon", Region: "eu", Probes: []api.Probe{}}, datacenters[1])
	// Use env.HTTP, because closing any httptest server closes the idle connections of the default client.
	response, err := env.HTTP.Get(datacenters[0].Probes[0].HTTP)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, "*", response.Header.Get("Access-Control-Allow-Origin"))

	conn, err := net.Dial("udp", datacenters[0].Probes[0].UDP)
	require.NoError(t, err)
	defer conn.Close()
	for _, datagram := range []string{"x", api.ProbeAnswer + " is no question", api.ProbeQuestion + "1"} {
		_, err = conn.Write([]byte(datagram))
		require.NoError(t, err)
	}
	answer := make([]byte, 100)
	length, err := conn.Read(answer)
	require.NoError(t, err)
	require.Equal(t, api.ProbeAnswer+"1", string(answer[:length]))
}
