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

// history.tickets is partitioned by end time, but an ID encodes only the creation time. A search for an old ID could
// therefore lock every later partition. So a batch that callers share searches only recentHistoryWindow, and a caller
// whose old ID was not found continues in a transaction of its own.
const (
	// recentHistoryWindow is how far back a shared batch searches history.tickets.
	recentHistoryWindow = 24 * time.Hour
	// initialScanWindow is the range of end times, from an old ID's creation time, that is searched first.
	initialScanWindow = 24 * time.Hour

	// maxConcurrentOldReads limits the connections that searches for old IDs can occupy.
	maxConcurrentOldReads = 2
	// oldReadQueueTimeout is how long a search waits for one of those slots.
	oldReadQueueTimeout = 5 * time.Second
)

// readRecentTicketRows reads the tickets that are live or ended within recentHistoryWindow.
func readRecentTicketRows(ctx context.Context, tx *db.Tx, ids []int64) ([]sqlc.TicketsReadRow, error) {
	until := tx.PartitionUpperBound()
	since := db.MinCreationTime(ids)
	windowStart := until.Add(-recentHistoryWindow)
	if since.Before(windowStart) {
		since = windowStart
	}
	return tx.History.TicketsRead(ctx, ids, since, until)
}

// isOldID reports whether the ticket with id can have ended before recentHistoryWindow, with a margin for clock error.
func (s *Store) isOldID(id int64) bool {
	return s.db.Now().Sub(db.GetIDTime(id)) > recentHistoryWindow-2*db.IDTimeMargin
}

// resolveOldTickets completes the results of a shared batch. For each zero results[i] whose ids[i] is old, it searches
// all of history, and sets the result to convert(ticket) if the ticket exists.
func resolveOldTickets[T comparable](
	ctx context.Context,
	s *Store,
	ids []int64,
	results []T,
	convert func(*model.Ticket) T,
) error {
	var zero T
	var oldIDs []int64
	for i, id := range ids {
		if results[i] == zero && s.isOldID(id) {
			oldIDs = append(oldIDs, id)
		}
	}
	if len(oldIDs) == 0 {
		return nil
	}

	tickets, err := s.readOldTickets(ctx, oldIDs)
	if err != nil {
		return err
	}
	for i, id := range ids {
		if ticket, ok := tickets[id]; ok {
			results[i] = convert(ticket)
		}
	}
	return nil
}

// readOldTickets searches all of history, in a transaction that no other caller shares.
func (s *Store) readOldTickets(ctx context.Context, ids []int64) (map[int64]*model.Ticket, error) {
	queueCtx, cancel := context.WithTimeout(ctx, oldReadQueueTimeout)
	defer cancel()
	if err := s.oldReadSlots.Acquire(queueCtx, 1); err != nil {
		return nil, fmt.Errorf("%w: wait to read old tickets: %w", db.ErrOverloaded, err)
	}
	defer s.oldReadSlots.Release(1)

	tickets, _, err := s.readSnapshot(ctx, ids, nil, scanTicketHistory)
	return tickets, err
}

// readAllTicketRows reads tickets of any age.
func (s *Store) readAllTicketRows(ctx context.Context, tx *db.Tx, ids []int64) ([]sqlc.TicketsReadRow, error) {
	rows, err := readLiveOrRecentTicketRows(ctx, tx, ids)
	if err != nil || len(rows) == len(ids) {
		return rows, err
	}
	missingIDs := removeFoundIDs(slices.Clone(ids), rows)
	oldIDs := slices.DeleteFunc(missingIDs, func(id int64) bool {
		return !s.isOldID(id)
	})
	oldRows, err := scanTicketHistory(ctx, tx, oldIDs)
	if err != nil {
		return nil, err
	}
	return append(rows, oldRows...), nil
}

// scanTicketHistory searches forward from the creation time of the oldest ID until every ID is found. A ticket's
// lifetime has no limit, so the window doubles for as long as the oldest ID is missing.
func scanTicketHistory(ctx context.Context, tx *db.Tx, ids []int64) ([]sqlc.TicketsReadRow, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}

	var foundRows []sqlc.TicketsReadRow
	var until, historyStart time.Time
	window := initialScanWindow
	pendingIDs := slices.Sorted(slices.Values(ids))
	for len(pendingIDs) > 0 && until.Before(now) {
		since := until
		minCreationTime := db.MinCreationTime(pendingIDs)
		if minCreationTime.After(since) {
			since = minCreationTime
			window = initialScanWindow
		}
		until = getEarliest(since.Add(window), tx.PartitionUpperBound())
		window *= 2

		rows, err := tx.History.TicketsRead(ctx, pendingIDs, since, until)
		if err != nil {
			return nil, err
		}
		foundRows = append(foundRows, rows...)
		pendingIDs = removeFoundIDs(pendingIDs, rows)
		if len(pendingIDs) == 0 || !historyStart.IsZero() {
			continue
		}

		// After the first miss, drop the IDs that are older than the installation, which cannot exist.
		historyStart, err = tx.HistoryReadStart(ctx)
		if err != nil {
			return nil, err
		}
		pendingIDs = slices.DeleteFunc(pendingIDs, func(id int64) bool {
			return db.GetIDTime(id).Add(db.IDTimeMargin).Before(historyStart)
		})
	}
	return foundRows, nil
}

// removeFoundIDs deletes the IDs of rows from ids, in place.
func removeFoundIDs(ids []int64, rows []sqlc.TicketsReadRow) []int64 {
	isFound := make(map[int64]bool, len(rows))
	for i := range rows {
		isFound[rows[i].ID] = true
	}
	return slices.DeleteFunc(ids, func(id int64) bool {
		return isFound[id]
	})
}
