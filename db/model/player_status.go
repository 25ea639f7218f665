package model

import "time"

// PlayerStatus is a player's live ticket and party, and the restrictions that prevent the player from queueing.
type PlayerStatus struct {
	PlayerID string
	TicketID int64     // 0 if the player has no live ticket
	PartyID  int64     // 0 if the player is in no party
	Cooldown *Cooldown // nil unless one is active
	Ban      *Ban      // nil unless one is active
}

// Cooldown is a temporary restriction that follows a strike, such as a declined match.
type Cooldown struct {
	// Reason is the cause of the last strike.
	Reason      Reason
	StrikeCount int
	EndsAt      time.Time
}

// Ban is a restriction that a backend or an operator has set.
type Ban struct {
	// Reason is free text for the studio. It is not shown to the player.
	Reason   string
	BannedAt time.Time
	// EndsAt is zero for a permanent ban.
	EndsAt time.Time
}
