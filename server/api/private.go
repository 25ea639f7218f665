package api

// PrivateMatchRequest gives the roster of a match that bypasses the queue.
type PrivateMatchRequest struct {
	GameMode   string                   `json:"game_mode"`
	Teams      []PrivateTeam            `json:"teams" doc:"In the order of the mode's teams. A team may be incomplete, and trailing teams may be omitted."`
	Datacenter string                   `json:"datacenter,omitempty" doc:"If omitted, it is selected from the region and the players' latency."`
	Region     string                   `json:"region,omitempty"`
	Build      string                   `json:"build,omitempty"`
	Players    map[string]PlayerRequest `json:"players,omitempty" doc:"The values of each player, as in a ticket."`

	IdempotencyKey string `json:"idempotency_key,omitempty" doc:"Equivalent to the Idempotency-Key header."`
}

// PrivateTeam is one side of a private match.
type PrivateTeam struct {
	PlayerIDs []string `json:"player_ids"`
}

// PrivateMatch is a newly created private match.
type PrivateMatch struct {
	Match
	PlayerWS map[string]string `json:"player_ws" doc:"The WebSocket URL of each player."`
}
