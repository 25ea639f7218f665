package api

// Status summarizes the current state of the queues and the fleet.
type Status struct {
	ConfigVersion int32         `json:"config_version"`
	WindowSeconds float64       `json:"window_seconds" doc:"The length of the period that the recent statistics cover."`
	Warnings      []string      `json:"warnings" doc:"Human-readable descriptions of conditions that delay matches."`
	Queues        []QueueStatus `json:"queues"`
	Fleet         []FleetGroup  `json:"fleet"`
}

// QueueStatus is a queue with statistics of its recent matches.
type QueueStatus struct {
	Queue
	Recent *Quality `json:"recent,omitzero" doc:"Omitted if no match was created in the window."`
}

// Quality has the wait and balance statistics of a set of matches.
type Quality struct {
	Matches        int64   `json:"matches"`
	P50WaitSeconds float64 `json:"p50_wait_seconds" doc:"The median over players, with a resolution of 10%. A busy queue is sampled."`
	P95WaitSeconds float64 `json:"p95_wait_seconds"`
	MeanSpread     float64 `json:"mean_skill_spread"`
	MeanGap        float64 `json:"mean_team_gap"`
}
