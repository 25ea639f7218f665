package config

import (
	"math"
	"time"

	"go.yaml.in/yaml/v3"
)

const maxDeviationWeight = 10

// Mode is a game mode: its teams, the limits and rules that its matches must satisfy, and their lifecycle.
type Mode struct {
	// Name is the key of the mode in Config.Modes.
	Name string `yaml:"-"`

	Teams Teams `yaml:"teams"`
	// MaxSizeGap is the maximum difference in player count between two teams of equal size in a partial match.
	MaxSizeGap int `yaml:"max_size_gap"`
	// BotsAfter is the wait after which a match may start with bots in its empty seats.
	BotsAfter Wait `yaml:"bots_after"`
	// RoleFallbackAfter is the additional wait after which each further role on a player's list is allowed.
	RoleFallbackAfter Wait `yaml:"role_fallback_after"`

	SkillBand            Schedule `yaml:"skill_band"`
	MaxTeamGap           Schedule `yaml:"max_team_gap"`
	MaxPing              Schedule `yaml:"max_ping"`
	AdjacentRegionsAfter Wait     `yaml:"adjacent_regions_after"`
	// DeviationWeight is the multiple of a player's rating deviation that is added to their skill band.
	DeviationWeight float64 `yaml:"deviation_weight"`
	// Fairness trades wait for match quality: 0 takes the first valid match, and 1 waits longest for a better one.
	Fairness float64 `yaml:"fairness"`

	PremadeBonus   float64     `yaml:"premade_bonus"`
	PartyRating    PartyRating `yaml:"party_rating"`
	MaxPartySpread *float64    `yaml:"max_party_spread"`

	Attributes map[string]Attribute `yaml:"attributes"`
	Rules      []Rule               `yaml:"rules"`
	Reveal     Reveal               `yaml:"reveal"`

	LifecycleSettings `yaml:",inline"`
}

// PartyRating interpolates the rating of a party between the mean of its members (0) and its highest member (1).
type PartyRating float64

// UnmarshalYAML decodes `mean`, `highest` or a number from 0 to 1.
func (r *PartyRating) UnmarshalYAML(node *yaml.Node) error {
	switch node.Value {
	case "mean":
		*r = 0
	case "highest":
		*r = 1
	default:
		var weight float64
		err := node.Decode(&weight)
		if err != nil || !isInRange(weight, 0, 1) {
			return newDecodeError(node, "expected mean, highest, or a number from 0 (mean) to 1 (highest)")
		}
		*r = PartyRating(weight)
	}
	return nil
}

func newDefaultMode() *Mode {
	return &Mode{
		BotsAfter:            Wait(Never),
		RoleFallbackAfter:    Wait(15 * time.Second),
		MaxPing:              Schedule{{After: 0, Value: 50}, {After: 30 * time.Second, Value: 120}},
		AdjacentRegionsAfter: Wait(20 * time.Second),
		Fairness:             0.5,
		LifecycleSettings:    newDefaultLifecycleSettings(),
	}
}

// UnmarshalYAML applies the defaults before it decodes.
func (m *Mode) UnmarshalYAML(unmarshal func(any) error) error {
	type modeFields Mode // has no UnmarshalYAML method
	*m = *newDefaultMode()
	return unmarshal((*modeFields)(m))
}

// AllowsPartialMatch reports whether a match may ever start with fewer players than seats.
func (m *Mode) AllowsPartialMatch() bool {
	for _, team := range m.Teams {
		if len(team.MinSize) > 0 || len(team.MinCount) > 0 {
			return true
		}
	}
	return m.BotsAfter != Wait(Never)
}

func (m *Mode) validate(pos position, config *Config) {
	playerCount := m.validateTeams(pos.atKey("teams"))

	// A key without a value decodes as a nil schedule, which would mean no limit. Restore its default.
	m.setRatingDefaults(config)
	if m.MaxPing == nil {
		m.MaxPing = newDefaultMode().MaxPing
	}

	if m.MaxSizeGap < 0 {
		pos.atKey("max_size_gap").addError("must not be negative; 0 keeps teams even")
	}
	if m.BotsAfter != Wait(Never) {
		m.validateBelowTicketTimeout(pos.atKey("bots_after"), time.Duration(m.BotsAfter))
	}
	if !isInRange(m.PremadeBonus, -MaxSkill, MaxSkill) {
		pos.atKey("premade_bonus").addError("must be within ±%g", MaxSkill)
	}
	if !isInRange(m.DeviationWeight, 0, maxDeviationWeight) {
		const format = "must be from 0 to %d; 1 widens a player's skill band by one deviation"
		pos.atKey("deviation_weight").addError(format, maxDeviationWeight)
	}
	if m.MaxPartySpread != nil && !isInRange(*m.MaxPartySpread, 0, math.Inf(1)) {
		pos.atKey("max_party_spread").addError("must not be negative; omit it for no limit")
	}
	if !isInRange(m.Fairness, 0, 1) {
		pos.atKey("fairness").addError("must be from 0 (fast) to 1 (fair)")
	}

	// Rules refer to attributes, so an invalid attribute would cause misleading errors in them.
	areAttributesValid := m.validateAttributes(pos.atKey("attributes"))
	if areAttributesValid {
		m.validateRules(pos.atKey("rules"), playerCount)
		m.validateReveal(pos.atKey("reveal"))
	}
	m.LifecycleSettings.validate(pos, config, playerCount)
}

// validateBelowTicketTimeout rejects a wait that no ticket reaches before it expires.
func (m *Mode) validateBelowTicketTimeout(pos position, wait time.Duration) {
	timeout := time.Duration(m.TicketTimeout)
	if wait >= timeout {
		pos.addError("no ticket waits %v, because ticket_timeout is %v; the wait must be shorter", wait, timeout)
	}
}
