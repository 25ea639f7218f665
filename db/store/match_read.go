package store

import (
	"context"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
)

// GetMatches returns live or ended matches, in the order of ids. A match that does not exist is nil.
func (s *Store) GetMatches(ctx context.Context, ids []int64) ([]*model.Match, error) {
	call := s.stalls.BeginCall(ids...)
	matches, err := s.matchReads.Submit(ctx, ids)
	s.stalls.EndCall(call, err)
	return matches, err
}

func (s *Store) readMatchBatch(ctx context.Context, ids []int64) ([]*model.Match, error) {
	_, matches, err := s.GetTicketsAndMatches(ctx, nil, ids)
	if err != nil {
		return nil, err
	}
	return inOrder(ids, matches), nil
}

// readMatches returns live or ended matches by ID, with their held and vacated seats. tx must have a single snapshot.
func (c seatCache) readMatches(ctx context.Context, tx *db.Tx, ids []int64) (map[int64]*model.Match, error) {
	matches, err := c.readLiveMatches(ctx, tx, ids)
	if err != nil || len(ids) == 0 {
		return matches, err
	}

	endedIDs := slices.DeleteFunc(slices.Clone(ids), func(id int64) bool {
		return matches[id] != nil
	})
	if err := readEndedMatches(ctx, tx, endedIDs, matches); err != nil {
		return nil, err
	}

	idsWithVacatedSeats := slices.DeleteFunc(slices.Clone(ids), func(id int64) bool {
		return matches[id] == nil || matches[id].HasInitialRoster()
	})
	if err := readVacatedSeats(ctx, tx, idsWithVacatedSeats, matches); err != nil {
		return nil, err
	}

	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		match.ReadAt = now
		model.SortSeats(match.Vacated)
	}
	return matches, nil
}

// readLiveMatches returns live matches by ID, with only their held seats.
func (c seatCache) readLiveMatches(ctx context.Context, tx *db.Tx, ids []int64) (map[int64]*model.Match, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := tx.MatchesRead(ctx, ids)
	if err != nil {
		return nil, err
	}
	matches, err := c.loadMatches(ctx, tx, rows)
	if err != nil {
		return nil, err
	}
	return byID(matches, func(match *model.Match) int64 { return match.ID }), nil
}
