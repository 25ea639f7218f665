package model

import "time"

// Setup is what is decided when a match forms, apart from its players. It is stored as JSON in matches.setup.
type Setup struct {
	// Teams has the number of players that each team was formed with, which backfill restores.
	Teams []Team `json:"teams"`
	// Chosen has the value that each "same" or "overlap" rule selected, by attribute name.
	Chosen map[string]string `json:"chosen,omitzero"`
}

// CandidateDatacenter is a datacenter that every ticket of a match can use. A match's candidates are stored as JSON in
// matches.places.
type CandidateDatacenter struct {
	// Datacenter is empty if the match can use any datacenter.
	Datacenter string `json:"dc"`
	// Ping is the highest ping of any player in milliseconds, or NoPing.
	Ping float64 `json:"ms"`
	// OpensAt is the time from which the limits of every ticket allow the datacenter.
	OpensAt time.Time `json:"from"`
}

// Team is one side of a match.
type Team struct {
	Name string `json:"name"`
	// Size is the number of players, excluding Bots.
	Size int `json:"size"`
	Bots int `json:"bots,omitzero"`
}
