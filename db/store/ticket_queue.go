package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// ListQueuedTickets returns the whole queue, oldest first. It is meant for commands, not for a node's loops.
func (s *Store) ListQueuedTickets(ctx context.Context) ([]model.QueuedTicket, error) {
	rows, err := readRows(ctx, s.db, func(ctx context.Context, tx *db.Tx) ([]sqlc.TicketsListAllQueuedRow, error) {
		return tx.TicketsListAllQueued(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("list queued tickets: %w", err)
	}
	tickets := make([]model.QueuedTicket, len(rows))
	for i, row := range rows {
		tickets[i] = model.QueuedTicket(row)
	}
	return tickets, nil
}

// RelocateTickets moves queued tickets to the regions that configVersion chose for them; regions is keyed by ticket ID.
// The tickets keep their QueuedAt. A ticket that configVersion or a newer version has already moved is not changed.
func (s *Store) RelocateTickets(ctx context.Context, configVersion int32, regions map[int64]string) error {
	if len(regions) == 0 {
		return nil
	}
	ticketIDs := slices.Sorted(maps.Keys(regions))
	err := s.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.TicketsRelocate(ctx, configVersion, ticketIDs, inOrder(ticketIDs, regions))
	})
	if err != nil {
		return fmt.Errorf("relocate %d tickets: %w", len(ticketIDs), err)
	}
	s.notifier.Publish(notify.TopicArrivals)
	return nil
}

// RenewPresence extends the presence deadline of queued tickets, whose clients are still connected, to grace from now.
func (s *Store) RenewPresence(ctx context.Context, ticketIDs []int64, grace time.Duration) error {
	// A renewal waits for no row lock, so whatever delays it also delays the next renewal of every other ticket.
	call := s.stalls.BeginCall(AllSubjects)
	var skippedIDs []int64
	err := s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		tx.Defer(func(q *sqlc.Queries) error { return q.TicketsRenewPresence(ctx, grace, ticketIDs) })

		// It is normal for one renewal to skip a ticket that a matcher has locked. A stall is recorded only for a
		// ticket that was skipped so often that half of its grace has elapsed.
		var err error
		skippedIDs, err = tx.TicketsReadAbsent(ctx, ticketIDs, s.db.Now().Add(grace/2))
		return err
	})
	s.stalls.AddStall(skippedIDs...)
	s.stalls.EndCall(call, err)
	if err != nil {
		return fmt.Errorf("renew presence: %w", err)
	}
	return nil
}
