package config

import (
	"maps"
	"slices"
	"time"
)

// Fleet is a set of game servers. Its limits apply to each datacenter separately.
type Fleet struct {
	MinWarm          int           `yaml:"min_warm"`
	MaxServers       int           `yaml:"max_servers"`
	HeartbeatTimeout time.Duration `yaml:"heartbeat_timeout"`
	BootTimeout      time.Duration `yaml:"boot_timeout"`
	// ScaleDownDelay is how long the warm target must have been lower before a server is stopped.
	ScaleDownDelay time.Duration `yaml:"scale_down_delay"`
	// Builds maps each client build that is allowed to the server build that it plays on. If it is empty, a client
	// plays on the server build with the same name.
	Builds map[string]string `yaml:"builds"`
}

func newDefaultFleet() *Fleet {
	return &Fleet{
		MinWarm:          1,
		MaxServers:       1000,
		HeartbeatTimeout: time.Minute,
		BootTimeout:      5 * time.Minute,
		ScaleDownDelay:   time.Minute,
	}
}

// UnmarshalYAML applies the defaults before it decodes.
func (f *Fleet) UnmarshalYAML(unmarshal func(any) error) error {
	type fleetFields Fleet // has no UnmarshalYAML method
	*f = *newDefaultFleet()
	return unmarshal((*fleetFields)(f))
}

// GetServerBuild returns the server build for clientBuild, or false if that client must update. An empty server build
// means any build.
func (f *Fleet) GetServerBuild(clientBuild string) (string, bool) {
	if len(f.Builds) == 0 {
		return clientBuild, true
	}
	serverBuild, isAllowed := f.Builds[clientBuild]
	return serverBuild, isAllowed
}

// ListServerBuilds returns the sorted, distinct values of Builds. An empty result means that every build is served.
func (f *Fleet) ListServerBuilds() []string {
	builds := slices.Sorted(maps.Values(f.Builds))
	return slices.Compact(builds)
}

// ServesBuild reports whether new tickets can play on a server build.
func (f *Fleet) ServesBuild(build string) bool {
	return len(f.Builds) == 0 || slices.Contains(f.ListServerBuilds(), build)
}

func (f *Fleet) validate(pos position) {
	pos.atKey("heartbeat_timeout").validateMinDuration(f.HeartbeatTimeout, time.Second)
	pos.atKey("boot_timeout").validateMinDuration(f.BootTimeout, time.Second)
	pos.atKey("scale_down_delay").validateMinDuration(f.ScaleDownDelay, 0)

	for clientBuild, serverBuild := range f.Builds {
		if serverBuild == "" {
			pos.atKey("builds").atKey(clientBuild).addError("must name the server build that this client plays on")
		}
	}

	pos.atKey("max_servers").validatePositive(f.MaxServers)
	if f.MaxServers > 0 && (f.MinWarm < 0 || f.MinWarm > f.MaxServers) {
		pos.atKey("min_warm").addError("must be from 0 to max_servers, %d", f.MaxServers)
	}
}
