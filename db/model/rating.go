package model

// Rating is a player's stored skill in one game mode.
type Rating struct {
	PlayerID string
	// GameMode is empty for the general rating, which applies in every mode that has no rating of its own.
	GameMode string
	Skill    float64
	// Deviation is the uncertainty of Skill, or 0 if that is unspecified.
	Deviation float64
}
