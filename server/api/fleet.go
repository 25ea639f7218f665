package api

import (
	"time"

	"github.com/muster/muster/db/model"
)

// ServerState is the lifecycle state of a game server.
type ServerState = model.ServerState

// The states of a game server.
const (
	ServerBooting   = model.ServerBooting
	ServerWarm      = model.ServerWarm
	ServerAllocated = model.ServerAllocated
	ServerInUse     = model.ServerInUse
	ServerDraining  = model.ServerDraining
)

// HostKind determines how Muster scales a host's servers. A host without a kind starts and stops them itself.
type HostKind = model.HostKind

// The kinds of host.
const (
	HostAgent  = model.HostAgent  // starts the servers that Muster requests, and stops retired servers
	HostAgones = model.HostAgones // stops retired servers; Agones starts them
)

// HostRequest registers a host: a machine or another process that sends one heartbeat for many servers.
type HostRequest struct {
	Fleet      string   `json:"fleet"`
	Datacenter string   `json:"datacenter"`
	Name       string   `json:"name" doc:"For example, the machine's host name."`
	Build      string   `json:"build,omitempty"`
	Slots      int      `json:"slots" doc:"The number of servers that the host can run. Agents with the same fleet, datacenter and name share their slots."`
	Kind       HostKind `json:"kind,omitempty" enum:"agent,agones" doc:"Muster tells an agent how many servers to start, and retires the surplus servers of either kind."`
	Probe      Probe    `json:"probe,omitzero" doc:"The endpoints at which players can measure their latency to the host."`
}

// HostRegistration is the response to a HostRequest.
type HostRegistration struct {
	HostID                  ID      `json:"host_id"`
	BootTimeoutSeconds      float64 `json:"boot_timeout_seconds" doc:"The time within which each of its servers must report that it is ready."`
	HeartbeatTimeoutSeconds float64 `json:"heartbeat_timeout_seconds"`
}

// ServerRequest registers a game server.
type ServerRequest struct {
	Fleet       string  `json:"fleet"`
	Datacenter  string  `json:"datacenter"`
	Address     string  `json:"address" doc:"The address that players connect to, such as host:7777."`
	Build       string  `json:"build,omitempty"`
	HostID      ID      `json:"host_id,omitzero" doc:"The host whose heartbeats cover this server. Without a host, the server sends its own."`
	Booting     bool    `json:"booting,omitzero" doc:"The server becomes warm only when it reports that it is ready."`
	Unmodified  bool    `json:"unmodified,omitzero" doc:"The server does not report player connections, and players get its password as their token."`
	BootSeconds float64 `json:"boot_seconds,omitzero" doc:"The time for which the server had been booting before it registered."`
}

// ServerRegistration is the response to a ServerRequest.
type ServerRegistration struct {
	ServerID ID     `json:"server_id"`
	Token    string `json:"token" doc:"The server's bearer token, and the HS256 key of its join tokens."`
	Password string `json:"password,omitzero" doc:"Only for an unmodified server."`
}

// ServerBatch registers many servers.
type ServerBatch struct {
	Servers Batch[ServerRequest] `json:"servers"`
}

// ServerResults has a result for each request of a batch, in order.
type ServerResults struct {
	Results []ServerResult `json:"results"`
}

// ServerResult has either a registration or an error.
type ServerResult struct {
	Status int                 `json:"status"`
	Server *ServerRegistration `json:"server,omitzero"`
	Error  *Problem            `json:"error,omitzero"`
}

// Heartbeat reports that a host or a server is alive, and polls for changes to its servers.
type Heartbeat struct {
	Cursor      string  `json:"cursor,omitempty" doc:"The cursor of the previous response. Without it, every server is returned."`
	WaitSeconds float64 `json:"wait_seconds,omitzero" doc:"How long the response may wait for a change. It is capped at a quarter of the heartbeat timeout, and at 10."`
	RollCall    bool    `json:"roll_call,omitzero" doc:"Requests the ids of all of the host's servers, because a removed server is not reported as changed."`
	Paused      bool    `json:"paused,omitzero" doc:"The host is temporarily unable to start servers."`
	Error       string  `json:"error,omitempty" doc:"The host's current error, which the fleet status shows."`
}

// LongestPoll is the maximum time for which the response to a heartbeat waits.
const LongestPoll = 10 * time.Second

// Wait returns WaitSeconds as a duration from 0 to LongestPoll.
func (h Heartbeat) Wait() time.Duration {
	seconds := min(h.WaitSeconds, LongestPoll.Seconds())
	seconds = max(seconds, 0)
	return time.Duration(seconds * float64(time.Second))
}

// HeartbeatReply lists the servers that changed since the cursor.
type HeartbeatReply struct {
	Cursor     string   `json:"cursor"`
	Servers    []Server `json:"servers"`
	Start      int      `json:"start,omitzero" doc:"The number of servers that an agent should register and start now."`
	Registered []ID     `json:"registered,omitempty" doc:"The ids of all of the host's servers, if roll_call was set."`
}

// Server is the current state of a game server.
type Server struct {
	ServerID ID          `json:"server_id"`
	State    ServerState `json:"state" enum:"BOOTING,WARM,ALLOCATED,IN_USE,DRAINING"`
	Retiring bool        `json:"retiring,omitzero" doc:"The server will not be allocated another match."`
	Match    *Match      `json:"match,omitzero" doc:"The server's match, with the players who may join."`
}

// Report is a game server's update about itself and its match. Its fields are applied in order.
type Report struct {
	ServerID     ID       `json:"server_id,omitzero" doc:"Only in a batch."`
	MatchID      ID       `json:"match_id,omitzero" doc:"Required unless the report has only ready."`
	Connected    []string `json:"connected,omitempty"`
	Disconnected []string `json:"disconnected,omitempty" doc:"Players who keep their seats for the mode's rejoin_grace."`
	Left         []string `json:"left,omitempty" doc:"Players who lose their seats immediately."`
	Backfill     *bool    `json:"backfill,omitzero" doc:"Stops or resumes the replacement of players who leave."`
	Ended        *Result  `json:"ended,omitzero" doc:"Ends the match. {} ends it without a result."`
	Ready        bool     `json:"ready,omitzero" doc:"The server has no match, and can be allocated one."`
}

// ReportReply is the response to a Report.
type ReportReply struct {
	Unseated []string `json:"unseated,omitempty" doc:"Players reported as connected who have no seat. Disconnect them."`
}

// ReportBatch carries the reports of many servers.
type ReportBatch struct {
	Reports Batch[Report] `json:"reports"`
}

// ReportResults has a result for each report of a batch, in order.
type ReportResults struct {
	Results []ReportResult `json:"results"`
}

// ReportResult has either a reply or an error.
type ReportResult struct {
	Status int          `json:"status"`
	Reply  *ReportReply `json:"reply,omitzero"`
	Error  *Problem     `json:"error,omitzero"`
}
