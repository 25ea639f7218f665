package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
)

// FinishMatch ends a running match at a backend's request, and records result if that has placings. A match that has
// ended without a result, as one with no fleet does when it is accepted, can still be given one. Repeating a result
// changes nothing.
func (s *Store) FinishMatch(ctx context.Context, matchID int64, result model.Result) error {
	// A rejection does not roll back, so that the deadlines which lockMatches applied are committed.
	var rejection error
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		if err := u.lockMatches(ctx, []int64{matchID}); err != nil {
			return err
		}
		match, err := u.findLockedOrEndedMatch(ctx, matchID)
		if err != nil {
			return err
		}

		if match == nil {
			rejection = model.NewMatchOverError(matchID)
		} else {
			rejection = match.ApplyResult(u.now, result)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("finish match %d: %w", matchID, err)
	}
	return rejection
}

// findLockedOrEndedMatch returns a match that was passed to lockMatches. If it was not live, it returns the terminal
// match from history, or nil if there is none.
func (u *unitOfWork) findLockedOrEndedMatch(ctx context.Context, id int64) (*trackedMatch, error) {
	if match, ok := u.matchesByID[id]; ok {
		return match, nil
	}

	matches, err := disabledSeatCache.readMatches(ctx, u.tx, []int64{id})
	if err != nil {
		return nil, err
	}
	if matches[id] == nil || !matches[id].State.IsTerminal() {
		return nil, nil
	}

	match := &trackedMatch{Match: matches[id]}
	match.Stored = match.GetSummary()
	if err := u.loadMatchSettings(ctx, match); err != nil {
		return nil, err
	}
	u.matchesByID[id] = match
	u.historyMatches = append(u.historyMatches, match)
	return match, nil
}

// writeResults records the new results of u.historyMatches, and applies every new result to the players' ratings.
// writeMatchHistory records the results of u.matches.
func (u *unitOfWork) writeResults(ctx context.Context) error {
	for _, match := range u.historyMatches {
		if !match.HasNewResult {
			continue
		}
		updatedRows, err := u.tx.History.HistoryMatchesRecordResult(ctx, match.Placings, match.ID, match.FormedAt)
		if err != nil {
			return fmt.Errorf("record the result of match %d: %w", match.ID, err)
		}
		if len(updatedRows) == 0 {
			return db.ErrRetry // a concurrent transaction recorded a result first
		}
	}

	var ratedMatches []*trackedMatch
	for _, match := range slices.Concat(u.matches, u.historyMatches) {
		if match.HasNewResult && match.isRated() {
			ratedMatches = append(ratedMatches, match)
		}
	}
	if len(ratedMatches) == 0 {
		return nil
	}
	return u.updateRatings(ctx, ratedMatches)
}

// readCompleteMatches returns matches by id as the transaction has written them, including the seats that earlier
// transactions vacated.
func (u *unitOfWork) readCompleteMatches(ctx context.Context, matches []*trackedMatch) (map[int64]*model.Match, error) {
	ids := make([]int64, len(matches))
	for i, match := range matches {
		ids[i] = match.ID
	}
	completeMatches, err := u.store.seatCache.readMatches(ctx, u.tx, ids)
	if err != nil {
		return nil, fmt.Errorf("read matches with their vacated seats: %w", err)
	}

	for _, match := range matches {
		if completeMatches[match.ID] == nil {
			// The history partition of the day on which it formed has been dropped.
			completeMatches[match.ID] = match.Match
		}
	}
	return completeMatches, nil
}
