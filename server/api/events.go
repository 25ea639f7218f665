package api

import (
	"time"

	"github.com/muster/muster/db/model"
)

// EventType is the type of a webhook event.
type EventType = model.EventType

// The event types. Each occurs at most once for a match or a ticket.
const (
	EventMatchReady      = model.EventMatchReady
	EventMatchEnded      = model.EventMatchEnded
	EventMatchDissolved  = model.EventMatchDissolved
	EventMatchResult     = model.EventMatchResult
	EventTicketCancelled = model.EventTicketCancelled
	EventTicketExpired   = model.EventTicketExpired
)

// EventTypes lists every event type.
var EventTypes = model.EventTypes

// Event is the body of a webhook.
type Event struct {
	Type      EventType `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      EventData `json:"data"`
}

// EventData is the subject of an event, in its state at the time of the event.
type EventData struct {
	Match  *Match       `json:"match,omitzero"`
	Ticket *EndedTicket `json:"ticket,omitzero"`
}

// EndedTicket is a ticket that ended without a game.
type EndedTicket struct {
	TicketID    ID          `json:"ticket_id"`
	State       TicketState `json:"state"`
	Reason      Reason      `json:"reason"`
	GameMode    string      `json:"game_mode"`
	Region      string      `json:"region"`
	PlayerIDs   []string    `json:"player_ids"`
	PartyID     ID          `json:"party_id,omitzero"`
	WaitSeconds float64     `json:"wait_seconds"`
}
