package ratings

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// SetRatings inserts or replaces ratings. If several have the same player and mode, the last one is stored. A Deviation
// of 0 keeps the stored deviation.
func (s *Store) SetRatings(ctx context.Context, ratings []model.Rating) error {
	_, err := s.writes.Submit(ctx, ratings)
	return err
}

func (s *Store) writeBatch(ctx context.Context, ratings []model.Rating) ([]struct{}, error) {
	var params sqlc.RatingsSetParams
	sorted := slices.SortedStableFunc(slices.Values(ratings), compareKeys)
	for i, rating := range sorted {
		isSuperseded := i+1 < len(sorted) && compareKeys(rating, sorted[i+1]) == 0
		if isSuperseded {
			continue
		}
		params.PlayerIDs = append(params.PlayerIDs, rating.PlayerID)
		params.GameModes = append(params.GameModes, rating.GameMode)
		params.Skills = append(params.Skills, rating.Skill)
		params.Deviations = append(params.Deviations, rating.Deviation)
	}

	err := s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		tx.Defer(func(q *sqlc.Queries) error { return q.RatingsSet(ctx, params) })
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("write ratings: %w", err)
	}
	return make([]struct{}, len(ratings)), nil
}
