package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// OpponentQuery is a request for the recent opponents of a ticket's players.
type OpponentQuery struct {
	// Players is modified: LoadRecentOpponents sets the Recent field of each element.
	Players []model.Player
	// Window is how far back to search.
	Window time.Duration
}

// LoadRecentOpponents gives each player of queries up to model.MaxOpponents opponents, most recent first.
func (s *Store) LoadRecentOpponents(ctx context.Context, queries []OpponentQuery) error {
	if len(queries) == 0 {
		return nil
	}
	_, err := s.opponentReads.Submit(ctx, queries)
	return err
}

func (s *Store) loadOpponentBatch(ctx context.Context, queries []OpponentQuery) ([]struct{}, error) {
	var playerIDs []string
	var maxWindow time.Duration
	for _, query := range queries {
		for i := range query.Players {
			playerIDs = append(playerIDs, query.Players[i].ID)
		}
		maxWindow = max(maxWindow, query.Window)
	}
	opponents, err := s.readRecentOpponents(ctx, playerIDs, maxWindow)
	if err != nil {
		return nil, err
	}

	for _, query := range queries {
		isOutsideWindow := func(opponent model.Opponent) bool {
			return opponent.Ago >= query.Window.Seconds()
		}
		for i := range query.Players {
			player := &query.Players[i]
			player.Recent = slices.DeleteFunc(slices.Clone(opponents[player.ID]), isOutsideWindow)
		}
	}
	return make([]struct{}, len(queries)), nil
}

// readRecentOpponents returns the opponents of the last window, by player ID.
func (s *Store) readRecentOpponents(
	ctx context.Context,
	playerIDs []string,
	window time.Duration,
) (map[string][]model.Opponent, error) {
	query := func(ctx context.Context, tx *db.Tx) ([]sqlc.HistorySeatsListRecentOpponentsRow, error) {
		return tx.History.HistorySeatsListRecentOpponents(ctx, window.Seconds(), playerIDs)
	}
	rows, err := readRows(ctx, s.db, query)
	if err != nil {
		return nil, fmt.Errorf("read recent opponents: %w", err)
	}

	opponents := map[string][]model.Opponent{}
	for _, row := range rows {
		if len(opponents[row.PlayerID]) < model.MaxOpponents {
			opponent := model.Opponent{ID: row.OpponentID, Ago: math.Round(row.SecondsAgo)}
			opponents[row.PlayerID] = append(opponents[row.PlayerID], opponent)
		}
	}
	return opponents, nil
}
