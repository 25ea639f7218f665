package api

import "time"

// FleetStatus is the current state of the game servers, the hosts and the drains.
type FleetStatus struct {
	Groups []FleetGroup `json:"groups"`
	Hosts  []Host       `json:"hosts"`
	Drains []Place      `json:"drains"`
}

// FleetGroup counts the servers of one fleet and build in one datacenter.
type FleetGroup struct {
	Fleet            string  `json:"fleet"`
	Datacenter       string  `json:"datacenter"`
	Build            string  `json:"build"`
	Target           int     `json:"target" doc:"The number of servers that should be warm or booting."`
	Booting          int     `json:"booting"`
	Warm             int     `json:"warm"`
	Allocated        int     `json:"allocated"`
	InUse            int     `json:"in_use"`
	Draining         int     `json:"draining"`
	Unavailable      int     `json:"unavailable" doc:"Idle servers of silent or quarantined hosts. They are not counted as warm or booting."`
	WaitingMatches   int     `json:"waiting_matches"`
	MatchesPerSecond float64 `json:"matches_per_second"`
	BootSeconds      float64 `json:"boot_seconds" doc:"The mean measured boot time, or 0 if none has been measured."`
}

// Host is a machine's agent, or another process that sends one heartbeat for many servers.
type Host struct {
	HostID     ID          `json:"host_id"`
	Name       string      `json:"name"`
	Fleet      string      `json:"fleet"`
	Datacenter string      `json:"datacenter"`
	Build      string      `json:"build"`
	Slots      int         `json:"slots"`
	Servers    int         `json:"servers"`
	Retiring   bool        `json:"retiring,omitzero" doc:"The host is shutting down."`
	Drained    bool        `json:"drained,omitzero" doc:"An operator has drained the host or its datacenter."`
	Error      string      `json:"error,omitempty" doc:"Why the host's servers fail to start, or that the host is quarantined."`
	SeenAt     time.Time   `json:"seen_at"`
	Silent     bool        `json:"silent,omitzero" doc:"The host has missed its heartbeats, and is allocated no matches."`
	Quarantine *Quarantine `json:"quarantine,omitzero" doc:"Set while the host gets only trial matches."`
}

// Quarantine describes a host to which no player has connected in several consecutive matches.
type Quarantine struct {
	FailedMatches int       `json:"failed_matches"`
	RetryAt       time.Time `json:"retry_at" doc:"When the host gets a trial match. A connected player ends the quarantine."`
}

// Place is the target of a drain: a datacenter, a host, or a host within a datacenter.
type Place struct {
	Datacenter string `json:"datacenter,omitempty"`
	Host       string `json:"host,omitempty" doc:"A host's name."`
}

// DrainRequest drains either one server or a Place. A Place stays drained until a request with Undo.
type DrainRequest struct {
	ServerID ID `json:"server_id,omitzero"`
	Place
	Undo bool `json:"undo,omitzero" doc:"Ends the drain, so that the datacenter or host can have new servers again."`
}

// Drained counts the servers that are still running after a drain.
type Drained struct {
	Servers int `json:"servers" doc:"The number of retired servers that are still registered."`
	Playing int `json:"playing" doc:"The number of those servers that still host a match."`
}

// A UDP probe starts with ProbeQuestion. The response is no longer than the probe, and starts with ProbeAnswer instead.
const (
	ProbeQuestion = "muster?"
	ProbeAnswer   = "muster!"
)

// Probe has the endpoints at which a client can measure its latency to a host.
type Probe struct {
	UDP  string `json:"udp,omitempty" doc:"host:port. A datagram that starts with muster? comes back starting with muster!"`
	HTTP string `json:"http,omitempty" doc:"A URL that answers GET from any origin with 204."`
}

// Datacenters lists the configured datacenters.
type Datacenters struct {
	Datacenters []Datacenter `json:"datacenters"`
}

// Datacenter is a location of game servers.
type Datacenter struct {
	Name   string  `json:"name"`
	Region string  `json:"region"`
	Probes []Probe `json:"probes" doc:"The probes of a few of its hosts. Empty while it has no agent."`
}
