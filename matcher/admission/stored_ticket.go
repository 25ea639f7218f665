package admission

import (
	"slices"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
)

// PrepareStoredTicket is PrepareTicket for a ticket that may have been admitted under another configuration version. It
// ignores the roles that mode does not have.
func PrepareStoredTicket(mode *rules.Mode, ticket *rules.Ticket) error {
	for i := range ticket.Players {
		player := &ticket.Players[i]
		player.Roles = filterRoles(mode, player.Roles)
	}
	return PrepareTicket(mode, ticket)
}

// RelocateTicket is PrepareStoredTicket, but changes ticket.Region if mode can match the ticket only in another region.
// A ticket with readings moves to the region of its nearest datacenter. One without moves to a region that now contains
// a datacenter that its region had in origin. If no region is valid, the error is that of the ticket's own region.
func RelocateTicket(mode *rules.Mode, ticket *rules.Ticket, origin *config.Config) error {
	ownRegionErr := PrepareStoredTicket(mode, ticket)
	if ownRegionErr == nil {
		return nil
	}

	ownRegion := ticket.Region
	for _, region := range listSuccessorRegions(mode.CompiledConfig, ticket, origin) {
		ticket.Region = region
		if err := PrepareTicket(mode, ticket); err == nil {
			return nil
		}
	}
	ticket.Region = ownRegion
	return ownRegionErr
}

// listSuccessorRegions returns the regions to try for ticket, in order. The empty name lets PrepareTicket select one.
func listSuccessorRegions(current *rules.CompiledConfig, ticket *rules.Ticket, origin *config.Config) []string {
	if slices.ContainsFunc(ticket.Players, hasReadings) || len(origin.Regions) == 0 || len(current.Regions) == 0 {
		return []string{""}
	}

	var regions []string
	for _, datacenter := range origin.Regions[ticket.Region].Datacenters {
		if region, ok := current.RegionByDatacenter[datacenter]; ok {
			regions = append(regions, region)
		}
	}
	return regions
}
