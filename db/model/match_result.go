package model

import (
	"slices"
	"time"
)

// Result is the outcome of a game.
type Result struct {
	// Placings has a placing for each team name: 1 is the winner, and equal placings are a draw. It may be empty.
	Placings map[string]int
}

// ApplyResult ends a READY or IN_PROGRESS match, and records the placings of result. A match that ENDED without
// placings can still be given them. Repeating a result changes nothing, and a different one is an error.
func (m *Match) ApplyResult(now time.Time, result Result) error {
	if m.State == MatchDissolved {
		return NewMatchOverError(m.ID)
	}
	if m.isBeforeAllocation() {
		return NewError(CodeWrongState, "match %d has not started", m.ID)
	}
	placings, err := m.parsePlacings(result)
	if err != nil {
		return err
	}
	if m.Placings != nil && placings != nil && !slices.Equal(placings, m.Placings) {
		return NewError(CodeMatchOver, "match %d is over, and has another result", m.ID)
	}

	m.setPlacings(placings)
	if !m.State.IsTerminal() {
		m.markEnded(now, ReasonFinished)
	}
	return nil
}

// setPlacings records placings, unless they are nil or the match already has a result.
func (m *Match) setPlacings(placings []int16) {
	if m.Placings == nil && placings != nil {
		m.Placings = placings
		m.HasNewResult = true
	}
}

// parsePlacings validates result, and returns its placings in the order of Setup.Teams, or nil if it has none.
func (m *Match) parsePlacings(result Result) ([]int16, error) {
	if len(result.Placings) == 0 {
		return nil, nil
	}

	teamCount := len(m.Setup.Teams)
	placings := make([]int16, teamCount)
	for i, team := range m.Setup.Teams {
		placing := result.Placings[team.Name]
		if placing < 1 || placing > teamCount || len(result.Placings) != teamCount {
			const format = "give each of the %d teams, such as %q, a placing from 1 to %[1]d"
			return nil, NewError(CodeInvalid, format, teamCount, team.Name).WithField("placings")
		}
		placings[i] = int16(placing)
	}
	return placings, nil
}
