package rules

import (
	"math"
	"slices"
	"time"
)

// Tolerance is added to inclusive limits, so that floating-point rounding does not reject a value at the limit.
const Tolerance = 1e-9

// Rule is one constraint of a mode.
type Rule interface {
	// Name returns the rule's key in the configuration.
	Name() string
	// Check describes how proposal violates the rule, or returns "". It does not check seated entries against each
	// other.
	Check(proposal *MatchProposal, now time.Time) string
}

// Violation is a rule that a proposal or a ticket does not satisfy.
type Violation struct {
	Rule   string
	Detail string
}

func (v *Violation) Error() string {
	return v.Rule + ": " + v.Detail
}

// Validate checks a new match or a backfill against every rule, independently of the search that found it. Its error
// is a *Violation.
func (m *Mode) Validate(proposal *MatchProposal, now time.Time) error {
	for _, rule := range m.rules {
		if detail := rule.Check(proposal, now); detail != "" {
			return &Violation{Rule: rule.Name(), Detail: detail}
		}
	}
	return nil
}

// FindPairViolation returns the name of the first rule that prevents two queued tickets from sharing a match at now,
// or "".
func (m *Mode) FindPairViolation(first, second *Ticket, now time.Time) string {
	if first.ServerBuild != second.ServerBuild {
		return buildRuleName
	}
	if !hasCommonDatacenter(first, second, now) {
		return datacenterRuleName
	}
	band := min(m.Band(first, first.Wait(now)), m.Band(second, second.Wait(now)))
	if math.Abs(first.Rating-second.Rating) > band+Tolerance {
		return skillBandRuleName
	}
	if len(m.conditions) == 0 {
		return "" // before the allocations below
	}

	var proposal MatchProposal
	pair := [2]Entry{{Ticket: first}, {Ticket: second}}
	for _, condition := range m.conditions {
		if !condition.canAdd(&proposal, nil, pair[0], now) || !condition.canAdd(&proposal, pair[:1], pair[1], now) {
			return condition.name
		}
	}
	return ""
}

// hasCommonDatacenter reports whether both tickets may use some datacenter at now.
func hasCommonDatacenter(first, second *Ticket, now time.Time) bool {
	if first.AnyDatacenter && second.AnyDatacenter {
		return true
	}
	if first.AnyDatacenter {
		return hasCommonDatacenter(second, first, now)
	}

	return slices.ContainsFunc(first.Datacenters, func(firstOption DatacenterOption) bool {
		secondOption, isUsable := second.FindDatacenter(firstOption.Datacenter)
		return isUsable && first.Wait(now) >= firstOption.After && second.Wait(now) >= secondOption.After
	})
}
