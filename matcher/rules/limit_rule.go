package rules

import (
	"slices"
	"strconv"
	"time"

	"github.com/muster/muster/db/config"
)

// limitRule limits the number of players who have the same value of an attribute, according to the shortest wait among
// the tickets that have that value.
type limitRule struct {
	baseRule
	// limitedValue is the only value that the rule limits. If it is empty, the rule limits each value separately.
	limitedValue string
}

func newLimitRule(base baseRule, attributeType config.Type) limitRule {
	rule := limitRule{baseRule: base, limitedValue: base.Value}
	if number, err := strconv.ParseFloat(base.Value, 64); err == nil && attributeType == config.Number {
		rule.limitedValue = formatNumber(number)
	}
	return rule
}

// precomputeValues returns sorted values with duplicates: each occurs once for every player who has it.
func (r limitRule) precomputeValues(ticket *Ticket) ruleValues {
	var values []string
	for i := range ticket.Players {
		for _, value := range newStringSet(getAttributeValues(&ticket.Players[i], r.Limit)) {
			if r.limitedValue == "" || value == r.limitedValue {
				values = append(values, value)
			}
		}
	}
	slices.Sort(values)
	return ruleValues{values: values}
}

func (r limitRule) canAdd(_ *MatchProposal, others []Entry, entry Entry, now time.Time) bool {
	if r.isExpired(entry, now) {
		return true
	}

	for _, value := range r.getValues(entry).values {
		playerCount := r.countPlayers(entry, value)
		shortestWait := entry.Wait(now)
		for _, other := range others {
			if otherCount := r.countPlayers(other, value); otherCount > 0 && !r.isExpired(other, now) {
				playerCount += otherCount
				shortestWait = min(shortestWait, other.Wait(now))
			}
		}
		if float64(playerCount) > r.Max.At(shortestWait)+Tolerance {
			return false
		}
	}
	return true
}

// countPlayers returns the number of entry's players who have value.
func (r limitRule) countPlayers(entry Entry, value string) int {
	values := r.getValues(entry).values
	start, _ := slices.BinarySearch(values, value)
	end := start
	for end < len(values) && values[end] == value {
		end++
	}
	return end - start
}
