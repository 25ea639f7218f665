// Package rules decides which tickets may play together. The planner, backfill, the simulator and the check before a
// match is stored all use it. It is pure: functions take the current time as a parameter.
//
// A Mode is compiled from the configuration. Its methods expect tickets that package admission has prepared for that
// same Mode, because a ticket holds values that are precomputed for each of the mode's rules.
package rules

import (
	"fmt"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

// CompiledConfig is a configuration with its modes compiled. It is immutable, and safe for concurrent use.
type CompiledConfig struct {
	*config.Config
	// Modes has the compiled form of each of Config.Modes.
	Modes map[string]*Mode
	// RegionByDatacenter is empty if the configuration lists no regions.
	RegionByDatacenter map[string]string
}

// Load parses and compiles a configuration. Its error is a config.ValidationErrors.
func Load(fileName string, source []byte) (*CompiledConfig, error) {
	parsed, err := config.Parse(fileName, source)
	if err != nil {
		return nil, err
	}
	return Compile(parsed), nil
}

// Compile compiles a configuration that config.Parse returned. It cannot fail, because config.Parse has already
// compiled every expression.
func Compile(parsed *config.Config) *CompiledConfig {
	compiled := &CompiledConfig{Config: parsed, Modes: map[string]*Mode{}, RegionByDatacenter: map[string]string{}}
	for name, region := range parsed.Regions {
		for _, datacenter := range region.Datacenters {
			compiled.RegionByDatacenter[datacenter] = name
		}
	}

	for name, settings := range parsed.Modes {
		mode, err := compileMode(compiled, settings)
		if err != nil {
			panic(fmt.Sprintf("mode %s passed config.Parse, but does not compile: %v", name, err))
		}
		compiled.Modes[name] = mode
	}
	return compiled
}

// FindMode returns the mode with the given name, or a *model.Error about the field game_mode.
func (c *CompiledConfig) FindMode(name string) (*Mode, error) {
	if mode, ok := c.Modes[name]; ok {
		return mode, nil
	}
	return nil, model.NewError(model.CodeUnknownMode, "there is no mode %.64q", name).WithField("game_mode")
}
