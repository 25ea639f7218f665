package model

// ListEvents returns the webhook events that the current transaction causes for the match, in the order of delivery.
func (m *Match) ListEvents() []EventType {
	var events []EventType
	if m.State != m.Stored.State {
		if hasReachedReady(m.State) && !hasReachedReady(m.Stored.State) {
			events = append(events, EventMatchReady)
		}
		if m.State == MatchEnded {
			events = append(events, EventMatchEnded)
		}
		if m.State == MatchDissolved {
			events = append(events, EventMatchDissolved)
		}
	}
	if m.HasNewResult {
		events = append(events, EventMatchResult)
	}
	return events
}

// hasReachedReady reports whether the players of a match in state have been told where to play.
func hasReachedReady(state MatchState) bool {
	return state == MatchReady || state == MatchInProgress || state == MatchEnded
}

// HasUpdateForSeat reports whether the current transaction causes a message to the player of a held seat.
func (m *Match) HasUpdateForSeat(seat *Seat) bool {
	isNewOrAccepted := seat.IsChanged && (!seat.IsStored || seat.State == SeatReserved)
	if isNewOrAccepted {
		return true
	}
	if m.Stored.State == MatchReady {
		// Players are told when the search for replacements starts or stops, but not when the game starts.
		return m.State == MatchReady && m.Open != m.Stored.Open
	}
	return m.State != m.Stored.State
}
