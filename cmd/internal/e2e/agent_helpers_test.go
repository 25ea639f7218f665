//go:build unix

package e2e

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/agent"
	"github.com/muster/muster/cmd/internal/examplegame"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

// runningAgent is an in-process agent that reaches Muster through a proxy, which the test can disconnect.
type runningAgent struct {
	directory              string
	disconnected           atomic.Bool
	disconnectOnMatchStart atomic.Bool // disconnects after the response that reports a match as IN_PROGRESS
	terminate              func()
	stopped                chan struct{}
}

// startProxy starts the proxy between the agent and the first node, and returns its URL.
func (a *runningAgent) startProxy(env *testenv.Env) string {
	t := env.T
	t.Helper()
	target, err := url.Parse(env.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(response *http.Response) error {
		dump, err := httputil.DumpResponse(response, true)
		if a.disconnected.Load() {
			return net.ErrClosed
		}
		isMatchStart := strings.Contains(string(dump), string(api.MatchInProgress))
		if isMatchStart && a.disconnectOnMatchStart.Swap(false) {
			a.disconnected.Store(true)
		}
		return err
	}

	proxyServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if a.disconnected.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			proxy.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(proxyServer.Close)
	return proxyServer.URL
}

// startAgent runs an agent of the fleet "arena" in fra until the test ends.
func startAgent(env *testenv.Env, options agent.Options) *runningAgent {
	t := env.T
	t.Helper()
	running := &runningAgent{stopped: make(chan struct{})}
	proxyURL := running.startProxy(env)

	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	if !options.Agones {
		options.Host = "127.0.0.1"
		options.Slots = 4
	}
	options.DrainTimeout = cmp.Or(options.DrainTimeout, time.Millisecond)
	options.Fleet = "arena"
	options.Datacenter = "fra"
	running.directory = options.Dir

	agentClient := client.New(proxyURL, env.CreateKey(auth.Fleet))
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	hostAgent, err := agent.New(agentClient, options, logger)
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	running.terminate = cancel
	go func() {
		defer close(running.stopped)
		assert.NoError(t, hostAgent.Run(ctx))
	}()
	t.Cleanup(func() {
		running.disconnected.Store(false)
		<-running.stopped
	})
	return running
}

func buildExampleGameCommand(t testing.TB, duration string) []string {
	return []string{testenv.BuildBinary(t), "examplegame", "--listen", "127.0.0.1:{port}", "--duration", duration}
}

// pickPortRange returns ten ports below the ephemeral range, in which another test could take a port as soon as it is
// free.
func pickPortRange(t *testing.T) agent.Ports {
	first, err := localpg.FindFreePort(t.Context())
	require.NoError(t, err)
	return agent.Ports{First: first, Last: first + 9}
}

// playDuel connects both players, and returns once the match has started. It returns the second
// player's server message, and a function that blocks until the game has ended.
func playDuel(env *testenv.Env, first, second *testenv.Watcher) (api.Message, func()) {
	env.T.Helper()
	var serverMessage api.Message
	var players sync.WaitGroup
	for _, watcher := range []*testenv.Watcher{first, second} {
		message := watcher.Expect(api.MessageServer)
		serverMessage = message
		players.Go(func() {
			winner, err := examplegame.Play(env.T.Context(), message.Address, message.Token)
			assert.NoError(env.T, err)
			assert.Contains(env.T, []string{"A", "B"}, winner)
		})
	}
	env.WaitUntil("the match has started", func() bool {
		match, err := env.Match(env.T.Context(), serverMessage.MatchID)
		return err == nil && (match.State == api.MatchInProgress || match.State.IsTerminal())
	})
	return serverMessage, players.Wait
}

func getMatchServerID(env *testenv.Env, matchID api.ID) api.ID {
	return api.ID(testenv.QueryValue[int64](env, "SELECT server_id FROM history.matches WHERE id = $1", int64(matchID)))
}

// waitForRoster waits until the agent has written a roster.json in which matchID has state, and returns its content.
func waitForRoster(env *testenv.Env, host *runningAgent, matchID api.ID, state api.MatchState) string {
	expectedText := `"` + matchID.String() + `","state":"` + string(state)
	var roster string
	env.WaitUntil("the roster is written", func() bool {
		paths, _ := filepath.Glob(filepath.Join(host.directory, "servers", "*", "roster.json"))
		for _, path := range paths {
			content, _ := os.ReadFile(path) // the agent may have deleted it
			if strings.Contains(string(content), expectedText) {
				roster = string(content)
			}
		}
		return roster != ""
	})
	return roster
}
