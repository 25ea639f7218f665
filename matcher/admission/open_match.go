package admission

import (
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// BuildBackfillInput converts an open match to the form in which the planner backfills it. It returns nil if mode
// does not admit one of the match's tickets.
func BuildBackfillInput(
	mode *rules.Mode,
	match *model.Match,
	tickets map[int64]*model.SeatedTicket,
) *rules.MatchProposal {
	proposal := &rules.MatchProposal{
		MatchID:    match.ID,
		Revision:   match.Revision,
		Datacenter: match.Datacenter,
		Setup:      match.Setup,
	}
	for i, seat := range match.Seats {
		isFirstOfTicket := i == 0 || match.Seats[i-1].TicketID != seat.TicketID
		if !isFirstOfTicket {
			continue
		}
		entry, err := buildSeatedEntry(mode, match, seat, tickets[seat.TicketID])
		if err != nil {
			return nil
		}
		proposal.Entries = append(proposal.Entries, entry)
	}
	return proposal
}

// buildSeatedEntry returns the entry of the ticket of seat, with only the players who are still in match.
func buildSeatedEntry(
	mode *rules.Mode,
	match *model.Match,
	seat *model.Seat,
	stored *model.SeatedTicket,
) (rules.Entry, error) {
	ticket := &rules.Ticket{
		ID:       seat.TicketID,
		QueuedAt: stored.QueuedAt,
		Region:   stored.Region,
		Rating:   stored.Rating,
		Details:  stored.Details,
	}
	// A replacement may have queued in a region that this configuration version does not have.
	if region, ok := mode.CompiledConfig.GetRegion(match.Datacenter); ok {
		ticket.Region = region
	}

	isPresent := func(playerID string) bool {
		playerSeat := match.FindSeat(playerID)
		return playerSeat != nil && playerSeat.TicketID == ticket.ID
	}
	if err := prepareSeatedTicket(mode, ticket, isPresent); err != nil {
		return rules.Entry{}, err
	}
	ticket.ServerBuild = match.Build

	entry := rules.Entry{Ticket: ticket, Team: seat.Team, SeatedAt: seat.SeatedAt}
	for _, player := range ticket.Players {
		role := match.FindSeat(player.ID).Role
		if role != "" {
			entry.Roles = append(entry.Roles, role)
		}
	}
	return entry, nil
}

// prepareSeatedTicket is PrepareStoredTicket for a ticket in a match. It removes the players for whom isPresent returns
// false. The ticket keeps the rating of the whole party.
func prepareSeatedTicket(mode *rules.Mode, ticket *rules.Ticket, isPresent func(playerID string) bool) error {
	if err := PrepareStoredTicket(mode, ticket); err != nil {
		return err
	}

	ticket.Players = slices.DeleteFunc(ticket.Players, func(player model.Player) bool { return !isPresent(player.ID) })
	if len(ticket.Players) > 0 {
		mode.PrecomputeRuleValues(ticket)
	}
	return nil
}
