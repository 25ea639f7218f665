package model

import "time"

// HostKind determines how Muster scales a host's servers. A host with an empty kind starts and stops them itself.
type HostKind string

// The kinds of host.
const (
	HostAgent  HostKind = "agent"  // starts the servers that Muster requests, and stops the retired ones
	HostAgones HostKind = "agones" // stops the retired servers; Agones starts new ones
)

// QuarantineThreshold is the number of consecutive matches with no connected player that quarantines a host.
const QuarantineThreshold = 3

// The delay before a quarantined host gets a trial match. It doubles with each failed trial.
const (
	minTrialDelay = 30 * time.Second
	maxTrialDelay = 4 * time.Minute
)

// Host is a process that sends one heartbeat for all of its game servers. A server that registers without a host is
// standalone: it gets a Host that has the server's ID and no slots.
type Host struct {
	ID         int64
	Fleet      string
	Datacenter string
	Name       string
	Build      string
	Kind       HostKind
	// Slots is the maximum number of servers that the host can run.
	Slots int32
	// ProbeUDP and ProbeHTTP are the endpoints at which players measure their ping to the host. Either may be "".
	ProbeUDP  string
	ProbeHTTP string

	// HeartbeatTimeout is the time without a heartbeat after which the host and its servers are removed.
	HeartbeatTimeout time.Duration
	// SeenAt is the time of the last recorded heartbeat.
	SeenAt time.Time
	// DisconnectedAt is when the host last closed a long poll before the response.
	DisconnectedAt time.Time

	// PendingStarts is the number of servers that an agent was asked to start and has not registered yet.
	PendingStarts int32
	// PendingStartsXID is the ID of the transaction that last changed PendingStarts.
	PendingStartsXID uint64

	// Retiring is true if the host is shutting down.
	Retiring bool
	// Paused is true if the host has reported that it cannot start servers.
	Paused bool
	// Error is the failure that the host last reported, or "".
	Error string
	// HealthKey identifies the host across registrations, so that a restart does not reset its failure count.
	HealthKey int64
}

// IsStandalone reports whether the host only represents one self-registered server.
func (h *Host) IsStandalone() bool {
	return h.Slots == 0
}

// IsDisconnected reports whether no heartbeat was recorded since the host last closed a long poll.
func (h *Host) IsDisconnected() bool {
	return !h.DisconnectedAt.Before(h.SeenAt)
}

// HostStatus is a host with its health.
type HostStatus struct {
	Host Host
	// Silent is true if the host's next heartbeat is overdue. Its servers get no matches.
	Silent bool
	// FailureCount is the number of consecutive matches on the host to which no player connected.
	FailureCount int32
}

// IsQuarantined reports whether the host gets only trial matches.
func (s *HostStatus) IsQuarantined() bool {
	return s.FailureCount >= QuarantineThreshold
}

// HostFailure describes a host whose FailureCount is not zero.
type HostFailure struct {
	HostStatus
	// TrialCount is the number of trial matches that failed during the quarantine.
	TrialCount int32
	// FailedAt is the time of the last failure.
	FailedAt time.Time
}

// GetRetryTime returns the database time from which the quarantined host gets a trial match.
func (f *HostFailure) GetRetryTime() time.Time {
	delay := minTrialDelay
	for range f.TrialCount {
		delay = min(2*delay, maxTrialDelay)
	}
	return f.FailedAt.Add(delay)
}
