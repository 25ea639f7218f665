package allocator

import (
	"math"
	"time"

	"github.com/muster/muster/db/model"
)

// earlyTrialDelay replaces the backoff of a quarantined host while its group has no other available host.
const earlyTrialDelay = 5 * time.Second

// hostRanking is what the selector needs from a fleet snapshot, by host ID. It is immutable once built.
type hostRanking struct {
	// priorities has the number of matches on each host's machine. A host that is due for a trial has math.MaxInt.
	priorities map[int64]int
	trials     map[int64]trialPermit
}

// trialPermit allows one match on a quarantined host, to test whether players can connect to it again.
type trialPermit struct {
	failureCount int  // the permit ends when the host has another failure
	early        bool // the backoff has not elapsed, but the group has no other host
}

// rankHosts builds the ranking. It must be called before planScaling, which changes the counts.
func (m *capacityModel) rankHosts(snapshot model.FleetSnapshot) *hostRanking {
	ranking := &hostRanking{priorities: map[int64]int{}, trials: map[int64]trialPermit{}}
	for _, group := range m.groups {
		for _, host := range group.hosts {
			ranking.priorities[host.id] = host.machine.busyCount
		}
	}

	for _, failure := range snapshot.Failures {
		if !failure.IsQuarantined() {
			continue
		}
		host := failure.Host
		group := m.getOrAddGroup(groupKey{host.Fleet, host.Datacenter, host.Build})
		isDue := !snapshot.ReadAt.Before(failure.GetRetryTime())
		isDueEarly := !group.hasAvailableHost && snapshot.ReadAt.Sub(failure.FailedAt) >= earlyTrialDelay
		if isDue || isDueEarly {
			ranking.trials[host.ID] = trialPermit{failureCount: int(failure.FailureCount), early: !isDue}
			ranking.priorities[host.ID] = math.MaxInt
		}
	}
	return ranking
}
