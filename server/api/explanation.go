package api

// Explanation describes why a ticket is still queued. It identifies no other ticket or player.
type Explanation struct {
	TicketID ID          `json:"ticket_id"`
	State    TicketState `json:"state" enum:"QUEUED,MATCHED,CANCELLED,EXPIRED"`
	Summary  string      `json:"summary" doc:"A human-readable summary of the other fields."`
	Outlook  string      `json:"outlook,omitzero" enum:"match_now,match_later,no_fit,too_few" doc:"The outcome if no ticket entered or left the queue. Omitted unless the ticket is queued."`

	WaitSeconds    float64 `json:"wait_seconds"`
	SearchBand     float64 `json:"search_band"`
	LegalInSeconds float64 `json:"legal_in_seconds,omitzero" doc:"For match_later, the time until a match becomes valid."`

	PlayersNeeded       int `json:"players_needed" doc:"The number of players that a full match needs in addition to those who are compatible with the ticket now."`
	PlayersNeededAtCaps int `json:"players_needed_at_caps" doc:"players_needed once every limit has reached its maximum."`

	Candidates int        `json:"candidates" doc:"The number of other tickets of the mode that were examined."`
	Sampled    bool       `json:"sampled" doc:"Whether more tickets are queued than were examined. Those nearest in rating were examined."`
	Suitable   int        `json:"suitable" doc:"The number of candidates that no limit or rule excludes now."`
	RuledOut   []RuledOut `json:"ruled_out" doc:"The excluded candidates, by cause. Each is counted once."`
}

// RuledOut counts the candidates that one limit or rule prevents from matching with a ticket.
type RuledOut struct {
	Rule    string `json:"rule" doc:"The key of the limit or rule in the configuration."`
	Tickets int    `json:"tickets"`
	ForGood int    `json:"for_good" doc:"The number of those tickets that stay excluded at any wait."`
}
