package allocator

import (
	"cmp"
	"maps"
)

// scalingPlan is the changes that one scaling pass requests, by host ID. Its methods also apply each change to the
// capacityModel, so that later decisions take it into account.
type scalingPlan struct {
	startDeltas  map[int64]int32 // added to the host's pending starts; a negative value cancels starts
	retireCounts map[int64]int32 // warm servers to retire
}

// planScaling returns the changes that move each group toward its target:
//
//  1. Cancel the pending starts that are not needed, and retire the warm servers above Target.Retained.
//  2. Start servers for pending matches. If capacity is lacking, retire idle servers of other builds.
//  3. Fill the buffers with the remaining capacity. Pending matches thus have priority over every group's buffer.
func (m *capacityModel) planScaling() scalingPlan {
	plan := scalingPlan{startDeltas: map[int64]int32{}, retireCounts: map[int64]int32{}}
	for _, group := range m.groups {
		plan.removeSurplus(group)
	}
	for _, group := range m.groups {
		plan.growGroup(group, min(group.demand.WaitingCount, group.target.Desired))
		plan.retireOtherBuilds(group)
	}
	for _, group := range m.groups {
		plan.growGroup(group, group.target.Desired)
	}
	maps.DeleteFunc(plan.startDeltas, func(_ int64, delta int32) bool { return delta == 0 })
	return plan
}

func (p scalingPlan) isEmpty() bool {
	return len(p.startDeltas) == 0 && len(p.retireCounts) == 0
}

// addStarts requests count more servers from host. A negative count cancels pending starts.
func (p scalingPlan) addStarts(group *serverGroup, host *fleetHost, count int) {
	p.startDeltas[host.id] += int32(count)
	group.addPendingStarts(host, count)
}

// removeSurplus cancels the starts that exceed Target.Desired or that their host no longer accepts, and retires the
// warm servers that exceed Target.Retained.
func (p scalingPlan) removeSurplus(group *serverGroup) {
	for _, host := range group.hosts {
		switch {
		case host.needsTrialServer:
			p.keepTrialServer(group, host)
		case !host.acceptsStarts:
			p.addStarts(group, host, -host.pendingStartCount)
		default:
			excessCount := max(0, group.idleCount-group.target.Desired)
			p.addStarts(group, host, -min(host.pendingStartCount, excessCount))
		}
	}
	anyHost := func(*fleetHost) bool { return true }
	p.shrinkGroup(group, group.idleCount-group.target.Retained, anyHost)
}

// keepTrialServer leaves a quarantined agent one idle server for its trial match, or none if the group needs none.
func (p scalingPlan) keepTrialServer(group *serverGroup, host *fleetHost) {
	expectedCount := min(1, group.target.Desired)
	missingCount := expectedCount - host.warmCount - host.bootingCount
	availableSlotCount := host.getUsableSlotCount() + host.pendingStartCount
	startCount := max(0, min(missingCount, availableSlotCount))
	p.addStarts(group, host, startCount-host.pendingStartCount)

	if host.warmCount > expectedCount {
		p.retireCounts[host.id] += int32(host.warmCount - expectedCount)
	}
}

// growGroup requests servers until the group has targetCount idle servers, or no capacity is left. It fills the most
// loaded machines first, so that the others can become empty.
func (p scalingPlan) growGroup(group *serverGroup, targetCount int) {
	for group.idleCount < targetCount && group.datacenter.remainingCapacity > 0 {
		var best *fleetHost
		for _, host := range group.hosts {
			if host.getStartCapacity() > 0 && (best == nil || compareStartPriority(host, best) > 0) {
				best = host
			}
		}
		if best == nil {
			return
		}
		count := min(targetCount-group.idleCount, group.datacenter.remainingCapacity, best.getStartCapacity())
		p.addStarts(group, best, count)
	}
}

// shrinkGroup retires up to maxCount warm servers of eligible hosts, from the least loaded machines first.
func (p scalingPlan) shrinkGroup(group *serverGroup, maxCount int, isEligible func(*fleetHost) bool) {
	for maxCount > 0 {
		var best *fleetHost
		for _, host := range group.hosts {
			isStandalone := host.kind == "" // Nothing would replace a standalone server.
			if isStandalone || host.unavailable || host.warmCount <= 0 || !isEligible(host) {
				continue
			}
			if best == nil || compareLoad(host, best) < 0 {
				best = host
			}
		}
		if best == nil {
			return
		}

		count := min(maxCount, best.warmCount)
		p.retireCounts[best.id] += int32(count)
		best.warmCount -= count
		group.idleCount -= count
		group.datacenter.retiringCount += count
		maxCount -= count
	}
}

// retireOtherBuilds retires idle servers of other builds that use the capacity which the group's pending matches need.
func (p scalingPlan) retireOtherBuilds(group *serverGroup) {
	if group.idleCount >= group.demand.WaitingCount {
		return
	}

	usableMachines := map[*machine]bool{}
	hasFreeSlot := false
	for _, host := range group.hosts {
		if host.acceptsStarts && host.freeSlotCount > 0 {
			usableMachines[host.machine] = true
			hasFreeSlot = hasFreeSlot || host.getStartCapacity() > 0
		}
	}
	// With a free slot, the limit is max_servers, and retiring any server helps. Without one, only a server on a
	// machine of this group frees a slot for it.
	freesCapacity := func(host *fleetHost) bool { return hasFreeSlot || usableMachines[host.machine] }

	for _, other := range group.datacenter.groups {
		if other == group {
			continue
		}
		missingCount := group.demand.WaitingCount - group.idleCount - group.datacenter.retiringCount
		spareCount := other.idleCount - other.demand.WaitingCount
		p.shrinkGroup(other, min(missingCount, spareCount), freesCapacity)
	}
}

// compareStartPriority is positive if a should be asked to start a server before b.
func compareStartPriority(a, b *fleetHost) int {
	switch {
	case a.suspect == b.suspect:
		return compareLoad(a, b)
	case a.suspect:
		return -1
	}
	return 1
}

// compareLoad orders hosts by the number of matches on their machines, then by the number of servers. Among equal
// hosts, the oldest is the greatest.
func compareLoad(a, b *fleetHost) int {
	return cmp.Or(
		cmp.Compare(a.machine.busyCount, b.machine.busyCount),
		cmp.Compare(a.machine.usedCount, b.machine.usedCount),
		cmp.Compare(b.id, a.id),
	)
}
