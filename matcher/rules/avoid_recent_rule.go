package rules

import (
	"slices"
	"time"
)

// avoidRecentRule separates recent opponents until one of their tickets has waited for a delay. The delay decreases
// linearly from Until, just after their match, to 0, AvoidRecent after it.
type avoidRecentRule struct{ baseRule }

func (avoidRecentRule) precomputeValues(ticket *Ticket) ruleValues {
	var opponentIDs []string
	for i := range ticket.Players {
		for _, opponent := range ticket.Players[i].Recent {
			opponentIDs = append(opponentIDs, opponent.ID)
		}
	}
	return ruleValues{values: newStringSet(opponentIDs)}
}

func (r avoidRecentRule) canAdd(_ *MatchProposal, others []Entry, entry Entry, now time.Time) bool {
	return !slices.ContainsFunc(others, func(other Entry) bool {
		delay := max(r.computeRematchDelay(entry, other), r.computeRematchDelay(other, entry))
		return delay > 0 && max(entry.Wait(now), other.Wait(now)) < delay
	})
}

// computeRematchDelay returns the longest delay for a recent opponent of entry who is in other, or 0.
func (r avoidRecentRule) computeRematchDelay(entry, other Entry) time.Duration {
	var maxDelay time.Duration
	for i := range other.Ticket.Players {
		playerID := other.Ticket.Players[i].ID
		if !r.getValues(entry).values.contains(playerID) {
			continue
		}

		for j := range entry.Ticket.Players {
			for _, opponent := range entry.Ticket.Players[j].Recent {
				if opponent.ID == playerID {
					remainingFraction := 1 - opponent.Ago/r.AvoidRecent.Seconds()
					maxDelay = max(maxDelay, time.Duration(float64(r.Until)*remainingFraction))
				}
			}
		}
	}
	return maxDelay
}
