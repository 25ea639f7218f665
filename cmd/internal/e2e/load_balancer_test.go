//go:build unix

package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/client"
)

// startServeProcess runs `muster serve` with flags, and returns an admin client once the node is ready.
func startServeProcess(env *testenv.Env, log io.Writer, flags ...string) (*client.Client, *exec.Cmd) {
	address := pickFreeAddress(env.T)
	arguments := append([]string{"serve", "--listen", address, "--database-url", env.DatabaseURL}, flags...)
	process := exec.CommandContext(env.T.Context(), testenv.BuildBinary(env.T), arguments...)
	process.Stderr = log
	require.NoError(env.T, process.Start())
	env.T.Cleanup(func() { _ = process.Wait() })
	admin := client.New("http://"+address, env.Token)
	env.WaitUntil("the node is ready", func() bool { return getStatusCode(admin.URL+"/readyz") == http.StatusOK })
	return admin, process
}

// getStatusCode sends a GET request without a credential, and returns 0 if there is no response.
func getStatusCode(url string) int {
	response, err := http.Get(url)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestServe_ReadinessFailsWhileRequestsAreStillServed(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, clientModes)
	admin, process := startServeProcess(env, t.Output(), "--drain-delay", "1h")
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	env.WaitUntil("readiness fails", func() bool {
		return getStatusCode(admin.URL+"/readyz") == http.StatusServiceUnavailable
	})
	readiness := sendRawRequest(t, admin, http.MethodGet, "/readyz", "")
	require.Equal(t, "the node is shutting down\n", string(readiness.body))

	enqueueTicket(t, admin, testenv.NewTicketRequest("duel", 1500, "a"))
	openSession(env, admin).Close()
	response, err := http.Get(admin.URL + "/healthz")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.True(t, response.Close, "a draining node disables keep-alive")
}

func TestServe_DrainsByDefaultAndThenExits(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, clientModes)
	log := &bytes.Buffer{}
	_, process := startServeProcess(env, log)
	require.NoError(t, process.Process.Signal(syscall.SIGTERM))
	require.NoError(t, process.Wait())
	require.Contains(t, log.String(), `"drain_delay":"5s"`)
}

func TestServe_MetricsListenerNeedsNoKeyAndServesNoAPI(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, clientModes)
	for _, role := range []string{"api", "matcher", "allocator"} {
		metricsAddress := pickFreeAddress(t)
		admin, _ := startServeProcess(env, t.Output(), "--roles", role, "--metrics-listen", metricsAddress)
		require.Equal(t, http.StatusOK, getStatusCode("http://"+metricsAddress+"/metrics"), role)
		require.Equal(t, http.StatusOK, getStatusCode("http://"+metricsAddress+"/healthz"), role)
		require.Equal(t, http.StatusNotFound, getStatusCode("http://"+metricsAddress+"/openapi.json"), role)
		require.Equal(t, http.StatusUnauthorized, getStatusCode(admin.URL+"/metrics"), role)
	}
}

func TestServe_PublicURLOriginIsAllowedBehindAHostRewrite(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, clientModes+"players: {origins: ['https://game.test']}")
	admin, _ := startServeProcess(env, t.Output(), "--public-url", "https://Muster.test:443/prefix/")
	for origin, expectedStatus := range map[string]int{
		"https://muster.test":       http.StatusSwitchingProtocols,
		"https://game.test":         http.StatusSwitchingProtocols,
		"https://muster.test:8443":  http.StatusForbidden,
		"https://muster.test.other": http.StatusForbidden,
		"null":                      http.StatusForbidden,
	} {
		headers := append([]string{"Origin", origin}, upgradeHeaders...)
		response := sendRawRequest(t, admin, http.MethodGet, "/ws/matchmaking", "", headers...)
		require.Equal(t, expectedStatus, response.status, origin)
	}
}

func TestServe_InvalidSettingIsNamed(t *testing.T) {
	t.Parallel()
	for flag, expectedMessage := range map[string]string{
		"--public-url=muster.test": "must be an http or https URL",
		"--drain-delay=-1s":        "--drain-delay is -1s",
		"--idle-timeout=-1s":       "--idle-timeout is -1s",
	} {
		command := exec.CommandContext(t.Context(), testenv.BuildBinary(t), "serve", "--database-url", "unused", flag)
		output, err := command.CombinedOutput()
		require.Error(t, err)
		require.Contains(t, string(output), expectedMessage)
	}
}
