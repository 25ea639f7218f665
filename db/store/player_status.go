package store

import (
	"context"
	"fmt"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
)

// GetPlayerStatus returns a player's live ticket, party, cooldown and ban. Any player ID has a status. Concurrent calls
// can share the result, so the caller must not modify it.
func (s *Store) GetPlayerStatus(ctx context.Context, playerID string) (*model.PlayerStatus, error) {
	return s.playerStatusReads.SubmitOne(ctx, playerID)
}

func (s *Store) readPlayerStatusBatch(ctx context.Context, playerIDs []string) ([]*model.PlayerStatus, error) {
	statuses, err := readRows(ctx, s.db, func(ctx context.Context, tx *db.Tx) ([]*model.PlayerStatus, error) {
		return readPlayerStatuses(ctx, tx, playerIDs)
	})
	if err != nil {
		return nil, fmt.Errorf("read player statuses: %w", err)
	}
	return statuses, nil
}

func readPlayerStatuses(ctx context.Context, tx *db.Tx, playerIDs []string) ([]*model.PlayerStatus, error) {
	statuses := make(map[string]*model.PlayerStatus, len(playerIDs))
	for _, playerID := range playerIDs {
		statuses[playerID] = &model.PlayerStatus{PlayerID: playerID}
	}

	players, err := tx.PlayersRead(ctx, playerIDs)
	if err != nil {
		return nil, err
	}
	for _, row := range players {
		statuses[row.PlayerID].TicketID = row.TicketID
	}

	memberships, err := tx.PartyMembersFind(ctx, playerIDs)
	if err != nil {
		return nil, err
	}
	for _, row := range memberships {
		statuses[row.PlayerID].PartyID = row.PartyID
	}

	cooldowns, err := tx.CooldownsListActive(ctx, playerIDs)
	if err != nil {
		return nil, err
	}
	for _, row := range cooldowns {
		statuses[row.PlayerID].Cooldown = &model.Cooldown{
			Reason:      model.Reason(row.Reason),
			StrikeCount: int(row.Strikes),
			EndsAt:      row.EndsAt,
		}
	}

	bans, err := tx.BansListActive(ctx, playerIDs)
	if err != nil {
		return nil, err
	}
	for _, row := range bans {
		statuses[row.PlayerID].Ban = &model.Ban{Reason: row.Reason, BannedAt: row.BannedAt, EndsAt: orZero(row.EndsAt)}
	}
	return inOrder(playerIDs, statuses), nil
}
