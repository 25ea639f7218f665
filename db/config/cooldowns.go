package config

import "time"

// Cooldowns temporarily prevent a player from queueing after they declined, failed to connect to or left a match.
type Cooldowns struct {
	// Steps are the cooldowns for the first strike, the second, and so on. The last repeats. An empty list
	// disables cooldowns.
	Steps []time.Duration `yaml:"steps"`
	// ForgetAfter is the time without a new strike after which one strike is removed.
	ForgetAfter time.Duration `yaml:"forget_after"`
}

func newDefaultCooldowns() Cooldowns {
	return Cooldowns{
		Steps:       []time.Duration{15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour},
		ForgetAfter: 12 * time.Hour,
	}
}

func (c *Cooldowns) validate(pos position) {
	// A key without a value decodes as nil and keeps the default. Only [] disables cooldowns.
	if c.Steps == nil {
		c.Steps = newDefaultCooldowns().Steps
	}
	pos.atKey("forget_after").validateMinDuration(c.ForgetAfter, time.Second)

	var previousStep time.Duration
	for i, step := range c.Steps {
		if step < 0 || step < previousStep {
			pos.atKey("steps").atIndex(i).addError("must not be negative or shorter than the previous step")
		}
		previousStep = step
	}
}
