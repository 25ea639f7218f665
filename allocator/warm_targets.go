package allocator

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/muster/muster/allocator/scaler"
	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

const (
	// startRequestLatency is the approximate time from binding a server until an agent is asked to replace it.
	startRequestLatency = 500 * time.Millisecond
	// defaultLeadTime is the lead time of a group in which no boot has been measured.
	defaultLeadTime = 10 * time.Second

	// Published values are rounded, so that a row is not rewritten for every small change.
	rateStepsPerUnit  = 100
	bootTimePrecision = 10 * time.Millisecond
)

// updateTargets sets the target of each group. It returns the warm_targets rows, and keeps the sizers, of the groups
// that are active or have demand.
func (s *fleetScaler) updateTargets(now time.Time, capacity *capacityModel) []model.WarmTarget {
	var targets []model.WarmTarget
	sizers := map[groupKey]*scaler.Sizer{}
	for _, group := range capacity.groups {
		sizer := s.sizers[group.key]
		if sizer == nil {
			// Retaining all idle servers keeps a new lease holder from stopping any within scale_down_delay.
			sizer = scaler.RestoreSizer(now, group.matchesPerSecond, group.idleCount)
		}
		group.target = s.computeTarget(now, group, sizer)
		if !group.active && group.target.Retained == 0 && group.demand.WaitingCount == 0 {
			continue
		}

		sizers[group.key] = sizer
		targets = append(targets, model.WarmTarget{
			Fleet:            group.key.fleet,
			Datacenter:       group.key.datacenter,
			Build:            group.key.build,
			Target:           int32(group.target.Desired),
			WaitingMatches:   int32(group.demand.WaitingCount),
			MatchesPerSecond: math.Round(sizer.EstimateRate()*rateStepsPerUnit) / rateStepsPerUnit,
			BootTime:         group.bootTime.Round(bootTimePrecision),
		})
	}
	s.sizers = sizers
	return targets
}

// computeTarget updates sizer with the group's demand, and limits its target by drains, retired builds and max_servers.
func (s *fleetScaler) computeTarget(now time.Time, group *serverGroup, sizer *scaler.Sizer) scaler.Target {
	target := sizer.UpdateTarget(now, s.getSizerDemand(group))
	switch {
	case group.datacenter.drained:
		target = scaler.Target{}
	case !group.hasServedBuild():
		// Only the matches of tickets that were queued before the build was retired still need servers.
		target.Desired = group.demand.WaitingCount
	}

	maxIdleCount := max(0, group.datacenter.fleetConfig.MaxServers-group.datacenter.busyCount)
	target.Desired = min(target.Desired, maxIdleCount)
	return target
}

// getSizerDemand returns the group's forecast demand, completed with its lead time and its fleet's settings.
func (s *fleetScaler) getSizerDemand(group *serverGroup) scaler.Demand {
	fleetConfig := group.datacenter.fleetConfig
	if !group.hasServedBuild() {
		return scaler.Demand{WaitingCount: group.demand.WaitingCount, ScaleDownDelay: fleetConfig.ScaleDownDelay}
	}

	demand := group.demand
	demand.ScaleDownDelay = fleetConfig.ScaleDownDelay
	demand.LeadTime = defaultLeadTime
	if group.bootTime > 0 {
		demand.LeadTime = group.bootTime + startRequestLatency + s.snapshotInterval
	}
	if group.active {
		demand.MinWarm = fleetConfig.MinWarm
	}
	return demand
}

// saveTargets writes the targets that differ from storedTargets, and deletes the stored targets that no longer exist.
func (s *fleetScaler) saveTargets(ctx context.Context, storedTargets, targets []model.WarmTarget) error {
	obsoleteTargets := map[groupKey]model.WarmTarget{}
	for _, target := range storedTargets {
		obsoleteTargets[getTargetKey(target)] = target
	}

	var params sqlc.WarmTargetsSaveParams
	for _, target := range targets {
		key := getTargetKey(target)
		if obsoleteTargets[key] != target {
			params.Fleets = append(params.Fleets, target.Fleet)
			params.Datacenters = append(params.Datacenters, target.Datacenter)
			params.Builds = append(params.Builds, target.Build)
			params.Targets = append(params.Targets, target.Target)
			params.WaitingMatches = append(params.WaitingMatches, target.WaitingMatches)
			params.Rates = append(params.Rates, target.MatchesPerSecond)
			params.BootTimes = append(params.BootTimes, target.BootTime)
		}
		delete(obsoleteTargets, key)
	}
	if len(params.Fleets) == 0 && len(obsoleteTargets) == 0 {
		return nil
	}

	err := s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		for key := range obsoleteTargets {
			tx.Defer(func(q *sqlc.Queries) error {
				return q.WarmTargetsDelete(ctx, key.fleet, key.datacenter, key.build)
			})
		}
		tx.Defer(func(q *sqlc.Queries) error { return q.WarmTargetsSave(ctx, params) })
		return nil
	})
	if err != nil {
		return fmt.Errorf("save the warm targets: %w", err)
	}
	return nil
}

func getTargetKey(target model.WarmTarget) groupKey {
	return groupKey{fleet: target.Fleet, datacenter: target.Datacenter, build: target.Build}
}
