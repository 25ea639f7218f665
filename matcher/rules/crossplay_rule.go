package rules

import (
	"slices"
	"time"
)

// crossplayRule allows different values of an attribute, such as the platform, only among players who consent. It
// expires according to the wait of the ticket that opts out.
type crossplayRule struct{ baseRule }

func (r crossplayRule) precomputeValues(ticket *Ticket) ruleValues {
	precomputed := ruleValues{
		values:        collectAttributeValues(ticket, r.Crossplay),
		hasConstraint: collectAttributeValues(ticket, r.Consent).contains("false"),
	}
	if len(precomputed.values) != 1 {
		return precomputed
	}

	precomputed.indexKeys = precomputed.values
	if precomputed.hasConstraint {
		precomputed.lookupKeys = precomputed.values
	}
	return precomputed
}

func (r crossplayRule) canAdd(_ *MatchProposal, others []Entry, entry Entry, now time.Time) bool {
	values := r.getValues(entry).values
	if len(values) > 1 && r.isOptedOut(entry, now) {
		return false
	}

	return !slices.ContainsFunc(others, func(other Entry) bool {
		isMixed := !slices.Equal(values, r.getValues(other).values)
		return isMixed && (r.isOptedOut(entry, now) || r.isOptedOut(other, now))
	})
}

func (r crossplayRule) isOptedOut(entry Entry, now time.Time) bool {
	return r.getValues(entry).hasConstraint && !r.isExpired(entry, now)
}
