package api

import "github.com/muster/muster/db/model"

// MatchState is the lifecycle state of a match.
type MatchState = model.MatchState

// The states of a match.
const (
	MatchForming    = model.MatchForming
	MatchAllocating = model.MatchAllocating
	MatchReady      = model.MatchReady
	MatchInProgress = model.MatchInProgress
	MatchEnded      = model.MatchEnded
	MatchDissolved  = model.MatchDissolved
)

// SeatState is the state of one player in a match.
type SeatState = model.SeatState

// The states of a seat.
const (
	SeatOffered      = model.SeatOffered
	SeatReserved     = model.SeatReserved
	SeatConnected    = model.SeatConnected
	SeatDisconnected = model.SeatDisconnected
	SeatPlayed       = model.SeatPlayed
	SeatReleased     = model.SeatReleased
	SeatDeclined     = model.SeatDeclined
	SeatNoAnswer     = model.SeatNoAnswer
	SeatNoShow       = model.SeatNoShow
	SeatLeft         = model.SeatLeft
)

// Match is the current state of a match.
type Match struct {
	MatchID       ID                `json:"match_id"`
	State         MatchState        `json:"state" enum:"FORMING,ALLOCATING,READY,IN_PROGRESS,ENDED,DISSOLVED"`
	Reason        Reason            `json:"reason,omitzero" doc:"Why the match ended or dissolved."`
	Revision      int32             `json:"revision,omitzero" doc:"Increases with each change of state or roster while the match is active."`
	GameMode      string            `json:"game_mode"`
	ConfigVersion int32             `json:"config_version"`
	Private       bool              `json:"private,omitzero"`
	Datacenter    string            `json:"datacenter"`
	Server        *MatchServer      `json:"server,omitzero"`
	Host          string            `json:"host,omitzero" doc:"In a mode without a fleet, the player who should host the game."`
	Teams         []Team            `json:"teams"`
	Chosen        map[string]string `json:"chosen,omitempty" doc:"The value that each same or overlap rule selected, such as the map, by attribute name."`
}

// MatchServer is the game server of a match.
type MatchServer struct {
	Address string `json:"address"`
}

// Team is one side of a match.
type Team struct {
	Name    string `json:"name"`
	Placing int    `json:"placing,omitzero" doc:"1 for the winner, once a result is reported."`
	Players []Seat `json:"players"`
	Bots    int    `json:"bots,omitzero" doc:"The number of seats that the game fills with bots. Bots are not listed in players."`
}

// Seat is a player in a match.
type Seat struct {
	PlayerID   string     `json:"player_id"`
	TicketID   ID         `json:"ticket_id"`
	Skill      float64    `json:"skill" required:"false" doc:"Omitted if the caller may not see it."`
	Role       string     `json:"role,omitzero"`
	State      SeatState  `json:"state,omitzero"`
	Attributes Attributes `json:"attributes,omitempty" doc:"The attributes of the player and of their ticket. Only for game servers and backends."`
	Token      string     `json:"token,omitzero" doc:"A new join token, for a caller who may act for this player."`
}

// Reply answers a ready check for a player.
type Reply struct {
	PlayerID string `json:"player_id,omitempty" doc:"Optional with a player token."`
}

// ReadyCheck is the state of a ready check after a player's answer.
type ReadyCheck struct {
	MatchID  ID         `json:"match_id"`
	State    MatchState `json:"state"`
	Accepted int        `json:"accepted"`
	Needed   int        `json:"needed" doc:"The total number of players who must accept."`
}

// Result is the outcome of a match.
type Result struct {
	Placings map[string]int `json:"placings,omitempty" doc:"The placing of each team, by name. 1 is the winner, and equal numbers are a draw."`
}
