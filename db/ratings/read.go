package ratings

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// Unrated is a player for whom a ticket request has no skill.
type Unrated struct {
	Player   *model.Player
	GameMode string
	// DefaultSkill is the skill of a player who has no stored rating.
	DefaultSkill float64
}

// LoadRatings sets the Skill and Deviation of each player: from their rating in GameMode, or else from their general
// rating, or else to DefaultSkill.
func (s *Store) LoadRatings(ctx context.Context, players []Unrated) error {
	_, err := s.loads.Submit(ctx, players)
	return err
}

func (s *Store) loadBatch(ctx context.Context, players []Unrated) ([]struct{}, error) {
	playerIDs := make([]string, len(players))
	for i, unrated := range players {
		playerIDs[i] = unrated.Player.ID
	}
	ratings, err := s.readRatings(ctx, playerIDs)
	if err != nil {
		return nil, err
	}

	type ratingKey struct{ playerID, gameMode string }
	ratingsByKey := make(map[ratingKey]model.Rating, len(ratings))
	for _, rating := range ratings {
		ratingsByKey[ratingKey{playerID: rating.PlayerID, gameMode: rating.GameMode}] = rating
	}

	for _, unrated := range players {
		player := unrated.Player
		rating, ok := ratingsByKey[ratingKey{playerID: player.ID, gameMode: unrated.GameMode}]
		if !ok {
			rating, ok = ratingsByKey[ratingKey{playerID: player.ID}]
		}
		if !ok {
			rating.Skill = unrated.DefaultSkill
		}
		player.Skill = rating.Skill
		player.Deviation = rating.Deviation
	}
	return make([]struct{}, len(players)), nil
}

// ListRatings returns a player's stored ratings in the order of their modes, so the general rating is first.
func (s *Store) ListRatings(ctx context.Context, playerID string) ([]model.Rating, error) {
	return s.lists.SubmitOne(ctx, playerID)
}

func (s *Store) listBatch(ctx context.Context, playerIDs []string) ([][]model.Rating, error) {
	ratings, err := s.readRatings(ctx, playerIDs)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(ratings, compareKeys)

	ratingsByPlayer := map[string][]model.Rating{}
	for _, rating := range ratings {
		ratingsByPlayer[rating.PlayerID] = append(ratingsByPlayer[rating.PlayerID], rating)
	}
	results := make([][]model.Rating, len(playerIDs))
	for i, playerID := range playerIDs {
		results[i] = ratingsByPlayer[playerID]
	}
	return results, nil
}

// readRatings returns all ratings of the players, in no particular order.
func (s *Store) readRatings(ctx context.Context, playerIDs []string) ([]model.Rating, error) {
	var rows []sqlc.Rating
	err := s.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		rows, err = tx.RatingsRead(ctx, playerIDs)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read ratings: %w", err)
	}

	ratings := make([]model.Rating, len(rows))
	for i, row := range rows {
		ratings[i] = model.Rating{
			PlayerID:  row.PlayerID,
			GameMode:  row.GameMode,
			Skill:     row.Skill,
			Deviation: row.Deviation,
		}
	}
	return ratings, nil
}
