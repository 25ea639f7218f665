package allocator

import (
	"github.com/muster/muster/db/sqlc"
)

// baseRateWeight is added to each group's match rate when a queue is divided among groups. It divides the queue evenly
// where there has been no match, and is negligible otherwise.
const baseRateWeight = 1e-6

// forecastDemand sets the demand of each group. arrivals are the matches that have become pending since the previous
// pass. Each match counts in one group only.
func (m *capacityModel) forecastDemand(
	arrivals, pendingMatches []pendingMatch,
	queues []sqlc.PoolsCountWaitingPlayersRow,
) {
	chooser := groupChooser{capacity: m, groupsByOption: map[groupKey][]*serverGroup{}}
	maxIdleCounts := map[*serverGroup]int{}
	for _, group := range m.groups {
		maxIdleCounts[group] = group.idleCount + group.getStartCapacity()
	}

	hasHostsOrServers := func(group *serverGroup) bool {
		return len(group.hosts) > 0 || group.idleCount+group.datacenter.busyCount > 0
	}
	for _, match := range arrivals {
		group := chooser.chooseGroup(match, hasHostsOrServers)
		if group != nil {
			group.demand.ArrivalCount++
		}
	}

	hasSpareCapacity := func(group *serverGroup) bool { return group.demand.WaitingCount < maxIdleCounts[group] }
	for _, match := range pendingMatches {
		group := chooser.chooseGroup(match, hasSpareCapacity)
		if group != nil {
			group.demand.WaitingCount++
		}
	}

	for _, queue := range queues {
		m.forecastQueue(queue)
	}
}

// groupChooser attributes matches to groups, and caches the groups of each option.
type groupChooser struct {
	capacity       *capacityModel
	groupsByOption map[groupKey][]*serverGroup
}

// chooseGroup returns the match's best group that is not drained and satisfies canServe. If there is none, it returns
// the group in which capacity should be added: the best one, preferably not drained. It returns nil only for a match
// without options.
func (c groupChooser) chooseGroup(match pendingMatch, canServe func(*serverGroup) bool) *serverGroup {
	var fallback *serverGroup
	for _, option := range match.options {
		if c.groupsByOption[option] == nil {
			c.groupsByOption[option] = c.capacity.listAcceptedGroups(option)
		}
		for _, group := range c.groupsByOption[option] {
			if canServe(group) && !group.datacenter.drained {
				return group
			}
			if fallback == nil || fallback.datacenter.drained {
				fallback = group
			}
		}
	}
	return fallback
}

// listAcceptedGroups returns the active groups that option accepts. If there is none, it returns an inactive group for
// option, so that the fleet status shows the unmet demand.
func (m *capacityModel) listAcceptedGroups(option groupKey) []*serverGroup {
	var groups []*serverGroup
	for _, group := range m.groups {
		if group.active && option.acceptsGroup(group.key) {
			groups = append(groups, group)
		}
	}
	if len(groups) == 0 {
		return []*serverGroup{m.getOrAddGroup(option)}
	}
	return groups
}

// forecastQueue divides the complete matches that a queue's players would fill among the groups of its region, in
// proportion to their recent match rates.
func (m *capacityModel) forecastQueue(queue sqlc.PoolsCountWaitingPlayersRow) {
	mode := m.config.Modes[queue.GameMode]
	if mode == nil {
		return
	}
	matchCount := int(queue.Players) / mode.PlayerCount()
	if matchCount == 0 {
		return
	}

	var groups []*serverGroup
	var totalWeight float64
	for _, group := range m.groups {
		region, _ := m.config.GetRegion(group.key.datacenter)
		servesQueue := group.key.fleet == mode.Fleet && region == queue.Region
		if servesQueue && len(group.hosts) > 0 && !group.datacenter.drained && group.hasServedBuild() {
			groups = append(groups, group)
			totalWeight += group.matchesPerSecond + baseRateWeight
		}
	}
	for _, group := range groups {
		weight := group.matchesPerSecond + baseRateWeight
		group.demand.QueuedMatches += float64(matchCount) * weight / totalWeight
	}
}

// hasServedBuild reports whether the fleet's configuration accepts new tickets for the group's build.
func (g *serverGroup) hasServedBuild() bool {
	return g.datacenter.fleetConfig.ServesBuild(g.key.build)
}
