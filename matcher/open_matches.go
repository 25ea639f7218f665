package matcher

import (
	"context"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/matcher/rules"
)

// openMatchReader reads the matches that can be backfilled.
type openMatchReader struct {
	store   *store.Store
	configs *configcache.Cache
}

// listOpenMatches returns the open matches of gameModes, oldest first, each with the mode of its own configuration
// version. It reuses the elements of previous, its last result, whose matches have not changed.
func (r openMatchReader) listOpenMatches(
	ctx context.Context,
	tx *db.Tx,
	currentConfig *rules.CompiledConfig,
	gameModes []string,
	previous []modeProposal,
) ([]modeProposal, error) {
	previousByID := make(map[int64]modeProposal, len(previous))
	for _, proposal := range previous {
		previousByID[proposal.match.MatchID] = proposal
	}
	isCached := func(matchID int64, revision, configVersion int32) bool {
		proposal, found := previousByID[matchID]
		if !found || proposal.match.Revision != revision {
			return false
		}
		cachedConfig := proposal.mode.CompiledConfig
		return cachedConfig == currentConfig || cachedConfig.Version == configVersion
	}
	openMatches, err := r.store.ListOpenMatches(ctx, tx, gameModes, isCached)
	if err != nil {
		return nil, err
	}

	var proposals []modeProposal
	for _, open := range openMatches {
		if open.Match == nil {
			proposals = append(proposals, previousByID[open.ID])
			continue
		}
		mode, err := r.getMatchMode(ctx, tx, currentConfig, open.Match)
		if err != nil {
			return nil, err
		}
		input := admission.BuildBackfillInput(mode, open.Match, open.Tickets)
		if input != nil {
			proposals = append(proposals, modeProposal{mode: mode, match: input})
		}
	}
	return proposals, nil
}

// getMatchMode returns the mode in the configuration version of match. If the mode in currentConfig is equivalent it
// returns that instead, which saves the matcher a second index of the queue.
func (r openMatchReader) getMatchMode(
	ctx context.Context,
	tx *db.Tx,
	currentConfig *rules.CompiledConfig,
	match *model.Match,
) (*rules.Mode, error) {
	matchConfig, err := r.configs.GetVersion(ctx, tx.Queries, match.ConfigVersion)
	if err != nil {
		return nil, err
	}

	mode := matchConfig.Modes[match.GameMode]
	currentMode := currentConfig.Modes[match.GameMode]
	if mode.IsEquivalent(currentMode) {
		return currentMode, nil
	}
	return mode, nil
}
