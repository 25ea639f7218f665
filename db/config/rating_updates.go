package config

// RatingMethod identifies a rating algorithm.
type RatingMethod string

// WengLin is the Plackett-Luce model of Weng and Lin's Bayesian ranking, also known as OpenSkill.
const WengLin RatingMethod = "weng_lin"

// minDeviation is the minimum of RatingUpdates.Deviation and Beta.
const minDeviation = 1 / MaxSkill

// RatingUpdates configures how match results update ratings. Its values are in rating points, on any scale.
type RatingUpdates struct {
	Method RatingMethod `yaml:"method" jsonschema:"required,enum=weng_lin"`
	// Deviation is the uncertainty of a new player's rating. It sets the scale of the mode's defaults.
	Deviation float64 `yaml:"deviation"`
	// Beta is the standard deviation of a team's performance between games. It defaults to Deviation/2.
	Beta float64 `yaml:"beta"`
	// Tau is the uncertainty that each game adds, so that established ratings can still change. It
	// defaults to Deviation/100.
	Tau *float64 `yaml:"tau"`
}

func (r *RatingUpdates) validate(pos position) {
	if r.Method != WengLin {
		pos.atKey("method").addError("must be %s", WengLin)
	}

	if r.Beta == 0 {
		r.Beta = r.Deviation / 2
	}
	if r.Tau == nil {
		r.Tau = new(r.Deviation / 100)
	}

	for key, value := range map[string]float64{"deviation": r.Deviation, "beta": r.Beta} {
		if !isInRange(value, minDeviation, MaxSkill) {
			pos.atKey(key).addError("must be from %g to %g", minDeviation, MaxSkill)
		}
	}
	if !isInRange(*r.Tau, 0, r.Deviation) {
		pos.atKey("tau").addError("must be from 0 to the deviation")
	}
}
