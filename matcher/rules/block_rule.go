package rules

import (
	"slices"
	"time"
)

// blockRule separates a player from the players whose IDs are in their list attribute. It expires according to the wait
// of the ticket that blocks, not of the one that is blocked.
type blockRule struct{ baseRule }

func (r blockRule) precomputeValues(ticket *Ticket) ruleValues {
	blockedIDs := collectAttributeValues(ticket, r.Block)
	return ruleValues{values: blockedIDs, filter: newBloomFilter(blockedIDs)}
}

func (r blockRule) canAdd(_ *MatchProposal, others []Entry, entry Entry, now time.Time) bool {
	return !slices.ContainsFunc(others, func(other Entry) bool {
		return r.isBlocking(entry, other, now) || r.isBlocking(other, entry, now)
	})
}

// isBlocking reports whether blocker currently blocks a player of target.
func (r blockRule) isBlocking(blocker, target Entry, now time.Time) bool {
	blockedIDs := r.getValues(blocker)
	for i := range target.Ticket.Players {
		playerID := target.Ticket.Players[i].ID
		if blockedIDs.filter.mayContain(playerID) && blockedIDs.values.contains(playerID) {
			return !r.isExpired(blocker, now)
		}
	}
	return false
}
