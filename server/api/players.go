package api

import "time"

// Rating is a player's stored rating, which is used when their ticket has no skill.
type Rating struct {
	GameMode  string   `json:"game_mode,omitempty" doc:"If omitted, the rating applies to every mode for which the player has no other."`
	Skill     *float64 `json:"skill" nullable:"false"`
	Deviation float64  `json:"deviation,omitzero" doc:"The uncertainty of the rating."`
}

// Ratings lists the stored ratings of a player.
type Ratings struct {
	PlayerID     string   `json:"player_id"`
	Ratings      []Rating `json:"ratings"`
	DefaultSkill float64  `json:"default_skill" doc:"The rating that is used if no stored rating applies."`
}

// PlayerRating is one rating of a batch.
type PlayerRating struct {
	PlayerID string `json:"player_id"`
	Rating
}

// RatingBatch stores many ratings.
type RatingBatch struct {
	Ratings Batch[PlayerRating] `json:"ratings"`
}

// RatingResults has a result for each rating of a batch, in order.
type RatingResults struct {
	Results []RatingResult `json:"results"`
}

// RatingResult reports whether a rating was stored.
type RatingResult struct {
	Status int      `json:"status"`
	Error  *Problem `json:"error,omitzero"`
}

// Standing has a player's active ticket and party, and any cooldown or ban that prevents them from queueing.
type Standing struct {
	PlayerID string    `json:"player_id"`
	TicketID ID        `json:"ticket_id,omitzero" doc:"The player's active ticket."`
	PartyID  ID        `json:"party_id,omitzero"`
	Cooldown *Cooldown `json:"cooldown,omitzero"`
	Ban      *Ban      `json:"ban,omitzero"`
}

// Cooldown is a penalty period during which a player cannot queue.
type Cooldown struct {
	Reason  Reason    `json:"reason"`
	Strikes int       `json:"strikes"`
	EndsAt  time.Time `json:"ends_at"`
}

// BanRequest bans a player.
type BanRequest struct {
	Reason          string `json:"reason,omitempty" doc:"A note for the studio. The player never sees it."`
	DurationSeconds int32  `json:"duration_seconds,omitzero" doc:"If omitted, the ban lasts until it is lifted."`
}

// Ban is a ban in force.
type Ban struct {
	Reason   string    `json:"reason,omitzero"`
	BannedAt time.Time `json:"banned_at"`
	EndsAt   time.Time `json:"ends_at,omitzero"`
}
