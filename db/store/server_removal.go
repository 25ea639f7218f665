package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// RemoveServers deletes servers that have stopped. If one still has a match, that match dissolves, or ends if it had
// started.
func (s *Store) RemoveServers(ctx context.Context, serverIDs []int64) error {
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		return u.removeServers(ctx, serverIDs)
	})
	if err != nil {
		return fmt.Errorf("remove servers: %w", err)
	}
	return nil
}

func (u *unitOfWork) removeServers(ctx context.Context, serverIDs []int64) error {
	if len(serverIDs) == 0 {
		return nil
	}
	u.tx.Defer(func(q *sqlc.Queries) error { return q.HostsDeleteStandalone(ctx, serverIDs) })

	// Matches must be locked before servers, so the servers are first read without a lock.
	rows, err := u.tx.ServersRead(ctx, serverIDs)
	if err != nil {
		return err
	}
	var matchIDs []int64
	for _, row := range rows {
		if row.MatchID != nil {
			matchIDs = append(matchIDs, *row.MatchID)
		}
	}
	if err := u.lockMatches(ctx, matchIDs); err != nil {
		return err
	}

	deletedRows, err := u.tx.ServersDelete(ctx, serverIDs)
	if err != nil {
		return err
	}
	for _, row := range deletedRows {
		u.queueNotification(notify.TopicHosts, row.HostID)
		if row.MatchID == nil {
			continue
		}
		if !slices.Contains(matchIDs, *row.MatchID) {
			// The server was bound after it was read. Locking its match now would violate the lock order.
			return db.ErrRetry
		}
		u.matchesByID[*row.MatchID].HandleServerLoss(u.now)
	}
	return nil
}
