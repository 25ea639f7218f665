package allocator

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/allocator/scaler"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// capacityModel is a fleet snapshot, arranged for the decisions of one scaling pass. A pending start, which is a server
// that was requested from a host and has not registered yet, counts as a booting server.
//
// A fleetDatacenter has a serverGroup for each build, and a group has hosts. Hosts with the same name, such as the
// agents of two builds, share a machine.
type capacityModel struct {
	config          *rules.CompiledConfig
	drains          model.Drains
	groups          []*serverGroup
	groupByKey      map[groupKey]*serverGroup
	datacenterByKey map[groupKey]*fleetDatacenter // the keys have no build
}

// fleetDatacenter is one fleet in one datacenter. Its builds share max_servers, and the slots of its machines.
type fleetDatacenter struct {
	fleetConfig   *config.Fleet
	drained       bool
	groups        []*serverGroup
	machineByName map[string]*machine

	remainingCapacity int // max_servers minus the servers that count toward it
	busyCount         int // servers with a match
	retiringCount     int // retired servers, whose capacity is about to become free
}

// machine has the totals of the hosts that share a name.
type machine struct {
	slotCount int
	usedCount int // servers in any state, and pending starts
	busyCount int // servers with a match
}

// serverGroup is the servers of one fleet, datacenter and build.
type serverGroup struct {
	key        groupKey
	datacenter *fleetDatacenter
	hosts      []*fleetHost
	idleCount  int // warm servers, booting servers and pending starts
	// active is set if the group has hosts or servers, or the configuration names it. An inactive group exists only
	// because a match requested it.
	active bool
	// hasAvailableHost is set if a host that is neither silent nor quarantined has servers, or can start them.
	hasAvailableHost bool

	matchesPerSecond float64       // as last published in warm_targets
	bootTime         time.Duration // the mean; 0 if no boot has been measured
	demand           scaler.Demand
	target           scaler.Target
}

// fleetHost is one row of the hosts table, with the counts of its servers.
type fleetHost struct {
	id      int64
	kind    model.HostKind
	machine *machine

	freeSlotCount     int
	pendingStartCount int
	bootingCount      int
	warmCount         int

	healthKey    int64
	failureCount int

	// acceptsStarts is set for an agent that may be asked to start servers.
	acceptsStarts bool
	// needsTrialServer is set for an agent that would accept starts if it were not quarantined.
	needsTrialServer bool
	// suspect hosts are asked to start servers last, because the selector prefers other hosts.
	suspect bool
	// unavailable hosts are silent or quarantined. Their idle servers count toward neither the target nor max_servers.
	unavailable bool
}

func buildCapacityModel(compiledConfig *rules.CompiledConfig, snapshot model.FleetSnapshot) *capacityModel {
	capacity := &capacityModel{
		config:          compiledConfig,
		drains:          snapshot.Drains,
		groupByKey:      map[groupKey]*serverGroup{},
		datacenterByKey: map[groupKey]*fleetDatacenter{},
	}

	// The newest host comes first, so that matches which accept any build are forecast for the latest build.
	hostByID := map[int64]*fleetHost{}
	for _, status := range slices.Backward(snapshot.Hosts) {
		hostByID[status.Host.ID] = capacity.addHost(status)
	}

	totalBootTimes := map[*serverGroup]time.Duration{}
	bootSampleCounts := map[*serverGroup]int32{}
	for _, servers := range snapshot.Servers {
		group := capacity.getOrAddGroup(groupKey{servers.Fleet, servers.Datacenter, servers.Build})
		group.addServers(servers)
		if host, ok := hostByID[servers.HostID]; ok {
			host.addServers(servers)
		}
		if servers.BootSampleCount > 0 {
			totalBootTimes[group] += servers.TotalBootTime
			bootSampleCounts[group] += servers.BootSampleCount
		}
	}
	capacity.addConfiguredGroups()

	// The published boot time applies only to groups that have no measured server at present.
	for _, target := range snapshot.Targets {
		group := capacity.getOrAddGroup(getTargetKey(target))
		group.matchesPerSecond = target.MatchesPerSecond
		group.bootTime = target.BootTime
	}
	for group, sampleCount := range bootSampleCounts {
		group.bootTime = totalBootTimes[group] / time.Duration(sampleCount)
	}
	return capacity
}

func (m *capacityModel) getOrAddGroup(key groupKey) *serverGroup {
	if group, ok := m.groupByKey[key]; ok {
		return group
	}
	datacenter := m.getOrAddDatacenter(key.fleet, key.datacenter)
	group := &serverGroup{key: key, datacenter: datacenter}
	m.groupByKey[key] = group
	m.groups = append(m.groups, group)
	datacenter.groups = append(datacenter.groups, group)
	return group
}

func (m *capacityModel) getOrAddDatacenter(fleetName, datacenterName string) *fleetDatacenter {
	key := groupKey{fleet: fleetName, datacenter: datacenterName}
	if datacenter, ok := m.datacenterByKey[key]; ok {
		return datacenter
	}
	// A fleet that was removed from the configuration gets a max_servers of 0, and so scales down to no servers.
	fleetConfig := cmp.Or(m.config.Fleets[fleetName], &config.Fleet{})
	datacenter := &fleetDatacenter{
		fleetConfig:       fleetConfig,
		remainingCapacity: fleetConfig.MaxServers,
		drained:           m.drains.CoversHost(datacenterName, ""),
		machineByName:     map[string]*machine{},
	}
	m.datacenterByKey[key] = datacenter
	return datacenter
}

func (m *capacityModel) addHost(status model.HostStatus) *fleetHost {
	stored := status.Host
	group := m.getOrAddGroup(groupKey{stored.Fleet, stored.Datacenter, stored.Build})
	isQuarantined := status.IsQuarantined()
	isDraining := stored.Retiring || m.drains.CoversHost(stored.Datacenter, stored.Name)
	isRunningAgent := stored.Kind == model.HostAgent && !status.Silent && !stored.Paused && !isDraining
	host := &fleetHost{
		id:               stored.ID,
		kind:             stored.Kind,
		machine:          &machine{},
		freeSlotCount:    int(stored.Slots),
		healthKey:        stored.HealthKey,
		failureCount:     int(status.FailureCount),
		acceptsStarts:    isRunningAgent && !isQuarantined,
		needsTrialServer: isRunningAgent && isQuarantined,
		unavailable:      status.Silent || isQuarantined,
	}

	// A silent host gets a machine of its own, so that a dead agent does not occupy the slots of its replacement.
	if !status.Silent {
		host.machine = cmp.Or(group.datacenter.machineByName[stored.Name], host.machine)
		group.datacenter.machineByName[stored.Name] = host.machine
	}
	host.machine.slotCount = max(host.machine.slotCount, int(stored.Slots))

	group.hosts = append(group.hosts, host)
	group.active = true
	if host.acceptsStarts {
		group.hasAvailableHost = true
	}
	group.addPendingStarts(host, int(stored.PendingStarts))
	return host
}

// addConfiguredGroups adds the configured groups that have no host yet. They then get a target, from which an external
// autoscaler can start the first machine.
func (m *capacityModel) addConfiguredGroups() {
	for fleetName, fleetConfig := range m.config.Fleets {
		builds := fleetConfig.ListServerBuilds()
		for _, region := range m.config.Regions {
			for _, datacenterName := range region.Datacenters {
				for _, build := range builds {
					m.getOrAddGroup(groupKey{fleetName, datacenterName, build}).active = true
				}
				keyWithoutBuild := groupKey{fleet: fleetName, datacenter: datacenterName}
				if m.datacenterByKey[keyWithoutBuild] == nil {
					m.getOrAddGroup(keyWithoutBuild).active = true
				}
			}
		}
	}
}

// markSuspectHosts marks the hosts whose failed and unconfirmed matches have reached maxUnconfirmedMatches.
func (m *capacityModel) markSuspectHosts(unconfirmed *unconfirmedMatches) {
	for _, group := range m.groups {
		for _, host := range group.hosts {
			unconfirmedCount := len(unconfirmed.getMatches(host.healthKey))
			host.suspect = host.failureCount+unconfirmedCount >= maxUnconfirmedMatches
		}
	}
}

// addPendingStarts updates every count that includes the pending starts of host. count may be negative.
func (g *serverGroup) addPendingStarts(host *fleetHost, count int) {
	host.pendingStartCount += count
	host.freeSlotCount -= count
	host.machine.usedCount += count
	if !host.unavailable {
		g.idleCount += count
		g.datacenter.remainingCapacity -= count
	}
}

func (g *serverGroup) addServers(servers model.ServerCount) {
	g.active = true
	if !servers.Unavailable && !servers.Retiring {
		g.hasAvailableHost = true
	}
	if servers.IsUnavailableIdle() {
		return
	}

	count := int(servers.Count)
	g.datacenter.remainingCapacity -= count
	switch servers.State {
	case model.ServerWarm, model.ServerBooting:
		g.idleCount += count
	case model.ServerAllocated, model.ServerInUse:
		g.datacenter.busyCount += count
	case model.ServerDraining:
		if servers.Retiring && !servers.Unavailable {
			g.datacenter.retiringCount += count
		}
	}
}

// getStartCapacity returns the number of additional servers that the group could have.
func (g *serverGroup) getStartCapacity() int {
	count := 0
	for _, host := range g.hosts {
		count += host.getStartCapacity()
		if host.kind == model.HostAgones {
			count = g.datacenter.fleetConfig.MaxServers // Agones adds pods on demand.
		}
	}
	return max(0, min(count, g.datacenter.remainingCapacity))
}

func (h *fleetHost) addServers(servers model.ServerCount) {
	count := int(servers.Count)
	h.freeSlotCount -= count
	h.machine.usedCount += count
	switch servers.State {
	case model.ServerWarm:
		h.warmCount += count
	case model.ServerBooting:
		h.bootingCount += count
	case model.ServerAllocated, model.ServerInUse:
		h.machine.busyCount += count
	case model.ServerDraining:
	}
}

// getUsableSlotCount returns the number of slots that are free on both the host and its machine. It may be negative.
func (h *fleetHost) getUsableSlotCount() int {
	return min(h.freeSlotCount, h.machine.slotCount-h.machine.usedCount)
}

// getStartCapacity returns the number of additional servers that the host could be asked to start.
func (h *fleetHost) getStartCapacity() int {
	if !h.acceptsStarts {
		return 0
	}
	return max(0, h.getUsableSlotCount())
}
