package allocator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/apiview"
)

func TestMergeUnknownLabels_ReplacesNamesThatOnlyAClientSent(t *testing.T) {
	t.Parallel()
	host := model.Host{ID: 1, Fleet: "arena", Datacenter: "fra", Build: "1", Slots: 4}
	snapshot := model.FleetSnapshot{Hosts: []model.HostStatus{{Host: host}}}
	pendingMatches := []pendingMatch{
		{options: []groupKey{{"arena", "fra", "1"}}},
		{options: []groupKey{{"arena", "fra", "unknown build"}}},
		{options: []groupKey{{"arena", "fra", "another unknown build"}}},
		{options: []groupKey{{"arena", "unknown datacenter", "1"}}},
	}
	capacity := buildCapacityModel(loadArenaConfig(t, "{}"), snapshot)
	capacity.forecastDemand(nil, pendingMatches, nil)
	snapshot.Targets = new(fleetScaler).updateTargets(time.Now(), capacity)

	status := capacity.mergeUnknownLabels(apiview.NewFleetStatus(&snapshot))

	waitingByLabels := map[string]int{}
	for _, group := range status.Groups {
		waitingByLabels[group.Datacenter+" "+group.Build] = group.WaitingMatches
	}
	require.Equal(t, map[string]int{"fra 1": 1, "fra (unknown)": 2, "(unknown) (unknown)": 1}, waitingByLabels)
}
