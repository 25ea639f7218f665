package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// BanPlayer prevents a player from queueing for duration or, if that is 0, until UnbanPlayer. When it returns, the
// player's queued ticket is cancelled, or their seat in a match that has not started is vacated. A player in a running
// game keeps the seat: removing them is up to the game server.
func (s *Store) BanPlayer(ctx context.Context, playerID, reason string, duration time.Duration) error {
	err := s.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.BansSave(ctx, playerID, reason, duration)
	})
	if err != nil {
		return fmt.Errorf("save a ban: %w", err)
	}

	if err := s.waitForEnqueues(ctx); err != nil {
		return fmt.Errorf("ban a player: %w", err)
	}

	err = s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		return u.removeBannedPlayer(ctx, playerID)
	})
	if err != nil {
		return fmt.Errorf("remove a banned player: %w", err)
	}
	return nil
}

// UnbanPlayer deletes a player's ban, if there is one.
func (s *Store) UnbanPlayer(ctx context.Context, playerID string) error {
	err := s.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.BansDelete(ctx, playerID)
	})
	if err != nil {
		return fmt.Errorf("delete a ban: %w", err)
	}
	return nil
}

// ClearCooldown deletes a player's cooldown and strikes, if there are any.
func (s *Store) ClearCooldown(ctx context.Context, playerID string) error {
	err := s.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.CooldownsDelete(ctx, playerID)
	})
	if err != nil {
		return fmt.Errorf("delete a cooldown: %w", err)
	}
	return nil
}

// waitForEnqueues polls until every transaction that is enqueueing now has ended. Those may not have seen a ban that
// was just committed. Polling adds no cost to an enqueue, unlike a lock that enqueues would share with bans.
func (s *Store) waitForEnqueues(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockRetryTimeout)
	defer cancel()

	pending, err := s.db.Autocommit().PlayersListWriterTransactions(ctx)
	if err != nil {
		return fmt.Errorf("list enqueue transactions: %w", err)
	}
	for delay := minLockRetryDelay; len(pending) > 0; delay += delay / 2 {
		time.Sleep(delay)
		running, err := s.db.Autocommit().PlayersListWriterTransactions(ctx)
		if err != nil && ctx.Err() != nil {
			const format = "%w: timed out after %s waiting for %d concurrent enqueue transactions to finish"
			return fmt.Errorf(format, db.ErrUnavailable, lockRetryTimeout, len(pending))
		}
		if err != nil {
			return fmt.Errorf("list enqueue transactions: %w", err)
		}
		pending = slices.DeleteFunc(pending, func(transactionID string) bool {
			return !slices.Contains(running, transactionID)
		})
	}
	return nil
}

// removeBannedPlayer cancels the player's queued ticket, or applies the ban to the player's seat.
func (u *unitOfWork) removeBannedPlayer(ctx context.Context, playerID string) error {
	rows, err := u.tx.PlayersRead(ctx, []string{playerID})
	if err != nil || len(rows) == 0 {
		return err
	}
	matchID, err := u.cancelOrFindMatch(ctx, rows[0].TicketID, model.ReasonBanned)
	if err != nil || matchID == 0 {
		return err
	}

	if err := u.lockMatches(ctx, []int64{matchID}); err != nil {
		return err
	}
	match := u.matchesByID[matchID]
	if match == nil || match.FindSeat(playerID) == nil {
		// The player left the match before it was locked, and may be queued again.
		return db.ErrRetry
	}
	match.RemoveBannedPlayer(u.now, match.FindSeat(playerID))
	return nil
}
