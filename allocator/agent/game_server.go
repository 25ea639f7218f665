package agent

import (
	"sync"
	"time"

	"github.com/muster/muster/server/api"
)

// gameServer is one game server, from its registration until its process has exited.
type gameServer struct {
	api.ServerRegistration
	port             *reservedPort
	startedAt        time.Time
	bootTimeout      time.Duration
	heartbeatTimeout time.Duration

	mu      sync.Mutex // guards the following fields
	status  serverStatus
	changed chan struct{} // closed and replaced by updateStatus
}

// serverStatus combines Muster's latest view of a server with what the agent has observed.
type serverStatus struct {
	api.Server
	// version counts the updates applied from Muster. It is the cursor of the relay's heartbeats.
	version int

	readyAt       time.Time // when the server first reported ready
	lastRequestAt time.Time // when the server last called the relay
	matchedAt     time.Time // when the server got its latest match

	matchEnded    bool // the server has reported the end of its match
	gone          bool // Muster no longer has the server, or has lost its binding; never reset
	stopRequested bool // the agent is shutting down
}

// newGameServer returns a booting server with the timeouts that Muster set for host.
func newGameServer(
	registration api.ServerRegistration,
	host api.HostRegistration,
	port *reservedPort,
	startedAt time.Time,
) *gameServer {
	return &gameServer{
		ServerRegistration: registration,
		port:               port,
		startedAt:          startedAt,
		bootTimeout:        secondsToDuration(host.BootTimeoutSeconds),
		heartbeatTimeout:   secondsToDuration(host.HeartbeatTimeoutSeconds),
		status:             serverStatus{Server: api.Server{ServerID: registration.ServerID, State: api.ServerBooting}},
		changed:            make(chan struct{}),
	}
}

func (s *gameServer) getStatus() serverStatus {
	status, _ := s.watchStatus()
	return status
}

// watchStatus returns the status, and a channel that is closed when the status next changes.
func (s *gameServer) watchStatus() (serverStatus, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status, s.changed
}

// updateStatus calls update with the lock held, and wakes the callers of watchStatus.
func (s *gameServer) updateStatus(update func(*serverStatus)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.status)
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *gameServer) markGone() {
	s.updateStatus(func(status *serverStatus) { status.gone = true })
}

// applyUpdate stores Muster's view of the server, unless the server is gone.
//
// After a failover that lost commits, Muster may consider a server that hosts a match to be warm, or bind a second
// match to it. Such an update marks the server as gone instead, so that it finishes its match undisturbed.
func (s *serverStatus) applyUpdate(update api.Server) {
	hasNewMatch := update.Match != nil && !s.hasMatch(update.Match.MatchID)
	isHosting := s.Match != nil && !s.matchEnded
	if isHosting && (update.State == api.ServerWarm || hasNewMatch) {
		s.gone = true
	}
	if s.gone {
		return
	}

	if hasNewMatch {
		s.matchedAt = time.Now()
		s.matchEnded = false
	}
	s.Server = update
	s.version++
}

func (s *serverStatus) hasMatch(matchID api.ID) bool {
	return s.Match != nil && s.Match.MatchID == matchID
}

func (s *serverStatus) hasBeenReady() bool {
	return !s.readyAt.IsZero()
}

// hasBeenUsed reports whether the server has had a match, including one that was bound and ended between two polls.
func (s *serverStatus) hasBeenUsed() bool {
	return !s.matchedAt.IsZero() || s.State == api.ServerDraining
}

func secondsToDuration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}
