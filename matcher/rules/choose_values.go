package rules

import (
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

// ChooseValues sets proposal.Chosen for a new match. For each overlap rule, and each `same` rule on a text attribute,
// it chooses a value that every ticket accepts.
func (m *Mode) ChooseValues(proposal *MatchProposal, now time.Time) {
	proposal.Chosen = nil
	for _, condition := range m.conditions {
		rule, isOverlap := condition.evaluator.(overlapRule)
		if !isOverlap || (rule.Same != "" && m.Attributes[rule.Same].Type != config.Text) {
			continue
		}

		value, isFound := selectByVote(proposal, rule.attribute, func(value string) bool {
			return m.isAcceptedByAllRules(proposal, rule.attribute, value, now)
		})
		if !isFound {
			continue
		}
		if proposal.Chosen == nil {
			proposal.Chosen = map[string]string{}
		}
		proposal.Chosen[rule.attribute] = value
	}
}

// isAcceptedByAllRules checks value against every overlap rule on attribute. There can be several, such as two that
// expire at different waits, and a match has one value for them all.
func (m *Mode) isAcceptedByAllRules(proposal *MatchProposal, attribute, value string, now time.Time) bool {
	return !slices.ContainsFunc(m.conditions, func(candidate condition) bool {
		rule, isOverlap := candidate.evaluator.(overlapRule)
		return isOverlap && rule.attribute == attribute && !rule.isAcceptedByAll(proposal.Entries, value, now)
	})
}

// selectByVote returns the eligible value of attribute with the most votes. A player's first value gets 1 vote, the
// second 1/2, the third 1/3, and so on. Of two values with equal votes, the one that was listed first wins.
func selectByVote(proposal *MatchProposal, attribute string, isEligible func(string) bool) (string, bool) {
	var candidates []string
	votes := map[string]float64{}
	lastVoter := map[string]*model.Player{} // so that a value that a player lists twice counts once
	for _, entry := range proposal.Entries {
		for i := range entry.Ticket.Players {
			player := &entry.Ticket.Players[i]
			for rank, value := range getAttributeValues(player, attribute) {
				if votes[value] == 0 {
					candidates = append(candidates, value)
				}
				if lastVoter[value] != player {
					votes[value] += 1 / float64(rank+1)
					lastVoter[value] = player
				}
			}
		}
	}

	winner := ""
	isFound := false
	for _, value := range candidates {
		isBetter := !isFound || votes[value] > votes[winner]+Tolerance
		if isBetter && isEligible(value) {
			winner = value
			isFound = true
		}
	}
	return winner, isFound
}
