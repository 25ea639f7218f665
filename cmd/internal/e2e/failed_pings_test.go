package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestQueue_OnlyFailedPingsEqualsNoPings(t *testing.T) {
	t.Parallel()
	const configuration = "regions: {eu: {datacenters: [fra, lon]}}" + clientConfig
	noPings := api.TicketRequest{GameMode: "duos"}
	failedPings := api.TicketRequest{GameMode: "duos", Latency: []api.Latency{{Datacenter: "fra", Ms: -1}}}

	t.Run("no server is registered", func(t *testing.T) {
		t.Parallel()
		env := testenv.New(t, configuration)
		enqueueTicket(t, newPlayerClient(env, "a"), noPings)
		enqueueTicket(t, newPlayerClient(env, "b"), failedPings)
		actual := readStoredDetails(env, "b")
		actual.Players[0].ID = "a"
		require.Equal(t, readStoredDetails(env, "a"), actual)
	})
	t.Run("servers are in two datacenters", func(t *testing.T) {
		t.Parallel()
		env := testenv.New(t, configuration)
		env.RegisterWarmServer("arena", "fra")
		env.RegisterWarmServer("arena", "lon")
		player := newPlayerClient(env, "a")
		_, err := player.Queue(t.Context(), noPings)
		expected := env.RequireErrorCode(err, api.CodeInvalid)
		_, err = player.Queue(t.Context(), failedPings)
		actual := env.RequireErrorCode(err, api.CodeInvalid)
		require.Equal(t, "latency", actual.Field)
		require.Equal(t, expected.Detail, actual.Detail)
	})
}
