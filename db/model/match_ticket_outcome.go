package model

import (
	"cmp"
	"iter"
	"time"
)

// TicketOutcome is what happens to a ticket when its seats are vacated, or when it is removed from the queue.
type TicketOutcome struct {
	// State is QUEUED if the ticket is requeued. Any other state is final.
	State TicketState
	// Reason is why the ticket is cancelled, expired or requeued. It is empty for a ticket that played.
	Reason Reason
	// DissolvedReason is why the match dissolved, if that ends the ticket.
	DissolvedReason Reason
}

// RequeueSettings describe a match's mode in the current configuration, under which its tickets would be requeued.
type RequeueSettings struct {
	// IsModeRemoved is true if the current configuration does not have the mode.
	IsModeRemoved bool
	TicketTimeout time.Duration
}

// VacatedTicket is a ticket some or all of whose seats the current transaction has vacated.
type VacatedTicket struct {
	ID int64
	// Seats are the vacated seats. Their players may queue again unless the ticket is requeued.
	Seats   []*Seat
	Outcome TicketOutcome
	// HasHeldSeats is true if other players of the ticket are still in the match. The ticket then stays live.
	HasHeldSeats bool
}

// ListTicketOutcomes sorts Vacated, and yields each ticket in it with its outcome.
func (m *Match) ListTicketOutcomes(now time.Time, settings RequeueSettings) iter.Seq[VacatedTicket] {
	return func(yield func(VacatedTicket) bool) {
		SortSeats(m.Vacated)
		remaining := m.Vacated
		for len(remaining) > 0 {
			seats := getFirstTicketSeats(remaining)
			remaining = remaining[len(seats):]

			ticket := VacatedTicket{
				ID:           seats[0].TicketID,
				Seats:        seats,
				Outcome:      m.decideTicketOutcome(now, settings, seats),
				HasHeldSeats: hasTicket(m.Seats, seats[0].TicketID),
			}
			if m.State == MatchDissolved && ticket.Outcome.State != TicketQueued {
				ticket.Outcome.DissolvedReason = m.Reason
			}
			if !yield(ticket) {
				return
			}
		}
	}
}

// getFirstTicketSeats returns the leading elements of sortedSeats that belong to one ticket.
func getFirstTicketSeats(sortedSeats []*Seat) []*Seat {
	count := 1
	for count < len(sortedSeats) && sortedSeats[count].TicketID == sortedSeats[0].TicketID {
		count++
	}
	return sortedSeats[:count]
}

// decideTicketOutcome decides for the seats that one ticket has just vacated. A ticket is requeued only if all of its
// players were released together and none is at fault.
func (m *Match) decideTicketOutcome(now time.Time, settings RequeueSettings, seats []*Seat) TicketOutcome {
	var faultReason Reason
	hasPlayed := false
	for _, seat := range seats {
		faultReason = cmp.Or(faultReason, seat.FaultReason())
		hasPlayed = hasPlayed || seat.hasPlayed()
	}

	switch {
	case hasPlayed && m.State != MatchDissolved:
		return TicketOutcome{State: TicketMatched}
	case faultReason != "":
		return TicketOutcome{State: TicketCancelled, Reason: faultReason}
	case len(seats) < seats[0].PartySize:
		return TicketOutcome{State: TicketCancelled, Reason: ReasonPartyChanged}
	case m.Private:
		return TicketOutcome{State: TicketCancelled, Reason: m.Reason}
	case settings.IsModeRemoved:
		return TicketOutcome{State: TicketCancelled, Reason: ReasonModeRemoved}
	case m.Reason == ReasonNoServer && now.Sub(seats[0].QueuedAt) >= settings.TicketTimeout:
		// Otherwise a fleet with no servers would requeue the same tickets indefinitely.
		return TicketOutcome{State: TicketExpired, Reason: ReasonNoServer}
	case m.Reason == "":
		// A match that continues releases a whole ticket only when an outage interrupted its ready check.
		return TicketOutcome{State: TicketQueued, Reason: ReasonInterrupted}
	default:
		return TicketOutcome{State: TicketQueued, Reason: m.Reason}
	}
}
