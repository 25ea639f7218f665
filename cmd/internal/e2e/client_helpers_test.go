package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const (
	clientModes = `
fleets: {arena: {}}
modes:
  duel: {teams: {count: 2, size: 1}, fleet: arena, ready_check: 5m}
  peer: {teams: {count: 2, size: 1}}
  duos: {teams: {count: 2, size: 2}, fleet: arena, ready_check: 5m}
  peer_duos: {teams: {count: 2, size: 2}}
`
	clientConfig = clientModes + "players: {guests: true, limits: {burst: 100000, sockets_per_player: 100}}\n"
)

// newPlayerClient returns a client with a newly minted token for playerID.
func newPlayerClient(env *testenv.Env, playerID string) *client.Client {
	env.T.Helper()
	token, err := env.MintToken(env.T.Context(), api.TokenRequest{PlayerID: playerID})
	require.NoError(env.T, err)
	return env.NewClient(token.Token)
}

func openSession(env *testenv.Env, caller *client.Client) *testenv.Watcher {
	env.T.Helper()
	socket, err := caller.Connect(env.T.Context())
	require.NoError(env.T, err)
	return env.WatchSocket(socket)
}

func enqueueTicket(t *testing.T, caller *client.Client, request api.TicketRequest) *api.Ticket {
	t.Helper()
	ticket, err := caller.Queue(t.Context(), request)
	require.NoError(t, err)
	return ticket
}

// discardResult returns only the error of a call that also returns a value.
func discardResult[T any](_ T, err error) error {
	return err
}
