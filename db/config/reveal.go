package config

// Reveal lists the data that a mode shows to players in addition to the default.
type Reveal struct {
	// Ratings shows the ratings of other players.
	Ratings bool `yaml:"ratings"`
	// Roster shows the whole roster before every player has accepted, and after a match has dissolved.
	Roster bool `yaml:"roster"`
	// Attributes names backend-only attributes whose chosen values, rules and errors are shown.
	Attributes []string `yaml:"attributes"`
}

func (m *Mode) validateReveal(pos position) {
	for index, name := range m.Reveal.Attributes {
		m.validateAttributeReference(pos.atKey("attributes").atIndex(index), name, Text, Number, Bool, List)
	}
}
