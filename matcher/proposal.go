package matcher

import (
	"context"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/rules"
)

// modeProposal is a planned match, a planned backfill or an open match, with the mode whose rules apply to it.
type modeProposal struct {
	mode  *rules.Mode
	match *rules.MatchProposal
}

// isBackfill reports whether the proposal adds tickets to an existing match.
func (p modeProposal) isBackfill() bool {
	return p.match.MatchID != 0
}

// validateAndCommit validates proposals as of plannedAt, and commits the valid ones in one transaction. The result for
// each is nil, a *rules.Violation or a store.ErrClaimLost.
func validateAndCommit(
	ctx context.Context,
	dataStore *store.Store,
	proposals []modeProposal,
	plannedAt time.Time,
) ([]error, error) {
	results := make([]error, len(proposals))
	validProposals := make([]model.Proposal, 0, len(proposals))
	validIndexes := make([]int, 0, len(proposals))
	for i, proposal := range proposals {
		results[i] = proposal.mode.Validate(proposal.match, plannedAt)
		if results[i] == nil {
			validProposals = append(validProposals, proposal.mode.BuildProposal(proposal.match))
			validIndexes = append(validIndexes, i)
		}
	}
	if len(validProposals) == 0 {
		return results, nil
	}

	commitResults, err := dataStore.CommitProposals(ctx, validProposals)
	if err != nil {
		return nil, err
	}
	for i, result := range commitResults {
		results[validIndexes[i]] = result
	}
	return results, nil
}
