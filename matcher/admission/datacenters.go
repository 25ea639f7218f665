package admission

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// resolveDatacenters sets the ticket's Datacenters, AnyDatacenter and Region. A ticket with readings can use the
// datacenters that every player with readings has measured; one without can use any. Configured regions then restrict
// both to the ticket's region and the adjacent ones.
func resolveDatacenters(mode *rules.Mode, ticket *rules.Ticket) error {
	hasRegions := len(mode.CompiledConfig.Regions) > 0
	measuredIndex := slices.IndexFunc(ticket.Players, hasReadings)
	isMeasured := measuredIndex >= 0

	ticket.AnyDatacenter = !isMeasured && !hasRegions
	ticket.Datacenters = nil
	if isMeasured {
		ticket.Datacenters = listMeasuredDatacenters(mode, ticket.Players, ticket.Players[measuredIndex].Pings)
		if len(ticket.Datacenters) == 0 {
			const format = "no datacenter is within %g ms of every player"
			return newFieldError(model.CodePingTooHigh, "latency", format, mode.MaxPing.Cap())
		}
	}

	if err := resolveRegion(mode.CompiledConfig, ticket); err != nil {
		return err
	}
	if !hasRegions {
		return nil
	}

	if !isMeasured {
		ticket.Datacenters = listRegionDatacenters(mode.CompiledConfig, ticket.Region)
	}
	ticket.Datacenters = restrictToRegion(mode, ticket.Region, ticket.Datacenters)
	if len(ticket.Datacenters) == 0 {
		const format = "no datacenter open to region %s is within %g ms of every player"
		return newFieldError(model.CodePingTooHigh, "latency", format, ticket.Region, mode.MaxPing.Cap())
	}
	return nil
}

// listMeasuredDatacenters returns the configured datacenters in candidates that all players can use at some wait.
func listMeasuredDatacenters(
	mode *rules.Mode,
	players []model.Player,
	candidates []model.Ping,
) []rules.DatacenterOption {
	options := make([]rules.DatacenterOption, 0, len(candidates))
	for _, candidate := range candidates {
		option := computeDatacenterOption(mode, players, candidate.Datacenter)
		if option.After != config.Never && isConfiguredDatacenter(mode, option.Datacenter) {
			options = append(options, option)
		}
	}
	return options
}

// computeDatacenterOption returns the highest ping of players to datacenter, and the wait after which max_ping allows
// it for all of them.
func computeDatacenterOption(mode *rules.Mode, players []model.Player, datacenter string) rules.DatacenterOption {
	option := rules.DatacenterOption{Datacenter: datacenter}
	for i := range players {
		player := &players[i]
		pingMs := player.PingTo(datacenter)
		option.Ping = max(option.Ping, pingMs)

		switch {
		case pingMs == model.NoPing && len(player.Pings) > 0:
			option.After = config.Never
		case pingMs > findLowestPing(mode, player).Ms:
			// Waiting cannot improve on a player's lowest ping, so only the other datacenters are delayed.
			option.After = max(option.After, mode.MaxPing.WaitToReach(pingMs))
		}
	}
	return option
}

// resolveRegion validates ticket.Region. If it is empty, it selects the only region, or else the region of the
// datacenter with the lowest ping.
func resolveRegion(compiledConfig *rules.CompiledConfig, ticket *rules.Ticket) error {
	regions := compiledConfig.Regions
	if ticket.Region != "" {
		_, isConfigured := regions[ticket.Region]
		isDefault := len(regions) == 0 && ticket.Region == config.DefaultRegion
		if !isConfigured && !isDefault {
			return newFieldError(model.CodeUnknownRegion, "region", "there is no region %.64q", ticket.Region)
		}
		return nil
	}

	switch {
	case len(regions) == 0:
		ticket.Region = config.DefaultRegion
	case len(regions) == 1:
		ticket.Region = compiledConfig.ListRegionNames()[0]
	case len(ticket.Datacenters) == 0:
		return newFieldError(model.CodeInvalid, "region", "give a region or latency readings")
	default:
		nearest := slices.MinFunc(ticket.Datacenters, func(a, b rules.DatacenterOption) int {
			return cmp.Compare(a.Ping, b.Ping)
		})
		ticket.Region = compiledConfig.RegionByDatacenter[nearest.Datacenter]
	}
	return nil
}

// listRegionDatacenters returns the datacenters of homeRegion and of its adjacent regions, without pings.
func listRegionDatacenters(compiledConfig *rules.CompiledConfig, homeRegion string) []rules.DatacenterOption {
	var options []rules.DatacenterOption
	for _, region := range append([]string{homeRegion}, compiledConfig.Regions[homeRegion].Adjacent...) {
		for _, datacenter := range compiledConfig.Regions[region].Datacenters {
			options = append(options, rules.DatacenterOption{Datacenter: datacenter, Ping: model.NoPing})
		}
	}
	return options
}

// restrictToRegion filters options in place. It keeps the datacenters of homeRegion, and those of adjacent regions with
// a wait of at least adjacent_regions_after.
func restrictToRegion(mode *rules.Mode, homeRegion string, options []rules.DatacenterOption) []rules.DatacenterOption {
	adjacentRegions := mode.CompiledConfig.Regions[homeRegion].Adjacent
	allowed := options[:0]
	for _, option := range options {
		region := mode.CompiledConfig.RegionByDatacenter[option.Datacenter]
		if region != homeRegion {
			option.After = max(option.After, time.Duration(mode.AdjacentRegionsAfter))
		}
		isReachable := region == homeRegion || slices.Contains(adjacentRegions, region)
		if isReachable && option.After != config.Never {
			allowed = append(allowed, option)
		}
	}
	return allowed
}
