package model

import (
	"slices"
	"time"
)

// replyRetryTimeout is the time that a client has to repeat a reply that failed. Retry-After is 1 s.
const replyRetryTimeout = 3 * time.Second

// DeadlineConditions are the facts outside a match that decide who is at fault for its missed deadlines.
type DeadlineConditions struct {
	// Outages must include the stalls of the match, its tickets and its server.
	Outages *Outages
	// IsHostSilent is true if the host of the match's server has stopped sending heartbeats.
	IsHostSilent bool
	// ExhaustedTicketIDs are the tickets that are cancelled, not requeued, if no player connected to the match.
	ExhaustedTicketIDs []int64
}

// connectStatus is the result of checking whether players can reach the server of a READY match.
type connectStatus int

const (
	// connectUndecided means that a player has connected, or that no connect deadline is enforceable yet.
	connectUndecided connectStatus = iota
	// connectHostSilent means that a connect deadline has passed while the host is silent.
	connectHostSilent
	// connectFailed means that every player has missed the connect deadline.
	connectFailed
	// connectFailedAfterOutage is connectFailed for a match that overlapped an outage or a stall.
	connectFailedAfterOutage
)

// HasConnectFailure reports whether ExpireDeadlines will dissolve the match because no player connected, with no
// outage to explain it. Such a match counts against its host and its tickets.
func (m *Match) HasConnectFailure(conditions DeadlineConditions) bool {
	return m.getConnectStatus(conditions) == connectFailed
}

// ExpireDeadlines vacates the seats whose deadlines are enforceable, and advances the match. It reports whether it
// dissolved the match because no player connected, which leaves the server unused.
//
// A player gets a strike only if the missed deadline is certainly the player's fault: Muster served the seat for the
// whole timeout and, for a connect or rejoin deadline, the host is alive and another player is connected.
func (m *Match) ExpireDeadlines(now time.Time, conditions DeadlineConditions) bool {
	status := m.getConnectStatus(conditions)
	switch status {
	case connectHostSilent:
		m.markDissolved(now, ReasonServerLost)
	case connectFailed, connectFailedAfterOutage:
		m.dissolveUnreached(now, conditions.ExhaustedTicketIDs)
	case connectUndecided:
		m.expireConnectDeadlines(now, conditions)
		m.expireReadyCheck(now, conditions.Outages)
	}

	m.advanceState(now)
	return status == connectFailed || status == connectFailedAfterOutage
}

func (m *Match) getConnectStatus(conditions DeadlineConditions) connectStatus {
	if m.State != MatchReady {
		return connectUndecided
	}
	outages := conditions.Outages
	overdueSeats := m.listOverdueSeats(outages, SeatReserved)
	if len(overdueSeats) == 0 {
		return connectUndecided
	}

	hadOutage := false
	for _, seat := range overdueSeats {
		if !m.wasInterrupted(outages, seat) {
			continue
		}
		hadOutage = true
		extendedDeadline := m.getServedSince(outages, seat).Add(m.Settings.ConnectTimeout)
		if !outages.IsEnforceable(extendedDeadline) {
			return connectUndecided // expireConnectDeadlines extends the seat's deadline
		}
	}

	switch {
	case conditions.IsHostSilent:
		return connectHostSilent
	case len(overdueSeats) < m.Capacity():
		return connectUndecided
	case hadOutage:
		return connectFailedAfterOutage
	default:
		return connectFailed
	}
}

// dissolveUnreached dissolves a match to which no player connected. The host may be at fault, so no player gets a
// strike, and only the seats of exhaustedTicketIDs are vacated as NO_SHOW.
func (m *Match) dissolveUnreached(now time.Time, exhaustedTicketIDs []int64) {
	for _, seat := range slices.Clone(m.Seats) {
		if slices.Contains(exhaustedTicketIDs, seat.TicketID) {
			m.vacateSeat(now, seat, SeatNoShow)
		}
	}
	m.markDissolved(now, ReasonNoShow)
}

// expireConnectDeadlines vacates the seats of players who did not connect or did not rejoin in time.
func (m *Match) expireConnectDeadlines(now time.Time, conditions DeadlineConditions) {
	outages := conditions.Outages
	isServerWorking := m.CountSeats(SeatConnected) > 0 && !conditions.IsHostSilent
	for _, seat := range m.listOverdueSeats(outages, SeatReserved, SeatDisconnected) {
		timeout := m.Settings.ConnectTimeout
		vacatedState := SeatNoShow
		if seat.State == SeatDisconnected {
			timeout = m.Settings.RejoinGrace
			vacatedState = SeatLeft
		}

		wasInterrupted := m.wasInterrupted(outages, seat)
		extendedDeadline := m.getServedSince(outages, seat).Add(timeout)
		if wasInterrupted && !outages.IsEnforceable(extendedDeadline) {
			// The player may have connected while the server could not report it.
			seat.setDeadline(extendedDeadline)
			continue
		}

		seat.HasStrike = isServerWorking && !wasInterrupted
		m.vacateSeat(now, seat, vacatedState)
	}
}

// expireReadyCheck fails the ready check if a player has not replied in time.
func (m *Match) expireReadyCheck(now time.Time, outages *Outages) {
	stalledUntil := outages.StalledUntil[m.ID]
	retryDeadline := stalledUntil.Add(replyRetryTimeout)

	var reason Reason
	for _, seat := range m.listOverdueSeats(outages, SeatOffered) {
		switch {
		case stalledUntil.After(seat.StateSince) && !outages.IsEnforceable(retryDeadline):
			// The reply may be waiting for a lock, or its client may be about to repeat it.
			seat.setDeadline(retryDeadline)
			if m.State == MatchForming {
				m.Deadline = retryDeadline
			}
		case m.wasInterrupted(outages, seat):
			reason = ReasonInterrupted
			m.vacateSeat(now, seat, SeatReleased)
		default:
			reason = ReasonNoAnswer
			seat.HasStrike = true
			m.vacateSeat(now, seat, SeatNoAnswer)
		}
	}
	if reason != "" {
		m.failReadyCheck(now, reason)
	}
}

// listOverdueSeats returns the held seats that are in any of states and whose deadline is enforceable.
func (m *Match) listOverdueSeats(outages *Outages, states ...SeatState) []*Seat {
	var seats []*Seat
	for _, seat := range m.Seats {
		if slices.Contains(states, seat.State) && !seat.Deadline.IsZero() && outages.IsEnforceable(seat.Deadline) {
			seats = append(seats, seat)
		}
	}
	return seats
}

// wasInterrupted reports whether Muster was down, or stalled for seat, at any time since seat entered its state.
func (m *Match) wasInterrupted(outages *Outages, seat *Seat) bool {
	return m.getServedSince(outages, seat).After(seat.StateSince)
}

func (m *Match) getServedSince(outages *Outages, seat *Seat) time.Time {
	return outages.GetServedSince(m.ID, m.ServerID, seat.TicketID)
}
