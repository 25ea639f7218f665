package rules

import (
	"fmt"
	"time"

	"github.com/muster/muster/db/config"
)

// condition is a configured rule that is monotonic: once a set of tickets violates it, so does every superset. A search
// can therefore check it as each ticket is added, and Check does the same for a whole proposal.
type condition struct {
	name string
	// description states the requirement, for error messages.
	description string
	evaluator
}

// evaluator is the logic of one type of condition.
type evaluator interface {
	// precomputeValues returns the values of ticket that canAdd needs.
	precomputeValues(ticket *Ticket) ruleValues
	// canAdd reports whether entry may share a match with others. It may read the MatchID and Setup of proposal, but
	// not its Entries.
	canAdd(proposal *MatchProposal, others []Entry, entry Entry, now time.Time) bool
}

// ruleValues is what one condition precomputes for one ticket. Each evaluator uses only some of the fields.
type ruleValues struct {
	values stringSet
	filter *bloomFilter // of values, for a block rule
	number float64
	// hasConstraint is true if the ticket restricts which tickets it accepts under the rule.
	hasConstraint bool
	// indexKeys and lookupKeys guide the search: a ticket whose indexKeys contain one of this ticket's lookupKeys is
	// likely to be compatible with it.
	indexKeys  []string
	lookupKeys []string
}

// baseRule is embedded in every evaluator.
type baseRule struct {
	*config.Rule
	conditionIndex int // in Mode.conditions and Ticket.ruleValues
}

func (r baseRule) getValues(entry Entry) *ruleValues {
	return &entry.Ticket.ruleValues[r.conditionIndex]
}

// isExpired reports whether entry has waited for the rule's `until`, after which the rule does not apply to it.
func (r baseRule) isExpired(entry Entry, now time.Time) bool {
	return r.Until != config.Wait(config.Never) && entry.Wait(now) >= time.Duration(r.Until)
}

func (c condition) Name() string {
	return c.name
}

func (c condition) Check(proposal *MatchProposal, now time.Time) string {
	accepted := make([]Entry, 0, len(proposal.Entries))
	for _, entry := range proposal.Entries {
		if entry.IsSeated() {
			accepted = append(accepted, entry)
		}
	}

	for _, entry := range proposal.Entries {
		if entry.IsSeated() {
			continue
		}
		if !c.canAdd(proposal, accepted, entry, now) {
			return fmt.Sprintf("ticket %d may not join: %s", entry.Ticket.ID, c.description)
		}
		accepted = append(accepted, entry)
	}
	return ""
}

// PrecomputeRuleValues sets the ticket's PartitionKey, and the values that the mode's conditions read. Every player
// must have ResolvedAttributes if the mode has configured rules.
func (m *Mode) PrecomputeRuleValues(ticket *Ticket) {
	ticket.PartitionKey = ""
	ticket.ruleValues = make([]ruleValues, len(m.conditions))
	for i, condition := range m.conditions {
		precomputed := condition.precomputeValues(ticket)

		overlap, isOverlap := condition.evaluator.(overlapRule)
		if isOverlap && overlap.isPartitioning() && len(precomputed.values) == 1 {
			// All tickets of a partition have this value, so an index on it would select nothing.
			ticket.PartitionKey += precomputed.values[0] + "\x00"
			precomputed.indexKeys = nil
			precomputed.lookupKeys = nil
		}
		ticket.ruleValues[i] = precomputed
	}
}

// FindUnsatisfiableRule returns the first condition that ticket violates on its own, both when it is queued and just
// before it expires. It returns nil if there is none.
func (m *Mode) FindUnsatisfiableRule(ticket *Ticket) *Violation {
	if len(m.conditions) == 0 {
		return nil // before the allocation of proposal
	}

	var proposal MatchProposal
	entry := Entry{Ticket: ticket}
	for _, condition := range m.conditions {
		isSatisfiable := condition.canAdd(&proposal, nil, entry, ticket.QueuedAt) ||
			condition.canAdd(&proposal, nil, entry, ticket.QueuedAt.Add(m.getMaxWait()))
		if !isSatisfiable {
			return &Violation{Rule: condition.name, Detail: condition.description}
		}
	}
	return nil
}

// CanAdd reports whether the mode's conditions allow adding ticket to proposal. It checks neither the built-in rules
// nor the expressions that need a complete match.
func (m *Mode) CanAdd(proposal *MatchProposal, ticket *Ticket, now time.Time) bool {
	for i := range m.conditions {
		if !m.conditions[i].canAdd(proposal, proposal.Entries, Entry{Ticket: ticket}, now) {
			return false
		}
	}
	return true
}

// IndexCount returns the number of conditions, each of which can index tickets.
func (m *Mode) IndexCount() int {
	return len(m.conditions)
}

// IndexKeys returns the keys under which one condition indexes the ticket.
func (t *Ticket) IndexKeys(conditionIndex int) []string {
	return t.ruleValues[conditionIndex].indexKeys
}

// LookupKeys returns the index keys of the tickets that are likely to be compatible with member, a ticket of proposal,
// under one condition. The best key is first. Tickets with other keys can also be compatible.
func (m *Mode) LookupKeys(proposal *MatchProposal, member *Ticket, conditionIndex int) []string {
	lookupKeys := member.ruleValues[conditionIndex].lookupKeys
	if overlap, ok := m.conditions[conditionIndex].evaluator.(overlapRule); ok && len(lookupKeys) > 0 {
		if chosen, ok := proposal.Chosen[overlap.attribute]; ok {
			return []string{chosen}
		}
	}
	return lookupKeys
}
