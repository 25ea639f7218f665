package apiview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

// NewDrained converts the result of a drain.
func NewDrained(result model.DrainResult) *api.Drained {
	return &api.Drained{Servers: result.ServerCount, Playing: result.PlayingCount}
}

// NewFleetStatus summarizes a snapshot: server counts and targets by group, hosts, and drained locations.
func NewFleetStatus(snapshot *model.FleetSnapshot) *api.FleetStatus {
	status := &api.FleetStatus{Groups: listFleetGroups(snapshot), Hosts: listHosts(snapshot)}
	for _, location := range snapshot.Drains {
		status.Drains = append(status.Drains, api.Place(location))
	}
	return status
}

// listHosts returns every host that has slots, followed by the standalone servers that are quarantined.
func listHosts(snapshot *model.FleetSnapshot) []api.Host {
	serverCounts := map[int64]int{}
	for _, servers := range snapshot.Servers {
		serverCounts[servers.HostID] += int(servers.Count)
	}

	var hosts []api.Host
	indexByID := map[int64]int{}
	for _, status := range snapshot.Hosts {
		indexByID[status.Host.ID] = len(hosts)
		hosts = append(hosts, newHost(&status, serverCounts[status.Host.ID], snapshot.Drains))
	}

	for _, failure := range snapshot.Failures {
		if !failure.IsQuarantined() {
			continue
		}
		if failure.Host.IsStandalone() {
			indexByID[failure.Host.ID] = len(hosts)
			hosts = append(hosts, newHost(&failure.HostStatus, 1, snapshot.Drains))
		}
		setQuarantine(&hosts[indexByID[failure.Host.ID]], &failure)
	}
	return hosts
}

func newHost(status *model.HostStatus, serverCount int, drains model.Drains) api.Host {
	host := &status.Host
	return api.Host{
		HostID:     api.ID(host.ID),
		Name:       host.Name,
		Fleet:      host.Fleet,
		Datacenter: host.Datacenter,
		Build:      host.Build,
		Slots:      int(host.Slots),
		Servers:    serverCount,
		Retiring:   host.Retiring,
		Drained:    drains.CoversHost(host.Datacenter, host.Name),
		Error:      host.Error,
		SeenAt:     host.SeenAt,
		Silent:     status.Silent,
	}
}

// setQuarantine sets host.Quarantine, and host.Error unless the host has reported an error of its own.
func setQuarantine(host *api.Host, failure *model.HostFailure) {
	host.Quarantine = &api.Quarantine{FailedMatches: int(failure.FailureCount), RetryAt: failure.GetRetryTime()}
	if host.Error == "" {
		host.Error = fmt.Sprintf("quarantined: no player connected to its last %d matches", failure.FailureCount)
	}
}

// fleetGroups indexes the groups of a fleet status while they are built.
type fleetGroups map[fleetGroupKey]*api.FleetGroup

type fleetGroupKey struct {
	fleet      string
	datacenter string
	build      string
}

func (g fleetGroups) getOrCreate(fleet, datacenter, build string) *api.FleetGroup {
	key := fleetGroupKey{fleet: fleet, datacenter: datacenter, build: build}
	if g[key] == nil {
		g[key] = &api.FleetGroup{Fleet: fleet, Datacenter: datacenter, Build: build}
	}
	return g[key]
}

// listFleetGroups returns the groups that have a target or a server, ordered by fleet, datacenter and build.
func listFleetGroups(snapshot *model.FleetSnapshot) []api.FleetGroup {
	groups := fleetGroups{}
	for _, target := range snapshot.Targets {
		group := groups.getOrCreate(target.Fleet, target.Datacenter, target.Build)
		group.Target = int(target.Target)
		group.WaitingMatches = int(target.WaitingMatches)
		group.MatchesPerSecond = target.MatchesPerSecond
		group.BootSeconds = target.BootTime.Seconds()
	}
	for _, servers := range snapshot.Servers {
		group := groups.getOrCreate(servers.Fleet, servers.Datacenter, servers.Build)
		addServerCount(group, &servers)
	}

	var sorted []api.FleetGroup
	for _, group := range groups {
		sorted = append(sorted, *group)
	}
	slices.SortFunc(sorted, func(a, b api.FleetGroup) int {
		return cmp.Or(
			cmp.Compare(a.Fleet, b.Fleet),
			cmp.Compare(a.Datacenter, b.Datacenter),
			cmp.Compare(a.Build, b.Build),
		)
	})
	return sorted
}

func addServerCount(group *api.FleetGroup, servers *model.ServerCount) {
	count := int(servers.Count)
	if servers.IsUnavailableIdle() {
		group.Unavailable += count
		return
	}
	switch servers.State {
	case model.ServerBooting:
		group.Booting += count
	case model.ServerWarm:
		group.Warm += count
	case model.ServerAllocated:
		group.Allocated += count
	case model.ServerInUse:
		group.InUse += count
	case model.ServerDraining:
		group.Draining += count
	}
}
