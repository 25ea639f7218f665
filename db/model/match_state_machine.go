package model

// The states of a match:
//
//	         all accepted              server bound          all connected, or min_connected
//	FORMING --------------> ALLOCATING ------------> READY ---------------------------------> IN_PROGRESS
//	   |                        |                     | |                                          |
//	   | decline, ban,          | decline, ban,       | | result             result, max_duration, |
//	   | ready_check            | server_timeout      | |              server lost, everybody left |
//	   |                        v                     | |                                          v
//	   +------------------> DISSOLVED <---------------+ +--------------------------------------> ENDED
//	                                  too few connected,
//	                                  server lost
//
// A match with no fleet goes from FORMING directly to ENDED when all have accepted, or to IN_PROGRESS if its mode has
// hold_until_result.
//
// The states of a seat. The upper row is held, and the lower row is vacated:
//
//	         accept               connect               disconnect
//	OFFERED --------> RESERVED ------------> CONNECTED <==========> DISCONNECTED
//	 |     \             |                       |       connect         |
//	 |      \ decline,   | connect_timeout       | leave                 | leave, rejoin_grace
//	 |       \ ban       v                       v                       |
//	 |   DECLINED     NO_SHOW                  LEFT <--------------------+
//	 | ready_check
//	 v
//	NO_ANSWER
//
// A seat starts as RESERVED if there is no ready check. A RESERVED seat is also DECLINED by a decline or a ban before
// the match has a server, and LEFT by a leave or a ban after that. When a match dissolves, every held seat is RELEASED.
// When it ends, every held seat is PLAYED, except that replacements who have not arrived are RELEASED.
//
// Invariants:
//
//  1. A method that changes a seat calls advanceState, so the match is in the furthest state that its seats and the
//     time allow. One call may pass through several states.
//  2. A match in a terminal state holds no seat.
//  3. Revision increases with each change of State, of the roster, or of Backfill.
//  4. The methods only change the Match. The store derives what to write from Stored, Vacated and the seats' flags.

import (
	"slices"
	"time"
)

// advanceState applies every transition that the seats and now allow, and then updates Open.
func (m *Match) advanceState(now time.Time) {
	for {
		previousState := m.State
		switch m.State {
		case MatchForming:
			m.advanceForming(now)
		case MatchAllocating:
			m.advanceAllocating(now)
		case MatchReady:
			m.advanceReady(now)
		case MatchInProgress:
			m.advanceInProgress(now)
		case MatchEnded, MatchDissolved:
		}
		if m.State == previousState {
			break
		}
	}

	isBackfilling := m.State == MatchInProgress && m.Backfill
	m.Open = len(m.Seats) < m.Capacity() && (m.canReplaceNoShows(now) || isBackfilling)
}

func (m *Match) advanceForming(now time.Time) {
	switch {
	case m.CountSeats(SeatOffered) > 0:
		// The ready check continues.
	case m.Fleet != "":
		m.setState(now, MatchAllocating, m.Settings.ServerTimeout)
	case m.Settings.HoldUntilResult:
		m.markStarted(now)
	default:
		m.markEnded(now, ReasonFinished)
	}
}

func (m *Match) advanceAllocating(now time.Time) {
	if hasPassed(m.Deadline, now) {
		m.markDissolved(now, ReasonNoServer)
	}
}

func (m *Match) advanceReady(now time.Time) {
	connectedCount := m.CountSeats(SeatConnected)
	switch {
	case connectedCount == m.Capacity():
		m.markStarted(now)
	case connectedCount < len(m.Seats):
		// Each player who is not connected has a seat deadline, and the match waits for the last of them.
		if hasPassed(m.Deadline, now) {
			lastSeat := slices.MaxFunc(m.Seats, func(a, b *Seat) int { return a.Deadline.Compare(b.Deadline) })
			m.Deadline = lastSeat.Deadline
		}
	case connectedCount > 0 && m.canReplaceNoShows(now):
		// The matcher may still fill the empty seats.
	case m.Settings.MinConnected > 0 && connectedCount >= m.Settings.MinConnected:
		m.markStarted(now)
	default:
		m.markDissolved(now, ReasonNoShow)
	}
}

func (m *Match) advanceInProgress(now time.Time) {
	switch {
	case hasPassed(m.Deadline, now):
		m.markEnded(now, ReasonMaxDuration)
	case len(m.Seats) == m.CountSeats(SeatOffered):
		m.markEnded(now, ReasonEverybodyLeft)
	}
}

// canReplaceNoShows reports whether the match is READY and may still take players from the queue.
func (m *Match) canReplaceNoShows(now time.Time) bool {
	return m.State == MatchReady && !m.Private && !hasPassed(m.getReplaceDeadline(), now)
}

// getReplaceDeadline returns the time at which a READY match stops taking replacements.
func (m *Match) getReplaceDeadline() time.Time {
	return m.StateSince.Add(m.Settings.ConnectTimeout + m.Settings.ReplaceTimeout)
}

// isBeforeAllocation reports whether the match is FORMING or ALLOCATING.
func (m *Match) isBeforeAllocation() bool {
	return m.State == MatchForming || m.State == MatchAllocating
}

// failReadyCheck is called after a seat is vacated by a decline or a ready check timeout. A match that has no server
// yet dissolves with reason. A later one releases the rest of that seat's party, except members who are connected.
func (m *Match) failReadyCheck(now time.Time, reason Reason) {
	if m.isBeforeAllocation() {
		m.markDissolved(now, reason)
		return
	}

	for _, seat := range slices.Clone(m.Seats) {
		if hasTicket(m.Vacated, seat.TicketID) && seat.State != SeatConnected {
			m.vacateSeat(now, seat, SeatReleased)
		}
	}
}

func (m *Match) markStarted(now time.Time) {
	m.setState(now, MatchInProgress, m.Settings.MaxDuration)
}

// markDissolved aborts a match that has not started. The players who still hold seats are not at fault.
func (m *Match) markDissolved(now time.Time, reason Reason) {
	m.AcceptedCount = len(m.Seats) - m.CountSeats(SeatOffered)
	for _, seat := range slices.Clone(m.Seats) {
		m.vacateSeat(now, seat, SeatReleased)
	}
	m.Reason = reason
	m.setState(now, MatchDissolved, 0)
}

// markEnded ends a match that was played. Players who had not arrived are RELEASED, which requeues them.
func (m *Match) markEnded(now time.Time, reason Reason) {
	for _, seat := range slices.Clone(m.Seats) {
		if m.isWaitingFor(seat) {
			m.vacateSeat(now, seat, SeatReleased)
		} else {
			m.vacateSeat(now, seat, SeatPlayed)
		}
	}
	m.Reason = reason
	m.setState(now, MatchEnded, 0)
}

// isWaitingFor reports whether the player of seat has not accepted, or is a replacement who has not connected.
func (m *Match) isWaitingFor(seat *Seat) bool {
	return seat.State == SeatOffered || (seat.State == SeatReserved && m.isReplacement(seat))
}

func (m *Match) setState(now time.Time, state MatchState, timeout time.Duration) {
	m.State = state
	m.StateSince = now
	m.Deadline = now.Add(timeout)
	m.Revision++
}

// reserveSeat records that the player of seat has accepted. ConnectTimeout starts only once the match has a server.
func (m *Match) reserveSeat(now time.Time, seat *Seat) {
	if m.ServerID == 0 {
		seat.setState(now, SeatReserved, time.Time{})
		return
	}

	if m.Unmodified {
		// The server reports no connections, so the player is assumed to connect.
		seat.setState(now, SeatConnected, time.Time{})
	} else {
		seat.setState(now, SeatReserved, now.Add(m.Settings.ConnectTimeout))
	}
	m.Revision++
}

// vacateSeat moves seat from Seats to Vacated, in the terminal state given. ListTicketOutcomes decides what happens
// to its ticket.
func (m *Match) vacateSeat(now time.Time, seat *Seat, state SeatState) {
	seat.setState(now, state, time.Time{})
	m.Seats = slices.DeleteFunc(m.Seats, func(held *Seat) bool { return held == seat })
	m.Vacated = append(m.Vacated, seat)
	m.Revision++
}

// hasTicket reports whether any of seats belongs to ticketID.
func hasTicket(seats []*Seat, ticketID int64) bool {
	return slices.ContainsFunc(seats, func(seat *Seat) bool { return seat.TicketID == ticketID })
}

func hasPassed(deadline, now time.Time) bool {
	return !deadline.After(now)
}
