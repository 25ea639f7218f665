package api

import "time"

// TokenRequest asks for a player token.
type TokenRequest struct {
	PlayerID        string `json:"player_id"`
	LifetimeSeconds int32  `json:"lifetime_seconds,omitzero" doc:"At most the configured token_lifetime, which is the default."`
}

// PlayerToken lets a game client act as one player.
type PlayerToken struct {
	PlayerID  string    `json:"player_id"`
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// TokenBatch asks for many player tokens.
type TokenBatch struct {
	Tokens Batch[TokenRequest] `json:"tokens"`
}

// TokenResults has a result for each request of a batch, in order.
type TokenResults struct {
	Results []TokenResult `json:"results"`
}

// TokenResult has either a token or an error.
type TokenResult struct {
	Status int          `json:"status"`
	Token  *PlayerToken `json:"token,omitzero"`
	Error  *Problem     `json:"error,omitzero"`
}

// RoomKey is the key that verifies the join tokens of matches without a fleet.
type RoomKey struct {
	Key       string `json:"key" doc:"The HMAC key is the bytes of this string, without any decoding."`
	Algorithm string `json:"algorithm" enum:"HS256"`
}
