package model

// Server is a registered game server.
type Server struct {
	ID     int64
	HostID int64
	State  ServerState
	// Retiring is true if the server gets no further match.
	Retiring bool
	// Match is nil unless State is ServerAllocated or ServerInUse.
	Match *Match
	// ChangedXID is the ID of the transaction that last changed the server or the roster of its match.
	ChangedXID uint64
}
