package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

func TestScaler_OneWaitingMatchStartsOneExtraServer(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 2"))
	player, _, _ := matchDuel(env, "p", "")
	env.WaitUntil("the target includes the match before any host exists", func() bool {
		return getFleetGroup(env, "").Target == 3
	})
	host := newFakeAgent(env, "rack", "", 50)
	readyReports := host.bootServers(3)
	waitForScalerPasses(env, 4)
	require.Zero(t, host.getPendingStarts(), "pending starts while the servers boot")
	_, err := env.RegisterServer(t.Context(), host.request)
	env.RequireErrorCode(err, api.CodeWrongState)

	host.reportReady(readyReports)
	player.Expect(api.MessageServer)
	waitForScalerPasses(env, 2)
	require.Zero(t, host.getPendingStarts(), "pending starts after the match is bound")
	group := getFleetGroup(env, "")
	require.Equal(t, []int{2, 2, 1}, []int{group.Target, group.Warm, group.Allocated})
	require.Positive(t, group.BootSeconds)
}

func TestScaler_RetiresOnlyAgentServersAfterDelay(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 3, scale_down_delay: 1h"))
	host := newFakeAgent(env, "rack", "", 50)
	host.reportReady(host.bootServers(3))
	for _, minWarm := range []string{"0", "3", "0"} {
		env.ApplyConfig(formatArenaConfig("scale_down_delay: 1h, min_warm: " + minWarm))
		waitForScalerPasses(env, 2)
		require.Equal(t, 3, getFleetGroup(env, "").Warm)
		require.Zero(t, host.getPendingStarts())
	}
	standalone := env.RegisterWarmServer("arena", "fra")
	env.ApplyConfig(formatArenaConfig("scale_down_delay: 0s, min_warm: 0"))
	env.WaitUntil("the agent's servers are retired", func() bool { return getFleetGroup(env, "").Draining == 3 })
	waitForScalerPasses(env, 2)
	warmServerID := testenv.QueryValue[int64](env, "SELECT id FROM servers WHERE state = 'WARM'")
	require.EqualValues(t, standalone.ServerID, warmServerID)
}

func TestScaler_ReplacesLostHostWithinMaxServers(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 2, max_servers: 2"))
	env.DisableOutageDetection()
	first := newFakeAgent(env, "first", "", 50)
	first.reportReady(first.bootServers(2))
	second := newFakeAgent(env, "second", "", 50)
	player, _, _ := matchDuel(env, "p", "")
	require.Equal(t, "first:7777", player.Expect(api.MessageServer).Address)
	waitForScalerPasses(env, 2)
	require.Zero(t, first.getPendingStarts()+second.getPendingStarts())

	env.Exec("UPDATE hosts SET seen_at = now() - interval '1 hour' WHERE name = 'first'")
	player.Expect(api.MessageDissolved)
	player.Expect(api.MessageMatched)
	second.reportReady(second.bootServers(2))
	require.Equal(t, "second:7777", player.Expect(api.MessageServer).Address)
}

func TestScaler_RetiresIdleBuildForWaitingMatch(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 2"))
	oldBuild := newFakeAgent(env, "rack", "1", 2)
	oldBuild.reportReady(oldBuild.bootServers(2))
	newBuild := newFakeAgent(env, "rack", "2", 2)
	waitForScalerPasses(env, 2)
	require.Zero(t, newBuild.getPendingStarts(), "both builds share the machine's slots")

	player, _, _ := matchDuel(env, "p", "2")
	env.WaitUntil("a server is retired", func() bool { return getFleetGroup(env, "1").Draining > 0 })
	waitForScalerPasses(env, 2)
	drainingServerID := testenv.QueryValue[int64](env, "SELECT id FROM servers WHERE state = 'DRAINING'")
	require.NoError(t, env.RemoveServer(t.Context(), api.ID(drainingServerID)))
	newBuild.reportReady(newBuild.bootServers(1))
	player.Expect(api.MessageServer)
	require.Equal(t, 1, getFleetGroup(env, "1").Warm)
}

func TestAgones_AutoscalerWebhookReturnsTarget(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatArenaConfig("min_warm: 2, max_servers: 10"))
	sendReview := func(key, allocated string) (int, string) {
		review := `{"request": {"uid": "u1", "name": "f", "labels": {"a": "b"}, "status": {"replicas": 9, "allocatedReplicas": ` + allocated + `}}, "response": null}`
		response := sendRawRequest(
			t,
			env.NewClient(""),
			http.MethodPost,
			"/api/fleet/agones/arena/fra?key="+key,
			review,
		)
		return response.status, string(response.body)
	}
	matchDuel(env, "p", "")
	env.WaitUntil("the target includes the match", func() bool { return getFleetGroup(env, "").Target == 3 })
	autoscalerKey := env.CreateKey(auth.Autoscaler)
	for allocated, replicas := range map[string]string{"4": "7", "9": "10"} {
		status, body := sendReview(autoscalerKey, allocated)
		require.Equal(t, http.StatusOK, status)
		require.JSONEq(t, `{"response": {"uid": "u1", "scale": true, "replicas": `+replicas+`}}`, body)
	}
	expectedStatuses := map[string]int{
		"":                         http.StatusUnauthorized,
		env.Token:                  http.StatusForbidden,
		env.CreateKey(auth.Viewer): http.StatusForbidden,
		autoscalerKey:              http.StatusBadRequest,
	}
	for key, expectedStatus := range expectedStatuses {
		status, _ := sendReview(key, `"many"`)
		require.Equal(t, expectedStatus, status)
	}
}
