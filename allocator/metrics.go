package allocator

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

// unknownLabel replaces a build or datacenter that no host, server or configuration names. Such a name is arbitrary
// text from a client, and would make the number of time series unbounded.
const unknownLabel = "(unknown)"

var (
	serverWaitSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "muster_server_wait_seconds",
		Help:    "The time from a match being accepted until it has a server.",
		Buckets: prometheus.ExponentialBuckets(0.003125, 2, 16),
	}, []string{"fleet"})

	warmTargetDesc       = newGroupDesc("muster_fleet_warm_target", "Servers that should be warm or booting.")
	serversDesc          = newGroupDesc("muster_fleet_servers", "Game servers, by state.", "state")
	waitingMatchesDesc   = newGroupDesc("muster_fleet_waiting_matches", "Matches that wait for a server.")
	bootSecondsDesc      = newGroupDesc("muster_fleet_boot_seconds", "The mean measured boot time.")
	failingHostsDesc     = newGroupDesc("muster_fleet_failing_hosts", "Hosts whose servers do not start.")
	silentHostsDesc      = newGroupDesc("muster_fleet_silent_hosts", "Hosts that have missed their heartbeats.")
	quarantinedHostsDesc = newGroupDesc(
		"muster_fleet_quarantined_hosts",
		"Hosts that are quarantined because no player connected to them.",
	)

	fleetGauges = &fleetCollector{}
)

func init() {
	prometheus.MustRegister(fleetGauges)
}

// newGroupDesc describes a metric that is labelled with a groupKey, followed by extraLabels.
func newGroupDesc(name, help string, extraLabels ...string) *prometheus.Desc {
	labels := append([]string{"fleet", "datacenter", "build"}, extraLabels...)
	return prometheus.NewDesc(name, help, labels, nil)
}

// fleetCollector exports the latest fleet status. Only the lease holder exports it, so sums over nodes are correct.
type fleetCollector struct {
	status atomic.Pointer[api.FleetStatus]
}

// unhealthyHostCounts counts the hosts of one group.
type unhealthyHostCounts struct {
	failing     int
	silent      int
	quarantined int
}

// setStatus replaces the exported status. With nil, the collector exports nothing.
func (c *fleetCollector) setStatus(status *api.FleetStatus) {
	c.status.Store(status)
}

// Describe implements prometheus.Collector.
func (*fleetCollector) Describe(out chan<- *prometheus.Desc) {
	out <- warmTargetDesc
	out <- serversDesc
	out <- waitingMatchesDesc
	out <- bootSecondsDesc
	out <- failingHostsDesc
	out <- silentHostsDesc
	out <- quarantinedHostsDesc
}

// Collect implements prometheus.Collector.
func (c *fleetCollector) Collect(out chan<- prometheus.Metric) {
	status := c.status.Load()
	if status == nil {
		return
	}

	hostCountsByGroup := countUnhealthyHosts(status.Hosts)
	for _, group := range status.Groups {
		sendGauge := func(desc *prometheus.Desc, value float64, extraLabels ...string) {
			labels := append([]string{group.Fleet, group.Datacenter, group.Build}, extraLabels...)
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		}
		sendGauge(warmTargetDesc, float64(group.Target))
		sendGauge(waitingMatchesDesc, float64(group.WaitingMatches))
		sendGauge(bootSecondsDesc, group.BootSeconds)

		hostCounts := hostCountsByGroup[groupKey{group.Fleet, group.Datacenter, group.Build}]
		sendGauge(failingHostsDesc, float64(hostCounts.failing))
		sendGauge(silentHostsDesc, float64(hostCounts.silent))
		sendGauge(quarantinedHostsDesc, float64(hostCounts.quarantined))

		sendGauge(serversDesc, float64(group.Booting), string(api.ServerBooting))
		sendGauge(serversDesc, float64(group.Warm), string(api.ServerWarm))
		sendGauge(serversDesc, float64(group.Allocated), string(api.ServerAllocated))
		sendGauge(serversDesc, float64(group.InUse), string(api.ServerInUse))
		sendGauge(serversDesc, float64(group.Draining), string(api.ServerDraining))
		sendGauge(serversDesc, float64(group.Unavailable), "UNAVAILABLE")
	}
}

func countUnhealthyHosts(hosts []api.Host) map[groupKey]unhealthyHostCounts {
	countsByGroup := map[groupKey]unhealthyHostCounts{}
	for _, host := range hosts {
		key := groupKey{host.Fleet, host.Datacenter, host.Build}
		counts := countsByGroup[key]
		if host.Silent {
			counts.silent++
		}
		if host.Quarantine != nil {
			counts.quarantined++
		} else if host.Error != "" {
			counts.failing++
		}
		countsByGroup[key] = counts
	}
	return countsByGroup
}

// mergeUnknownLabels returns status with unknown names replaced by unknownLabel, and sums the groups that then have the
// same labels. Such groups have no servers, so only their targets and waiting matches need to be summed.
func (m *capacityModel) mergeUnknownLabels(status *api.FleetStatus) *api.FleetStatus {
	isActive := func(group *serverGroup) bool { return group.active }
	mergedByLabels := map[groupKey]api.FleetGroup{}
	for _, groupStatus := range status.Groups {
		group := m.groupByKey[groupKey{groupStatus.Fleet, groupStatus.Datacenter, groupStatus.Build}]
		if groupStatus.Build != "" && !group.active {
			groupStatus.Build = unknownLabel
		}
		if groupStatus.Datacenter != "" && !slices.ContainsFunc(group.datacenter.groups, isActive) {
			groupStatus.Datacenter = unknownLabel
		}

		labels := groupKey{groupStatus.Fleet, groupStatus.Datacenter, groupStatus.Build}
		groupStatus.Target += mergedByLabels[labels].Target
		groupStatus.WaitingMatches += mergedByLabels[labels].WaitingMatches
		mergedByLabels[labels] = groupStatus
	}
	return &api.FleetStatus{Groups: slices.Collect(maps.Values(mergedByLabels)), Hosts: status.Hosts}
}

// observeServerWaits records in serverWaitSeconds how long each of boundMatches was pending.
func observeServerWaits(pendingMatches []pendingMatch, boundMatches []*model.Match) {
	boundAtByMatch := make(map[int64]time.Time, len(boundMatches))
	for _, match := range boundMatches {
		boundAtByMatch[match.ID] = match.StateSince
	}
	for _, match := range pendingMatches {
		if boundAt, ok := boundAtByMatch[match.matchID]; ok {
			wait := boundAt.Sub(match.waitingSince)
			serverWaitSeconds.WithLabelValues(match.requirements.Fleet).Observe(wait.Seconds())
		}
	}
}
