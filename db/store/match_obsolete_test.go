package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
)

func TestServerRequirements_IsObsolete(t *testing.T) {
	current := &config.Config{
		Version: 2,
		Regions: map[string]config.Region{"eu": {Datacenters: []string{"fra"}}},
		Fleets:  map[string]*config.Fleet{"arena": {Builds: map[string]string{"client": "v2"}}},
	}
	for name, test := range map[string]struct {
		version     int32
		fleet       string
		build       string
		datacenters []string
		expected    bool
	}{
		"one datacenter remains":                {1, "arena", "v2", []string{"lon", "fra"}, false},
		"any build and datacenter":              {1, "arena", "", []string{""}, false},
		"match is newer than the configuration": {3, "added", "v3", []string{"ams"}, false},
		"fleet removed":                         {1, "removed", "v2", []string{"fra"}, true},
		"build removed":                         {1, "arena", "v1", []string{"fra"}, true},
		"all datacenters removed":               {1, "arena", "v2", []string{"lon", "ams"}, true},
	} {
		requirements := store.ServerRequirements{ConfigVersion: test.version, Fleet: test.fleet, Build: test.build}
		for _, datacenter := range test.datacenters {
			requirements.Venues = append(requirements.Venues, model.CandidateDatacenter{Datacenter: datacenter})
		}
		require.Equal(t, test.expected, requirements.IsObsolete(current), name)
	}
}
