package rules

import (
	"slices"
	"time"

	"github.com/muster/muster/db/config"
)

// overlapRule requires minCommonCount values of an attribute that all players accept. It also implements `same`, which
// is an overlap of lists of one. A player with an empty list accepts any value, and so does a ticket for which the rule
// has expired.
type overlapRule struct {
	baseRule
	attribute      string
	minCommonCount int
}

// precomputeValues intersects the players' lists. lookupKeys keeps the order of the first list that is not empty.
func (r overlapRule) precomputeValues(ticket *Ticket) ruleValues {
	var common []string
	hasConstraint := false
	for i := range ticket.Players {
		values := getAttributeValues(&ticket.Players[i], r.attribute)
		if len(values) == 0 {
			continue
		}
		if !hasConstraint {
			hasConstraint = true
			common = values
			continue
		}

		accepted := newStringSet(values)
		common = slices.DeleteFunc(slices.Clone(common), func(value string) bool { return !accepted.contains(value) })
	}

	commonSet := newStringSet(common)
	return ruleValues{values: commonSet, hasConstraint: hasConstraint, indexKeys: commonSet, lookupKeys: common}
}

func (r overlapRule) canAdd(proposal *MatchProposal, others []Entry, entry Entry, now time.Time) bool {
	if !r.getValues(entry).hasConstraint || r.isExpired(entry, now) {
		return true
	}

	// Once a value is chosen, entry must accept it. For a backfill that is the only requirement.
	if chosen, ok := proposal.Chosen[r.attribute]; ok {
		if !r.isAccepted(entry, chosen, now) {
			return false
		}
		if proposal.MatchID != 0 {
			return true
		}
	}

	commonCount := 0
	for _, value := range r.getValues(entry).values {
		if !r.isAcceptedByAll(others, value, now) {
			continue
		}
		commonCount++
		if commonCount == r.minCommonCount {
			return true
		}
	}
	return false
}

func (r overlapRule) isAccepted(entry Entry, value string, now time.Time) bool {
	precomputed := r.getValues(entry)
	return !precomputed.hasConstraint || precomputed.values.contains(value) || r.isExpired(entry, now)
}

func (r overlapRule) isAcceptedByAll(entries []Entry, value string, now time.Time) bool {
	return !slices.ContainsFunc(entries, func(entry Entry) bool { return !r.isAccepted(entry, value, now) })
}

// isPartitioning reports whether this is a `same` rule that never expires.
func (r overlapRule) isPartitioning() bool {
	return r.Same != "" && r.Until == config.Wait(config.Never)
}
