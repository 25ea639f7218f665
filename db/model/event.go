package model

import "time"

// EventType is the kind of a webhook event.
type EventType string

// The event types. Each occurs at most once for a match or a ticket.
const (
	EventMatchReady      EventType = "match.ready" // a server is bound or, with no fleet, all players have accepted
	EventMatchEnded      EventType = "match.ended"
	EventMatchDissolved  EventType = "match.dissolved"
	EventMatchResult     EventType = "match.result"
	EventTicketCancelled EventType = "ticket.cancelled"
	EventTicketExpired   EventType = "ticket.expired"
)

// EventTypes lists every EventType.
var EventTypes = []EventType{
	EventMatchReady,
	EventMatchEnded,
	EventMatchDissolved,
	EventMatchResult,
	EventTicketCancelled,
	EventTicketExpired,
}

// Event is a change that webhooks can subscribe to. Exactly one of Match and Ticket is set.
type Event struct {
	Type       EventType
	OccurredAt time.Time
	Match      *Match
	// Attributes has the attributes of the players in Match.Roster.
	Attributes SeatAttributes
	Ticket     *Ticket
}

// SeatAttributes has the resolved attributes of each seat's player. They can contain block lists and a backend's
// secrets, so they are for game servers and backends only, never for players.
type SeatAttributes map[*Seat]Attributes
