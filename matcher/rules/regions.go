package rules

import (
	"slices"
	"time"

	"github.com/muster/muster/db/config"
)

// ListReachableRegions returns the regions whose tickets can share a match with a ticket of homeRegion, including
// homeRegion. Two regions that are not adjacent can share a match in a third region that is adjacent to both.
func (m *Mode) ListReachableRegions(homeRegion string) []string {
	regions := m.CompiledConfig.Regions
	if time.Duration(m.AdjacentRegionsAfter) == config.Never || len(regions) == 0 {
		return []string{homeRegion}
	}

	isUsableFromHome := func(region string) bool {
		return region == homeRegion || slices.Contains(regions[homeRegion].Adjacent, region)
	}

	var reachable []string
	for _, region := range m.CompiledConfig.ListRegionNames() {
		if isUsableFromHome(region) || slices.ContainsFunc(regions[region].Adjacent, isUsableFromHome) {
			reachable = append(reachable, region)
		}
	}
	return reachable
}
