package api

import "time"

// Party is a group of players who have agreed to queue together.
type Party struct {
	PartyID   ID        `json:"party_id"`
	Code      string    `json:"code,omitzero" doc:"The code with which other players join. It changes when a member is kicked."`
	LeaderID  string    `json:"leader_id,omitzero"`
	PlayerIDs []string  `json:"player_ids" doc:"In the order in which they joined. Empty once the party is disbanded."`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"When the party is disbanded, unless it changes or queues before then."`
}

// MemberRequest is a player who joins a party, with the values to use for them in the party's tickets.
type MemberRequest struct {
	PlayerID string `json:"player_id,omitempty" doc:"Optional with a player token."`
	PlayerRequest
}

// JoinRequest joins a party.
type JoinRequest struct {
	Code string `json:"code" doc:"Letter case, spaces and dashes are ignored."`
	MemberRequest
}

// LeaderRequest makes another member the leader of a party.
type LeaderRequest struct {
	PlayerID string `json:"player_id"`
}
