package model

import "time"

// ServerBinding describes the game server that is allocated to a match.
type ServerBinding struct {
	ServerID   int64
	Address    string
	Datacenter string
	// Unmodified is true if the server has no Muster integration.
	Unmodified bool
}

// BindServer makes an ALLOCATING match READY. On an unmodified server, which reports neither connections nor leavers,
// the match starts at once and is never backfilled.
func (m *Match) BindServer(now time.Time, server ServerBinding) {
	m.ServerID = server.ServerID
	m.ServerAddress = server.Address
	m.Datacenter = server.Datacenter
	m.Unmodified = server.Unmodified
	m.Backfill = m.Backfill && !server.Unmodified
	m.setState(now, MatchReady, m.Settings.ConnectTimeout+m.Settings.ReplaceTimeout)

	if m.Unmodified {
		for _, seat := range m.Seats {
			m.reserveSeat(now, seat)
		}
	}
	m.SetInitialConnectDeadlines()
	m.advanceState(now)
}

// SetInitialConnectDeadlines sets the deadline of each seat that was RESERVED before the match became READY. It does
// not mark the seats as changed: the deadline is derived from StateSince whenever the match is loaded, so that a
// binding writes no seat rows.
func (m *Match) SetInitialConnectDeadlines() {
	if m.State != MatchReady {
		return
	}
	for _, seat := range m.Seats {
		if seat.State == SeatReserved && seat.Deadline.IsZero() {
			seat.StateSince = m.StateSince
			seat.Deadline = m.StateSince.Add(m.Settings.ConnectTimeout)
		}
	}
}

// AbortAllocation dissolves an ALLOCATING match as its server_timeout would. It does nothing in any other state.
func (m *Match) AbortAllocation(now time.Time) {
	if m.State == MatchAllocating {
		m.markDissolved(now, ReasonNoServer)
	}
}

// HandleServerLoss dissolves a READY match and ends one that is IN_PROGRESS. It does nothing in any other state.
func (m *Match) HandleServerLoss(now time.Time) {
	switch m.State {
	case MatchReady:
		m.markDissolved(now, ReasonServerLost)
	case MatchInProgress:
		m.markEnded(now, ReasonServerLost)
	default:
	}
}
