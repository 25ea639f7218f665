package config

import (
	"maps"
	"slices"
)

// DefaultRegion is the only region of a configuration that lists none.
const DefaultRegion = "default"

// placeholderDatacenter is the one datacenter that a configuration without regions reports.
const placeholderDatacenter = "local"

// Region is a group of datacenters whose players queue together.
type Region struct {
	Datacenters []string `yaml:"datacenters"`
	// Adjacent lists the regions whose datacenters a ticket of this region may use after Mode.AdjacentRegionsAfter.
	Adjacent []string `yaml:"adjacent"`
}

// ListRegionNames returns the sorted names of the regions. There is always at least one.
func (c *Config) ListRegionNames() []string {
	if len(c.Regions) == 0 {
		return []string{DefaultRegion}
	}
	return slices.Sorted(maps.Keys(c.Regions))
}

// ListDatacenters returns the datacenters of every region. A configuration without regions accepts any datacenter name,
// and returns one placeholder.
func (c *Config) ListDatacenters() []string {
	if len(c.Regions) == 0 {
		return []string{placeholderDatacenter}
	}
	var datacenters []string
	for _, name := range c.ListRegionNames() {
		datacenters = append(datacenters, c.Regions[name].Datacenters...)
	}
	return datacenters
}

// GetRegion returns the region of datacenter, and whether the datacenter is known. In a configuration without regions,
// every datacenter is known and belongs to DefaultRegion.
func (c *Config) GetRegion(datacenter string) (string, bool) {
	for name, region := range c.Regions {
		if slices.Contains(region.Datacenters, datacenter) {
			return name, true
		}
	}
	return DefaultRegion, len(c.Regions) == 0
}

func (c *Config) validateRegions(pos position) {
	regionByDatacenter := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Regions)) {
		region := c.Regions[name]
		regionPos := pos.atKey(name)
		regionPos.validateName(name)

		if len(region.Datacenters) == 0 {
			// A game without dedicated servers lists regions but no datacenters.
			region.Datacenters = []string{name}
			c.Regions[name] = region
		}
		datacentersPos := regionPos.atKey("datacenters")
		for _, datacenter := range region.Datacenters {
			datacentersPos.validateName(datacenter)
			if otherRegion, ok := regionByDatacenter[datacenter]; ok {
				datacentersPos.addError("%s is already in region %s; list it once", datacenter, otherRegion)
			}
			regionByDatacenter[datacenter] = name
		}

		for _, adjacentName := range region.Adjacent {
			_, isRegion := c.Regions[adjacentName]
			if !isRegion || adjacentName == name {
				regionPos.atKey("adjacent").addError("%q is not another region of this file", adjacentName)
			}
		}
	}
}
