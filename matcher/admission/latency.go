package admission

import (
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// maxPingMs is the highest valid reading. The API removes higher ones as failed pings before admission.
const maxPingMs = 30_000

func hasReadings(player model.Player) bool {
	return len(player.Pings) > 0
}

// validateReadings checks the number, the names and the values of a player's latency readings.
func validateReadings(player *model.Player) error {
	if len(player.Pings) > model.MaxReadings {
		return newFieldError(model.CodeInvalid, "latency", "%q has over %d readings", player.ID, model.MaxReadings)
	}

	for i, ping := range player.Pings {
		if err := rules.ValidateText("latency", ping.Datacenter); err != nil {
			return err
		}
		if !isInRange(ping.Ms, 0, maxPingMs) {
			const format = "the ping of %q to %s must be from 0 to %d ms"
			return newFieldError(model.CodeInvalid, "latency", format, player.ID, ping.Datacenter, maxPingMs)
		}
		isDuplicate := slices.ContainsFunc(player.Pings[:i], func(earlier model.Ping) bool {
			return earlier.Datacenter == ping.Datacenter
		})
		if isDuplicate {
			return newFieldError(model.CodeInvalid, "latency", "%q has two readings for %s", player.ID, ping.Datacenter)
		}
	}
	return nil
}

// validateLowestPing rejects a player who has readings, but none for a configured datacenter within max_ping.
func validateLowestPing(mode *rules.Mode, player *model.Player) error {
	lowest := findLowestPing(mode, player)
	if len(player.Pings) > 0 && lowest.Ms == model.NoPing {
		const format = "there is no datacenter %.64q, and %q has no reading for one that exists"
		return newFieldError(model.CodeUnknownDatacenter, "latency", format, player.Pings[0].Datacenter, player.ID)
	}

	if limitMs := mode.MaxPing.Cap(); lowest.Ms > limitMs {
		const format = "the best ping of %q, %g ms to %s, is over the mode's limit of %g ms"
		return newFieldError(model.CodePingTooHigh, "latency", format, player.ID, lowest.Ms, lowest.Datacenter, limitMs)
	}
	return nil
}

// findLowestPing returns the player's lowest reading for a configured datacenter. If there is none, Ms is NoPing.
func findLowestPing(mode *rules.Mode, player *model.Player) model.Ping {
	lowest := model.Ping{Ms: model.NoPing}
	for _, ping := range player.Pings {
		isLower := lowest.Ms == model.NoPing || ping.Ms < lowest.Ms
		if isLower && isConfiguredDatacenter(mode, ping.Datacenter) {
			lowest = ping
		}
	}
	return lowest
}

// isConfiguredDatacenter is true for every name if the configuration lists no regions. Readings for other datacenters
// are ignored, not rejected, because tickets, parties and clients keep their readings when a datacenter is removed.
func isConfiguredDatacenter(mode *rules.Mode, datacenter string) bool {
	regionByDatacenter := mode.CompiledConfig.RegionByDatacenter
	_, ok := regionByDatacenter[datacenter]
	return ok || len(regionByDatacenter) == 0
}
