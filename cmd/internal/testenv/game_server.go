package testenv

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

// GameServer is a standalone game server without a process: the test sends its reports.
type GameServer struct {
	*api.ServerRegistration
	env *Env
}

// RegisterWarmServer registers a standalone server with the address datacenter + ".test:7777".
// It stays alive for an hour without heartbeats, however slow the test is.
func (e *Env) RegisterWarmServer(fleet, datacenter string) *api.ServerRegistration {
	e.T.Helper()
	request := api.ServerRequest{Fleet: fleet, Datacenter: datacenter, Address: datacenter + ".test:7777"}
	server, err := e.RegisterServer(e.T.Context(), request)
	require.NoError(e.T, err)

	e.SetHeartbeatAge(server.ServerID, -time.Hour)
	return server
}

// RegisterGameServer calls RegisterWarmServer for the datacenter "fra", and returns a handle that can send reports.
func (e *Env) RegisterGameServer(fleet string) *GameServer {
	e.T.Helper()
	return &GameServer{ServerRegistration: e.RegisterWarmServer(fleet, "fra"), env: e}
}

// SetHeartbeatAge moves the last heartbeat of a host, or of a standalone server, to age before now.
// A negative age keeps the host alive for that long without heartbeats.
func (e *Env) SetHeartbeatAge(hostID api.ID, age time.Duration) {
	e.T.Helper()
	e.Exec("UPDATE hosts SET seen_at = now() - $2::interval WHERE id = $1", int64(hostID), age)
}

// BackdateHeartbeat moves the server's last heartbeat to age before now.
func (g *GameServer) BackdateHeartbeat(age time.Duration) {
	g.env.T.Helper()
	g.env.SetHeartbeatAge(g.ServerID, age)
}

// Report sends report for matchID with the server's own token, and requires that it is accepted.
func (g *GameServer) Report(matchID api.ID, report api.Report) *api.ReportReply {
	g.env.T.Helper()
	report.ServerID = g.ServerID
	report.MatchID = matchID
	reply, err := g.env.NewClient(g.Token).Report(g.env.T.Context(), report)
	require.NoError(g.env.T, err)
	return reply
}
