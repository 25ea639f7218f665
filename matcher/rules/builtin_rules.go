package rules

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// The names of the built-in rules. Each is the configuration key or request field that controls the rule.
const (
	shapeRuleName      = "teams"
	skillBandRuleName  = "skill_band"
	datacenterRuleName = "max_ping"
	buildRuleName      = "build"
	roleRuleName       = "roles"
	teamGapRuleName    = "max_team_gap"
)

// skillBandRule requires every ticket's rating to be within the band of every other ticket.
type skillBandRule struct{ mode *Mode }

func (skillBandRule) Name() string {
	return skillBandRuleName
}

func (r skillBandRule) Check(proposal *MatchProposal, now time.Time) string {
	var allTickets, newTickets ratingExtremes
	for _, entry := range proposal.Entries {
		allTickets.addTicket(entry.Ticket)
		if !entry.IsSeated() {
			newTickets.addTicket(entry.Ticket)
		}
	}

	for _, entry := range proposal.Entries {
		band := r.mode.Band(entry.Ticket, entry.Wait(now))
		others := allTickets
		if entry.IsSeated() {
			others = newTickets
		}

		for _, other := range [...]*Ticket{others.lowest, others.highest} {
			if other == nil {
				continue
			}
			if distance := math.Abs(entry.Ticket.Rating - other.Rating); distance > band+Tolerance {
				const format = "ticket %d is %g from ticket %d, whose band is %g"
				return fmt.Sprintf(format, other.ID, distance, entry.Ticket.ID, band)
			}
		}
	}
	return ""
}

// ratingExtremes holds the lowest and the highest rated ticket of a set. Both are nil for an empty set.
type ratingExtremes struct {
	lowest  *Ticket
	highest *Ticket
}

func (e *ratingExtremes) addTicket(ticket *Ticket) {
	if e.lowest == nil || ticket.Rating < e.lowest.Rating {
		e.lowest = ticket
	}
	if e.highest == nil || ticket.Rating > e.highest.Rating {
		e.highest = ticket
	}
}

// datacenterRule requires that every new ticket may use the proposal's datacenter at its current wait.
type datacenterRule struct{}

func (datacenterRule) Name() string {
	return datacenterRuleName
}

func (datacenterRule) Check(proposal *MatchProposal, now time.Time) string {
	for _, entry := range proposal.Entries {
		if entry.IsSeated() {
			continue
		}
		option, isUsable := entry.Ticket.FindDatacenter(proposal.Datacenter)
		if !isUsable || entry.Wait(now) < option.After {
			return fmt.Sprintf("datacenter %q is not allowed for ticket %d", proposal.Datacenter, entry.Ticket.ID)
		}
	}
	return ""
}

// buildRule requires all tickets to have the same ServerBuild.
type buildRule struct{}

func (buildRule) Name() string {
	return buildRuleName
}

func (buildRule) Check(proposal *MatchProposal, _ time.Time) string {
	first := proposal.Entries[0].Ticket
	for _, entry := range proposal.Entries {
		if entry.Ticket.ServerBuild != first.ServerBuild {
			return fmt.Sprintf("tickets %d and %d need different builds", first.ID, entry.Ticket.ID)
		}
	}
	return ""
}

// teamGapRule limits Quality.Gap according to the wait of the oldest entry.
type teamGapRule struct{ mode *Mode }

func (teamGapRule) Name() string {
	return teamGapRuleName
}

func (r teamGapRule) Check(proposal *MatchProposal, now time.Time) string {
	if len(r.mode.MaxTeamGap) == 0 {
		return ""
	}

	maxGap := r.mode.MaxTeamGap.At(proposal.OldestEntry().Wait(now))
	if proposal.MatchID != 0 {
		// Players who left may have widened the gap past the limit. A backfill is valid if it does not widen it more.
		stored := *proposal
		stored.Entries = slices.DeleteFunc(slices.Clone(proposal.Entries), func(entry Entry) bool {
			return !entry.IsSeated()
		})
		maxGap = max(maxGap, r.mode.MeasureQuality(&stored).Gap)
	}

	if gap := r.mode.MeasureQuality(proposal).Gap; gap > maxGap+Tolerance {
		return fmt.Sprintf("the teams are %g apart, and the limit is %g", gap, maxGap)
	}
	return ""
}
