package model

import "time"

// Reply is a player's answer to a ready check.
type Reply struct {
	MatchID  int64
	PlayerID string
	Accept   bool
}

// NewMatchOverError returns the error for a request about a match that is not live. The match may never have
// existed; only a read of history could tell.
func NewMatchOverError(matchID int64) error {
	return NewError(CodeMatchOver, "match %d is over", matchID)
}

// ApplyReply accepts or declines the seat of reply.PlayerID. If it returns an error, the match is unchanged.
func (m *Match) ApplyReply(now time.Time, reply Reply) error {
	if m.State.IsTerminal() {
		return NewMatchOverError(m.ID)
	}
	seat := m.FindSeat(reply.PlayerID)
	if seat == nil {
		return NewError(CodeNotFound, "player %.128q has no seat in match %d", reply.PlayerID, m.ID)
	}

	if reply.Accept {
		return m.acceptSeat(now, seat)
	}
	return m.declineSeat(now, seat)
}

func (m *Match) acceptSeat(now time.Time, seat *Seat) error {
	if seat.State != SeatOffered {
		const format = "player %q has no pending ready check: the seat is %s"
		return NewError(CodeAlreadyAccepted, format, seat.PlayerID, seat.State)
	}

	m.reserveSeat(now, seat)
	m.advanceState(now)
	return nil
}

// declineSeat is allowed for an OFFERED seat, and for an accepted one until the match has a server.
func (m *Match) declineSeat(now time.Time, seat *Seat) error {
	if seat.State != SeatOffered && !m.isBeforeAllocation() {
		return NewError(CodeWrongState, "match %d is %s, and can no longer be declined", m.ID, m.State)
	}

	// A player who stops waiting for a server gets no strike, since the delay is not the player's fault.
	seat.HasStrike = m.State != MatchAllocating
	m.vacateSeat(now, seat, SeatDeclined)
	m.failReadyCheck(now, ReasonPeerDeclined)
	m.advanceState(now)
	return nil
}

// IsInStartedMatch reports whether seat belongs to a player who is part of the running game.
func (m *Match) IsInStartedMatch(seat *Seat) bool {
	return m.State == MatchInProgress && !m.isWaitingFor(seat)
}

// RemoveBannedPlayer vacates seat without a strike. It leaves a player in a running game, whom only the game server
// can remove.
func (m *Match) RemoveBannedPlayer(now time.Time, seat *Seat) {
	switch {
	case m.IsInStartedMatch(seat):
	case m.ServerID == 0 || seat.State == SeatOffered:
		m.vacateSeat(now, seat, SeatDeclined)
		m.failReadyCheck(now, ReasonPeerDeclined)
	default:
		m.vacateSeat(now, seat, SeatLeft)
	}
	m.advanceState(now)
}
