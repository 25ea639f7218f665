package store

import (
	"context"
	"fmt"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// ReadDrains returns the drained locations.
func ReadDrains(ctx context.Context, tx *db.Tx) (model.Drains, error) {
	rows, err := tx.DrainsRead(ctx)
	if err != nil {
		return nil, fmt.Errorf("read drains: %w", err)
	}
	var drains model.Drains
	for _, row := range rows {
		drains = append(drains, model.DrainLocation(row))
	}
	return drains, nil
}

// DrainServer retires a server: it finishes its current match, if it has one, and gets no further match.
func (s *Store) DrainServer(ctx context.Context, serverID int64) (model.DrainResult, error) {
	return s.drainServers(ctx, func(context.Context, *db.Tx) ([]int64, error) {
		return []int64{serverID}, nil
	})
}

// DrainHost permanently retires a host and its servers.
func (s *Store) DrainHost(ctx context.Context, hostID int64) (model.DrainResult, error) {
	return s.drainServers(ctx, func(ctx context.Context, tx *db.Tx) ([]int64, error) {
		tx.Defer(func(q *sqlc.Queries) error { return q.HostsRetire(ctx, hostID) })
		return tx.ServersListByHost(ctx, []int64{hostID})
	})
}

// DrainLocation retires the servers in location, and rejects registrations there until UndrainLocation is called.
func (s *Store) DrainLocation(ctx context.Context, location model.DrainLocation) (model.DrainResult, error) {
	return s.drainServers(ctx, func(ctx context.Context, tx *db.Tx) ([]int64, error) {
		tx.Defer(func(q *sqlc.Queries) error { return q.DrainsLock(ctx) })
		tx.Defer(func(q *sqlc.Queries) error { return q.DrainsInsert(ctx, location.Datacenter, location.Host) })
		return tx.ServersListByLocation(ctx, location.Datacenter, location.Host)
	})
}

// UndrainLocation allows registrations in location again, and reports whether location was drained.
func (s *Store) UndrainLocation(ctx context.Context, location model.DrainLocation) (bool, error) {
	var wasDrained bool
	err := s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		rows, err := tx.DrainsDelete(ctx, location.Datacenter, location.Host)
		wasDrained = len(rows) > 0
		return err
	})
	// A write that returned an error may still have been committed.
	s.notifier.Publish(notify.TopicDemand)
	if err != nil {
		return false, fmt.Errorf("delete a drain: %w", err)
	}
	return wasDrained, nil
}

// drainServers retires the servers whose IDs selectServers returns, in the same transaction.
func (s *Store) drainServers(
	ctx context.Context,
	selectServers func(context.Context, *db.Tx) ([]int64, error),
) (model.DrainResult, error) {
	var result model.DrainResult
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		serverIDs, err := selectServers(ctx, u.tx)
		if err != nil {
			return err
		}
		result, err = u.retireServers(ctx, serverIDs)
		return err
	})
	if err != nil {
		return model.DrainResult{}, fmt.Errorf("drain servers: %w", err)
	}
	return result, nil
}

// retireServers marks servers as retiring, and notifies their hosts.
func (u *unitOfWork) retireServers(ctx context.Context, serverIDs []int64) (model.DrainResult, error) {
	rows, err := u.tx.ServersRetire(ctx, drainTimeout, serverIDs)
	if err != nil {
		return model.DrainResult{}, err
	}
	result := model.DrainResult{ServerCount: len(rows)}
	for _, row := range rows {
		u.queueNotification(notify.TopicHosts, row.HostID)
		if row.MatchID != nil {
			result.PlayingCount++
		}
	}
	return result, nil
}
