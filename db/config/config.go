// Package config defines the types of muster.yaml. Parse decodes a file, fills in every default, and reports each
// validation error with its line and key. The package does no I/O.
//
// Stored configuration versions are parsed again when they are loaded, so a file that an earlier release accepted must
// stay valid.
package config

// Config is a whole muster.yaml.
type Config struct {
	// Version numbers the applied configurations from 1. It is 0 for a configuration that is not stored.
	Version int32 `yaml:"-"`

	Regions   map[string]Region `yaml:"regions"`
	Fleets    map[string]*Fleet `yaml:"fleets"`
	Modes     map[string]*Mode  `yaml:"modes"`
	Cooldowns Cooldowns         `yaml:"cooldowns"`
	Players   Players           `yaml:"players"`
	Webhooks  Webhooks          `yaml:"webhooks"`
	History   History           `yaml:"history"`
}

func newDefaultConfig() *Config {
	return &Config{Cooldowns: newDefaultCooldowns(), Players: newDefaultPlayers()}
}

// validate records every error of c. Like the other validate methods, it also fills in the defaults that depend on
// other values, and those of keys that are present without a value.
func (c *Config) validate(pos position) {
	c.validateRegions(pos.atKey("regions"))
	c.validateFleets(pos.atKey("fleets"))
	c.validateModes(pos.atKey("modes"))
	c.Cooldowns.validate(pos.atKey("cooldowns"))
	c.Players.validate(pos.atKey("players"))
	c.Webhooks.validate(pos.atKey("webhooks"))
	c.History.validate(pos.atKey("history"))
}

func (c *Config) validateFleets(pos position) {
	for name, fleet := range c.Fleets {
		if fleet == nil {
			fleet = newDefaultFleet()
			c.Fleets[name] = fleet
		}
		fleetPos := pos.atKey(name)
		fleetPos.validateName(name)
		fleet.validate(fleetPos)
	}
}

func (c *Config) validateModes(pos position) {
	if len(c.Modes) == 0 {
		pos.addError("no mode is listed; a minimal mode is `duel: {teams: {count: 2, size: 1}}`")
	}
	for name, mode := range c.Modes {
		if mode == nil {
			// The default mode has no teams, so its validation reports what is missing.
			mode = newDefaultMode()
		}
		mode.Name = name
		modePos := pos.atKey(name)
		modePos.validateName(name)
		mode.validate(modePos, c)
	}
}
