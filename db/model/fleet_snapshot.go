package model

import "time"

// FleetSnapshot is the state of all hosts and servers in one database snapshot.
type FleetSnapshot struct {
	// Hosts is ordered by ID, and omits the hosts of standalone servers.
	Hosts []HostStatus
	// Failures includes the hosts of standalone servers.
	Failures []HostFailure
	Servers  []ServerCount
	Targets  []WarmTarget
	Drains   Drains
	// ReadAt is the database time of the snapshot.
	ReadAt time.Time
}

// ServerCount is the number of servers that agree in every field from Fleet to Unavailable.
type ServerCount struct {
	Fleet      string
	Datacenter string
	Build      string
	// HostID is 0 for standalone servers, which are counted together.
	HostID   int64
	State    ServerState
	Retiring bool
	// Unavailable is true if the host is silent or quarantined.
	Unavailable bool

	Count int32
	// BootSampleCount is the number of servers whose boot time was measured, and TotalBootTime is the sum of those times.
	BootSampleCount int32
	TotalBootTime   time.Duration
}

// IsUnavailableIdle reports whether the servers are warm or booting, on a host that is silent or quarantined.
func (c *ServerCount) IsUnavailableIdle() bool {
	return c.Unavailable && (c.State == ServerWarm || c.State == ServerBooting)
}

// WarmTarget is the allocator's last decision for one fleet, datacenter and build, with the demand that led to it.
type WarmTarget struct {
	Fleet      string
	Datacenter string
	Build      string
	// Target is the number of servers that should be warm or booting.
	Target           int32
	WaitingMatches   int32
	MatchesPerSecond float64
	// BootTime is the mean measured boot time, or 0 if there is no measurement.
	BootTime time.Duration
}
