package model

import "time"

// Report is a game server's update about its match and its players. Applying a report twice has no further effect.
type Report struct {
	ServerID ID
	// MatchID is 0 if the report only sets Ready.
	MatchID   ID
	Connected []string
	// Disconnected players keep their seats for RejoinGrace.
	Disconnected []string
	// Left players lose their seats at once.
	Left []string
	// Backfill, if not nil, stops or resumes the replacement of players who left.
	Backfill *bool
	// Ended, if not nil, ends the match.
	Ended *Result
	// Ready is true if the server has no match, and can be allocated one.
	Ready bool
}

// ApplyReport applies report to a live match, and returns the players in report.Connected who have no accepted seat.
// If the result in the report is invalid, the match is unchanged.
func (m *Match) ApplyReport(now time.Time, report Report) ([]string, error) {
	var placings []int16
	if report.Ended != nil {
		var err error
		placings, err = m.parsePlacings(*report.Ended)
		if err != nil {
			return nil, err
		}
	}

	// The match advances after the connections, so that it starts even if the same report has a disconnection.
	unseatedPlayerIDs := m.connectPlayers(now, report.Connected)
	m.advanceState(now)

	m.disconnectPlayers(now, report.Disconnected)
	m.removeLeavers(now, report.Left)
	if report.Backfill != nil {
		m.setBackfill(*report.Backfill)
	}
	if report.Ended != nil && !m.State.IsTerminal() {
		m.setPlacings(placings)
		m.markEnded(now, ReasonFinished)
	}
	m.advanceState(now)
	return unseatedPlayerIDs, nil
}

// connectPlayers marks the seats of playerIDs as CONNECTED, and returns the players who have no accepted seat.
func (m *Match) connectPlayers(now time.Time, playerIDs []string) []string {
	var unseatedPlayerIDs []string
	for _, playerID := range playerIDs {
		seat := m.FindSeat(playerID)
		switch {
		case seat == nil || seat.State == SeatOffered:
			unseatedPlayerIDs = append(unseatedPlayerIDs, playerID)
		case seat.State != SeatConnected:
			seat.setState(now, SeatConnected, time.Time{})
		}
	}
	return unseatedPlayerIDs
}

func (m *Match) disconnectPlayers(now time.Time, playerIDs []string) {
	for _, playerID := range playerIDs {
		seat := m.FindSeat(playerID)
		if seat != nil && seat.State == SeatConnected {
			seat.setState(now, SeatDisconnected, m.getRejoinDeadline(now))
		}
	}
}

// getRejoinDeadline returns the deadline of a seat that disconnects at now. A READY match waits at most one
// RejoinGrace past its replace deadline. Otherwise players who disconnect in turn could keep it READY indefinitely.
func (m *Match) getRejoinDeadline(now time.Time) time.Time {
	graceStart := now
	if m.State == MatchReady && hasPassed(m.getReplaceDeadline(), now) {
		graceStart = m.getReplaceDeadline()
	}

	deadline := graceStart.Add(m.Settings.RejoinGrace)
	if hasPassed(deadline, now) {
		// The sweeper scans only recent deadlines, and could miss one in the past.
		return now
	}
	return deadline
}

func (m *Match) removeLeavers(now time.Time, playerIDs []string) {
	for _, playerID := range playerIDs {
		seat := m.FindSeat(playerID)
		if seat != nil && seat.State != SeatOffered {
			seat.HasStrike = true
			m.vacateSeat(now, seat, SeatLeft)
		}
	}
}

// setBackfill stops or resumes backfill. It does nothing for a match that can never be backfilled.
func (m *Match) setBackfill(isEnabled bool) {
	isAllowed := m.Settings.Backfill && !m.Private && !m.Unmodified
	if isAllowed && isEnabled != m.Backfill {
		m.Backfill = isEnabled
		m.Revision++
	}
}
