package allocator

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/scaler"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// loadArenaConfig returns a configuration with one fleet, "arena", whose settings are the YAML mapping fleetSettings.
func loadArenaConfig(t *testing.T, fleetSettings string) *rules.CompiledConfig {
	t.Helper()
	source := "fleets: {arena: " + fleetSettings + "}\nmodes: {duel: {teams: {count: 2, size: 1}, fleet: arena}}"
	compiledConfig, err := rules.Load("muster.yaml", []byte(source))
	require.NoError(t, err)
	return compiledConfig
}

// randomFleet has up to three machines, each with up to two agents of different builds.
type randomFleet struct {
	snapshot       model.FleetSnapshot
	pendingMatches []pendingMatch

	serverCount      int32
	serversByMachine map[string]int32
	shortageByBuild  map[string]int32 // pending matches minus booting servers
}

func generateFleet(seed uint64, slotCount int32) randomFleet {
	random := rand.New(rand.NewPCG(seed, 0))
	fleet := randomFleet{serversByMachine: map[string]int32{}, shortageByBuild: map[string]int32{}}
	for i := range int64(1 + random.IntN(6)) {
		host := model.Host{
			ID:         i + 1,
			Fleet:      "arena",
			Datacenter: "fra",
			Name:       fmt.Sprint(i / 2),
			Build:      fmt.Sprint(i % 2),
			Slots:      slotCount,
			Kind:       model.HostAgent,
			Paused:     random.IntN(5) == 0,
		}
		servers := model.ServerCount{
			Fleet:      "arena",
			Datacenter: "fra",
			Build:      host.Build,
			HostID:     host.ID,
			State:      model.ServerInUse,
			Count:      random.Int32N(3),
		}
		if random.IntN(2) == 0 {
			servers.State = model.ServerBooting
			fleet.shortageByBuild[host.Build] -= servers.Count
		}
		fleet.snapshot.Hosts = append(fleet.snapshot.Hosts, model.HostStatus{Host: host})
		fleet.snapshot.Servers = append(fleet.snapshot.Servers, servers)
		fleet.serversByMachine[host.Name] += servers.Count
		fleet.serverCount += servers.Count

		for range random.IntN(3) {
			match := pendingMatch{options: []groupKey{{"arena", "fra", host.Build}}}
			fleet.pendingMatches = append(fleet.pendingMatches, match)
			fleet.shortageByBuild[host.Build]++
		}
	}
	return fleet
}

func TestPlanScaling_ReachesTheTargetWithinEveryLimit(t *testing.T) {
	t.Parallel()
	const (
		maxServers int32 = 14
		minWarm    int32 = 3
		slotCount  int32 = 6
	)
	compiledConfig := loadArenaConfig(t, fmt.Sprintf("{min_warm: %d, max_servers: %d}", minWarm, maxServers))
	for seed := range uint64(500) {
		fleet := generateFleet(seed, slotCount)
		capacity := buildCapacityModel(compiledConfig, fleet.snapshot)
		capacity.forecastDemand(nil, fleet.pendingMatches, nil)
		new(fleetScaler).updateTargets(time.Unix(1, 0), capacity)

		plan := capacity.planScaling()
		require.Empty(t, plan.retireCounts, "seed %d", seed)

		startsByBuild := map[string]int32{}
		for hostID, startCount := range plan.startDeltas {
			host := fleet.snapshot.Hosts[hostID-1].Host
			require.False(t, host.Paused, "seed %d", seed)
			startsByBuild[host.Build] += startCount
			fleet.serversByMachine[host.Name] += startCount
			fleet.serverCount += startCount
		}
		require.LessOrEqual(t, fleet.serverCount, maxServers, "seed %d", seed)

		for _, status := range fleet.snapshot.Hosts {
			host := status.Host
			usedSlotCount := fleet.serversByMachine[host.Name]
			expectedStarts := max(0, minWarm+fleet.shortageByBuild[host.Build])
			require.LessOrEqual(t, usedSlotCount, slotCount, "seed %d", seed)
			require.LessOrEqual(t, startsByBuild[host.Build], expectedStarts, "seed %d", seed)
			if !host.Paused && usedSlotCount < slotCount && fleet.serverCount < maxServers {
				require.Equal(t, expectedStarts, startsByBuild[host.Build], "seed %d: capacity was left unused", seed)
			}
		}
	}
}

// hostFixture describes an agent with 8 slots on a machine of its own.
type hostFixture struct {
	inUseCount   int32
	warmCount    int32
	failureCount int32
}

// buildSnapshot numbers the hosts from 1.
func buildSnapshot(fixtures []hostFixture) model.FleetSnapshot {
	var snapshot model.FleetSnapshot
	for index, fixture := range fixtures {
		host := model.Host{
			ID:         int64(index + 1),
			Fleet:      "arena",
			Datacenter: "fra",
			Name:       fmt.Sprint(index),
			Slots:      8,
			Kind:       model.HostAgent,
		}
		snapshot.Hosts = append(snapshot.Hosts, model.HostStatus{Host: host, FailureCount: fixture.failureCount})

		countByState := map[model.ServerState]int32{
			model.ServerInUse: fixture.inUseCount,
			model.ServerWarm:  fixture.warmCount,
		}
		for state, count := range countByState {
			snapshot.Servers = append(snapshot.Servers, model.ServerCount{
				Fleet:       "arena",
				Datacenter:  "fra",
				HostID:      host.ID,
				State:       state,
				Count:       count,
				Unavailable: fixture.failureCount > 0,
			})
		}
	}
	return snapshot
}

func TestPlanScaling_PacksServersOntoBusyHosts(t *testing.T) {
	t.Parallel()
	compiledConfig := loadArenaConfig(t, "{}")
	for name, testCase := range map[string]struct {
		hosts    []hostFixture
		target   int
		expected scalingPlan
	}{
		"starts fill the busiest host first": {
			hosts:    []hostFixture{{}, {inUseCount: 2}, {inUseCount: 5}},
			target:   5,
			expected: scalingPlan{startDeltas: map[int64]int32{3: 3, 2: 2}},
		},
		"scaling down empties the idle host": {
			hosts:    []hostFixture{{warmCount: 2}, {inUseCount: 1, warmCount: 5}},
			target:   4,
			expected: scalingPlan{retireCounts: map[int64]int32{1: 2, 2: 1}},
		},
		"a quarantined host keeps one server, which does not count toward the target": {
			hosts:    []hostFixture{{warmCount: 4, failureCount: 3}, {}},
			target:   4,
			expected: scalingPlan{startDeltas: map[int64]int32{2: 4}, retireCounts: map[int64]int32{1: 3}},
		},
		"a quarantined host gets a server for its trial": {
			hosts:    []hostFixture{{failureCount: 3}},
			target:   4,
			expected: scalingPlan{startDeltas: map[int64]int32{1: 1}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			capacity := buildCapacityModel(compiledConfig, buildSnapshot(testCase.hosts))
			group := capacity.groupByKey[groupKey{fleet: "arena", datacenter: "fra"}]
			group.target = scaler.Target{Desired: testCase.target, Retained: testCase.target}

			plan := capacity.planScaling()

			// Formatting makes nil and empty maps equal.
			require.Equal(t, fmt.Sprintf("%+v", testCase.expected), fmt.Sprintf("%+v", plan))
		})
	}
}
