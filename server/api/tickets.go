package api

import "github.com/muster/muster/db/model"

// TicketState is the lifecycle state of a ticket.
type TicketState = model.TicketState

// The states of a ticket.
const (
	TicketQueued    = model.TicketQueued
	TicketMatched   = model.TicketMatched
	TicketCancelled = model.TicketCancelled
	TicketExpired   = model.TicketExpired
)

// The error codes for a ticket that can never satisfy the rules of its mode.
const (
	CodeInvalidAttribute   = model.CodeInvalidAttribute
	CodeUnknownRole        = model.CodeUnknownRole
	CodeRolesDoNotFit      = model.CodeRolesDoNotFit
	CodePartySpreadTooWide = model.CodePartySpreadTooWide
	CodeRuleNeverMet       = model.CodeRuleNeverMet
)

// Attributes are values by name, as the mode declares them: strings, numbers, booleans and lists of strings.
type Attributes = model.Attributes

// RoleSkills are a player's ratings by role.
type RoleSkills = model.RoleSkills

// TicketRequest queues a player or a party. Its per-player values apply to every player, unless Players overrides them.
type TicketRequest = model.TicketRequest

// PlayerRequest has the values of one player of a ticket.
type PlayerRequest = model.PlayerRequest

// Latency is a measured round-trip time to a datacenter.
type Latency = model.Latency

// Ticket is the current state of a ticket.
type Ticket struct {
	TicketID             ID                `json:"ticket_id"`
	State                TicketState       `json:"state" enum:"QUEUED,MATCHED,CANCELLED,EXPIRED"`
	Reason               Reason            `json:"reason,omitzero" doc:"Why the ticket ended."`
	GameMode             string            `json:"game_mode"`
	Region               string            `json:"region"`
	PlayerIDs            []string          `json:"player_ids"`
	MatchID              ID                `json:"match_id,omitzero"`
	WaitSeconds          float64           `json:"wait_seconds"`
	EstimatedWaitSeconds float64           `json:"estimated_wait_seconds" doc:"The estimated total wait, from the time at which the ticket was queued."`
	SearchBand           float64           `json:"search_band"`
	WS                   string            `json:"ws,omitzero" doc:"The WebSocket URL of the caller, or else of the first player. It needs no Authorization header."`
	PlayerWS             map[string]string `json:"player_ws,omitempty" doc:"The WebSocket URL of each party member. Only for a backend."`
}

// TicketBatch queues many tickets.
type TicketBatch struct {
	Tickets Batch[TicketRequest] `json:"tickets"`
}

// TicketResults has a result for each request of a batch, in order.
type TicketResults struct {
	Results []TicketResult `json:"results"`
}

// TicketResult has either a ticket or an error.
type TicketResult struct {
	Status int      `json:"status"`
	Ticket *Ticket  `json:"ticket,omitzero"`
	Error  *Problem `json:"error,omitzero"`
}

// Cancellation is the response to cancelling a ticket.
type Cancellation struct {
	TicketID ID          `json:"ticket_id"`
	State    TicketState `json:"state" enum:"CANCELLED,EXPIRED"`
}
