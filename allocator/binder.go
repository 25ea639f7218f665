package allocator

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
)

// binder commits bindings, and excludes the matches and servers that it cannot bind, so that they delay no others.
type binder struct {
	configs         *configcache.Cache
	store           *store.Store
	excludedMatches batch.Exclusions
	excludedServers batch.Exclusions
	// skippedServers were recently selected but not bound. A single skip is the normal result of a race.
	skippedServers batch.Exclusions
}

// removeExpiredExclusions must be called at the start of each binding pass.
func (b *binder) removeExpiredExclusions() {
	b.excludedMatches.RemoveExpired()
	b.excludedServers.RemoveExpired()
	b.skippedServers.RemoveExpired()
}

// filterExcludedMatches returns pendingMatches without the excluded matches. It does not modify its argument.
func (b *binder) filterExcludedMatches(pendingMatches []pendingMatch) []pendingMatch {
	if b.excludedMatches.Len() == 0 {
		return pendingMatches
	}
	isExcluded := func(match pendingMatch) bool { return b.excludedMatches.Contains(match.matchID) }
	return slices.DeleteFunc(slices.Clone(pendingMatches), isExcluded)
}

// bindServers binds each match of serverByMatch to its server, and returns the matches that it bound.
func (b *binder) bindServers(ctx context.Context, serverByMatch map[int64]int64) ([]*model.Match, error) {
	var allBound []*model.Match
	bindBatch := func(ctx context.Context, matchIDs []int64) error {
		bindings := make(map[int64]int64, len(matchIDs))
		for _, matchID := range matchIDs {
			bindings[matchID] = serverByMatch[matchID]
		}
		bound, err := b.store.BindServers(ctx, bindings)
		if err != nil {
			return err
		}

		allBound = append(allBound, bound...)
		for _, match := range bound {
			delete(bindings, match.ID)
		}
		b.excludeSkippedServers(bindings)
		return nil
	}

	matchIDs := slices.Collect(maps.Keys(serverByMatch))
	err := b.updateMatches(ctx, matchIDs, bindBatch)
	return allBound, err
}

// dissolveObsoleteMatches dissolves up to maxBindBatchSize matches that have no server in serverByMatch, and whose
// requirements the current configuration cannot meet.
func (b *binder) dissolveObsoleteMatches(
	ctx context.Context,
	pendingMatches []pendingMatch,
	serverByMatch map[int64]int64,
) error {
	compiledConfig := b.configs.Current()
	var matchIDs []int64
	for _, match := range b.filterExcludedMatches(pendingMatches) {
		_, hasServer := serverByMatch[match.matchID]
		if !hasServer && len(matchIDs) < maxBindBatchSize && match.requirements.IsObsolete(compiledConfig.Config) {
			matchIDs = append(matchIDs, match.matchID)
		}
	}
	if len(matchIDs) == 0 {
		return nil
	}
	return b.updateMatches(ctx, matchIDs, b.store.DissolveAllocating)
}

// updateMatches calls update for matchIDs. After an error it bisects them, and excludes the matches that fail.
func (b *binder) updateMatches(
	ctx context.Context,
	matchIDs []int64,
	update func(context.Context, []int64) error,
) error {
	err := update(db.WithoutLockRetries(ctx), matchIDs)
	var errs []error
	batch.Bisect(ctx, matchIDs, err, update, func(failed []int64, err error) {
		if db.IsLockTimeout(err) || !db.IsUnavailable(err) {
			b.excludedMatches.Add(batch.BlockedRowTimeout, failed...)
		}
		if !db.IsLockTimeout(err) {
			errs = append(errs, err)
		}
	})
	return errors.Join(errs...)
}

// excludeSkippedServers takes the bindings that a transaction skipped. It excludes each server that is skipped for the
// second time, because its row is probably locked.
func (b *binder) excludeSkippedServers(skippedBindings map[int64]int64) {
	for _, serverID := range skippedBindings {
		if b.skippedServers.Contains(serverID) {
			b.excludedServers.Add(batch.BlockedRowTimeout, serverID)
		}
		b.skippedServers.Add(2*batch.BlockedRowTimeout, serverID)
	}
}
