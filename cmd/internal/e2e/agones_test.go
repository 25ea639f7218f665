//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/agent"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// fakeAgonesSDK implements the REST API of the Agones SDK server, and records the state changes that are requested.
type fakeAgonesSDK struct {
	port        int
	mu          sync.Mutex
	calls       []string
	healthy     bool
	state       string // of the GameServer
	reserveBody string
}

func startFakeAgonesSDK(t *testing.T) *fakeAgonesSDK {
	gameAddress := pickFreeAddress(t)
	sdk := &fakeAgonesSDK{state: "Scheduled"}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /gameserver", func(w http.ResponseWriter, _ *http.Request) {
		sdk.mu.Lock()
		defer sdk.mu.Unlock()
		fmt.Fprintf(w, `{"object_meta": {"name": "arena-x7k2p", "creation_timestamp": "%d", "deletion_timestamp": "0"},
			"status": {"state": %q, "address": "127.0.0.1", "ports": [{"name": "default", "port": %d}]}}`,
			time.Now().Unix()-20, sdk.state, netip.MustParseAddrPort(gameAddress).Port())
	})
	mux.HandleFunc("POST /{call}", func(w http.ResponseWriter, request *http.Request) {
		sdk.mu.Lock()
		defer sdk.mu.Unlock()
		call := request.PathValue("call")
		if call == "health" {
			sdk.healthy = true
		} else {
			sdk.calls = slices.Compact(append(sdk.calls, call))
		}
		if call == "reserve" {
			body, _ := io.ReadAll(request.Body) // a truncated body fails the test's assertion
			sdk.reserveBody = string(body)
		}
		fmt.Fprint(w, "{}")
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	sdk.port = int(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())
	return sdk
}

// requireCalls waits for a health call and for len(expectedCalls) other calls, and requires that they equal
// expectedCalls.
func (sdk *fakeAgonesSDK) requireCalls(env *testenv.Env, expectedCalls ...string) {
	env.T.Helper()
	var actualCalls []string
	env.WaitUntil(fmt.Sprint("the SDK has received a health call and ", expectedCalls), func() bool {
		sdk.mu.Lock()
		defer sdk.mu.Unlock()
		actualCalls = slices.Clone(sdk.calls)
		return sdk.healthy && len(actualCalls) >= len(expectedCalls)
	})
	require.Equal(env.T, expectedCalls, actualCalls)
}

func TestAgones_SidecarReservesAllocatesAndShutsDown(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig(""))
	sdk := startFakeAgonesSDK(t)
	host := startAgent(env, agent.Options{Agones: true, AgonesPort: sdk.port})
	var settings []byte
	env.WaitUntil("server.env is written", func() bool {
		settings, _ = os.ReadFile(filepath.Join(host.directory, "server.env"))
		return len(settings) > 0
	})
	game := exec.CommandContext(
		t.Context(),
		"sh",
		"-c",
		`exec "$0" examplegame --listen 127.0.0.1:$MUSTER_PORT --duration 100ms`,
		testenv.BuildBinary(t),
	)
	game.Env = strings.Fields(string(settings))
	require.NoError(t, game.Start())
	defer game.Wait()         //nolint:errcheck // it is killed if the test fails
	defer game.Process.Kill() //nolint:errcheck // it may have exited
	env.WaitUntil("the server is warm, and its boot time includes the pod's startup", func() bool {
		group := getFleetGroup(env, "")
		return group.Warm == 1 && group.BootSeconds >= 20
	})
	sdk.requireCalls(env, "reserve")

	first, second, _ := matchDuel(env, "p", "")
	sdk.requireCalls(env, "reserve", "allocate") // otherwise the 100 ms game could end before the agent sees the match
	_, finish := playDuel(env, first, second)
	finish()
	<-host.stopped
	first.ExpectReason(api.MessageEnded, api.ReasonFinished)
	sdk.requireCalls(env, "reserve", "allocate", "shutdown")
}

func TestAgones_SurplusPodShutsDown(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig(""))
	sdk := startFakeAgonesSDK(t)
	options := agent.Options{Agones: true, AgonesPort: sdk.port, Command: buildExampleGameCommand(t, "1s")}
	host := startAgent(env, options)
	env.WaitUntil("the server is warm", func() bool { return getFleetGroup(env, "").Warm == 1 })
	sdk.requireCalls(env, "reserve")
	env.ApplyConfig(formatArenaConfig("min_warm: 0, scale_down_delay: 0s"))
	<-host.stopped
	sdk.requireCalls(env, "reserve", "shutdown")
}

func TestAgones_FleetUpdateReplacesWarmPodAndRequeuesItsMatch(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig(""))
	sdk := startFakeAgonesSDK(t)
	options := agent.Options{Agones: true, AgonesPort: sdk.port, Command: buildExampleGameCommand(t, "1s")}
	host := startAgent(env, options)
	sdk.requireCalls(env, "reserve")
	player, _, _ := matchDuel(env, "p", "")
	player.Expect(api.MessageServer)

	// Agones deletes the pod before it has applied the allocation.
	sdk.mu.Lock()
	sdk.state = "Shutdown"
	reserveBody := sdk.reserveBody
	sdk.mu.Unlock()
	require.JSONEq(t, `{"seconds": "15"}`, reserveBody, "a reservation with no duration would survive the update")
	player.ExpectDissolved(api.ReasonServerLost, true)
	<-host.stopped
}
