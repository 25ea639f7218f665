package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// listQueueWarnings describes the conditions that prevent tickets from being matched.
func listQueueWarnings(compiledConfig *rules.CompiledConfig, queues []api.QueueStatus, pools []poolStatus) []string {
	if len(compiledConfig.Modes) == 0 {
		return []string{"No configuration has been applied. Run: muster apply muster.yaml"}
	}

	var warnings []string
	if !slices.ContainsFunc(pools, func(pool poolStatus) bool { return pool.IsLeased }) {
		warnings = append(warnings, "No matcher holds a pool, so nobody is being matched.")
	}
	for _, queue := range queues {
		mode := compiledConfig.Modes[queue.GameMode]
		isStalled := mode != nil && queue.Recent == nil && queue.WaitingPlayers > 0
		switch {
		case queue.Paused:
			warnings = append(warnings, queue.GameMode+" is paused.")
		case isStalled && queue.WaitingPlayers < mode.PlayerCount():
			const format = "%s in %s has too few players: %d of %d."
			warning := fmt.Sprintf(format, queue.GameMode, queue.Region, queue.WaitingPlayers, mode.PlayerCount())
			warnings = append(warnings, warning)
		}
	}
	// A paused mode has a queue in each region, and needs only one warning.
	return slices.Compact(warnings)
}

// listFleetWarnings describes the conditions that prevent matches from getting servers.
func listFleetWarnings(fleet *api.FleetStatus) []string {
	var warnings []string
	for _, group := range fleet.Groups {
		if warning := getGroupWarning(group); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	for _, host := range fleet.Hosts {
		if warning := getHostWarning(host); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func getGroupWarning(group api.FleetGroup) string {
	name := formatGroupName(group.Fleet, group.Datacenter, group.Build)
	serverCount := group.Warm + group.Booting
	isBelowHalfOfTarget := 2*serverCount < group.Target
	switch {
	case group.WaitingMatches > 0 && group.Warm == 0:
		return fmt.Sprintf("%s has no warm server. Matches waiting: %d.", name, group.WaitingMatches)
	case isBelowHalfOfTarget:
		return fmt.Sprintf("%s has %d servers warm or booting, for a target of %d.", name, serverCount, group.Target)
	}
	return ""
}

func getHostWarning(host api.Host) string {
	name := fmt.Sprintf("%q of %s", host.Name, formatGroupName(host.Fleet, host.Datacenter, host.Build))
	switch {
	case host.Silent:
		return fmt.Sprintf("Host %s sends no heartbeats, and gets no matches.", name)
	case host.Quarantine != nil:
		const format = "Host %s is quarantined: no player connected to its last %d matches. Next trial: %s UTC."
		retryTime := host.Quarantine.RetryAt.UTC().Format(time.TimeOnly)
		return fmt.Sprintf(format, name, host.Quarantine.FailedMatches, retryTime)
	case host.Error != "":
		return fmt.Sprintf("Servers do not start on %s: %q", name, host.Error)
	}
	return ""
}

// formatGroupName names a fleet, with its datacenter and build unless they are empty.
func formatGroupName(fleet, datacenter, build string) string {
	name := fleet
	if build != "" {
		name += fmt.Sprintf(" (build %q)", build)
	}
	if datacenter != "" {
		name += " in " + datacenter
	}
	return name
}
