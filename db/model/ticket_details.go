package model

// Details is the part of a ticket that is stored as JSON in tickets.details. Later releases must be able to decode it.
type Details struct {
	Players []Player `json:"players"`
	Build   string   `json:"build,omitzero"`
	// Attributes are the ticket's attributes, and the defaults for the attributes of its players.
	Attributes Attributes `json:"attributes,omitzero"`
}

// Player is one member of a ticket.
type Player struct {
	ID        string  `json:"id"`
	Skill     float64 `json:"skill"`
	Deviation float64 `json:"deviation,omitzero"`
	Pings     []Ping  `json:"pings,omitempty"`

	Attributes Attributes `json:"attributes,omitzero"`
	// Roles are the roles that the player accepts, in order of preference. If it is empty, any role is accepted.
	Roles      []string           `json:"roles,omitzero"`
	RoleSkills map[string]float64 `json:"role_skills,omitzero"`
	// Recent are the player's recent opponents. It is set only in a mode with a rule that avoids them.
	Recent []Opponent `json:"recent,omitzero"`

	// ResolvedAttributes has every attribute of the mode, with defaults, and the built-in fields of expressions.
	ResolvedAttributes Attributes `json:"-"`
}

// MaxOpponents is the maximum length of Player.Recent.
const MaxOpponents = 100

// Opponent is a player who was on another team in an earlier match.
type Opponent struct {
	ID string `json:"id"`
	// Ago is the time in seconds from the end of that match to the ticket's QueuedAt.
	Ago float64 `json:"ago"`
}

// Ping is a player's round-trip time to a datacenter.
type Ping struct {
	Datacenter string  `json:"dc"`
	Ms         float64 `json:"ms"`
}

// NoPing is the ping of a player who has no measurement for a datacenter.
const NoPing = -1

// PingTo returns the player's ping to datacenter in milliseconds, or NoPing.
func (p *Player) PingTo(datacenter string) float64 {
	for _, ping := range p.Pings {
		if ping.Datacenter == datacenter {
			return ping.Ms
		}
	}
	return NoPing
}

// PlayerIDs returns the ids of the ticket's players.
func (d *Details) PlayerIDs() []string {
	ids := make([]string, len(d.Players))
	for i := range d.Players {
		ids[i] = d.Players[i].ID
	}
	return ids
}

// SkillForRole returns the player's rating for role, or Skill if there is none.
func (p *Player) SkillForRole(role string) float64 {
	if skill, ok := p.RoleSkills[role]; ok {
		return skill
	}
	return p.Skill
}
