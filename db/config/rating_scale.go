package config

import (
	"cmp"
	"math"
	"time"
)

const (
	// referenceDeviation is a new player's deviation on the scale in which the default limits are written.
	referenceDeviation = 350
	// referenceSkill is a new player's rating on that scale.
	referenceSkill = 1500
	// smallScaleSkill is the default_skill below which the scale is taken to be like OpenSkill's or TrueSkill's,
	// where a new player's deviation is a third of their rating.
	smallScaleSkill = 100
)

// The default limits, on the scale of referenceDeviation.
var (
	defaultSkillBand = Schedule{
		{After: 0, Value: 50},
		{After: 2 * time.Second, Value: 100},
		{After: 4 * time.Second, Value: 175},
		{After: 8 * time.Second, Value: 300},
		{After: 12 * time.Second, Value: 450},
	}
	defaultMaxTeamGap = Schedule{{After: 0, Value: 50}, {After: 30 * time.Second, Value: 100}}
)

// GetRatingScale returns the factor by which a mode multiplies every default that is in rating points.
func (c *Config) GetRatingScale(mode *Mode) float64 {
	return c.getInitialDeviation(mode) / referenceDeviation
}

// getInitialDeviation returns the mode's own rating_updates.deviation. A mode without one shares default_skill with
// the other modes, so if that is not referenceSkill it takes their largest deviation, or else one that
// suits default_skill.
func (c *Config) getInitialDeviation(mode *Mode) float64 {
	ownDeviation := mode.getExplicitDeviation()
	if ownDeviation != 0 {
		return ownDeviation
	}

	skill := math.Abs(c.Players.DefaultSkill)
	if skill == referenceSkill {
		return referenceDeviation
	}

	var largestDeviation float64
	for _, other := range c.Modes {
		largestDeviation = max(largestDeviation, other.getExplicitDeviation())
	}
	if skill < smallScaleSkill {
		return cmp.Or(largestDeviation, skill/3, referenceDeviation)
	}
	return cmp.Or(largestDeviation, referenceDeviation)
}

func (m *Mode) getExplicitDeviation() float64 {
	if m == nil || m.RatingUpdates == nil {
		return 0
	}
	return m.RatingUpdates.Deviation
}

// setRatingDefaults fills in the settings in rating points that the mode omits.
func (m *Mode) setRatingDefaults(config *Config) {
	scale := config.GetRatingScale(m)
	if m.SkillBand == nil {
		m.SkillBand = defaultSkillBand.multiplyValues(scale)
	}
	if m.MaxTeamGap == nil && m.Teams.isTwoEqualTeams() {
		m.MaxTeamGap = defaultMaxTeamGap.multiplyValues(scale)
	}
	if m.RatingUpdates != nil {
		m.RatingUpdates.Deviation = config.getInitialDeviation(m)
	}
}

func (s Schedule) multiplyValues(factor float64) Schedule {
	scaled := make(Schedule, len(s))
	for index, point := range s {
		scaled[index] = Point{After: point.After, Value: point.Value * factor}
	}
	return scaled
}
