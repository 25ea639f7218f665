package api

// Queues has a queue for each mode and region, sorted by mode and then by region.
type Queues struct {
	Queues []Queue `json:"queues"`
}

// Queue has the statistics of a mode in a region. They are at most a few seconds old.
type Queue struct {
	GameMode            string   `json:"game_mode"`
	Region              string   `json:"region"`
	Paused              bool     `json:"paused" doc:"Whether new tickets are rejected."`
	Message             string   `json:"message,omitzero" doc:"The operator's message about the pause."`
	WaitingTickets      int      `json:"waiting_tickets"`
	WaitingPlayers      int      `json:"waiting_players"`
	PlayersPerSecond    float64  `json:"players_per_second" doc:"The recent rate at which players were matched."`
	ExpectedWaitSeconds *float64 `json:"expected_wait_seconds,omitzero" doc:"The median wait of a solo player with a typical rating. Omitted while the mode is paused, or if there was no match in ten minutes."`
}

// PauseRequest stops a mode from accepting tickets.
type PauseRequest struct {
	Message     string `json:"message,omitempty" doc:"Shown to callers whose tickets are rejected."`
	KeepWaiting bool   `json:"keep_waiting,omitzero" doc:"Keeps queued tickets until they match or expire. Otherwise they are cancelled, with the reason mode_paused."`
}

// ModeStatus reports whether a mode accepts tickets.
type ModeStatus struct {
	GameMode string `json:"game_mode"`
	Paused   bool   `json:"paused"`
}
