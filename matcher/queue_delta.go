package matcher

import (
	"context"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/sqlc"
)

// queueDelta is the result of one incremental read of the queue.
type queueDelta struct {
	databaseTime   time.Time
	snapshot       db.Snapshot                      // the next cursor
	arrivals       []sqlc.TicketsListQueuedSinceRow // new tickets outside the remote pools
	remoteTickets  []sqlc.TicketsGetQueuedRow       // uncached tickets of the due xidRange
	stillQueuedIDs []int64                          // the invalidated tickets that are still queued
	isTruncated    bool                             // a query reached maxTicketsPerRead
}

// readDelta reads the changes since the cursor, the state of invalidatedIDs and the open matches in one transaction.
// Unless dueRange is nil, it also reads the remote tickets of that range.
func (r *queueReader) readDelta(ctx context.Context, invalidatedIDs []int64, dueRange *xidRange) (queueDelta, error) {
	var delta queueDelta
	err := r.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		delta.snapshot, err = tx.GetSnapshot(ctx)
		if err != nil {
			return err
		}

		if r.hasCursor() {
			if err := r.readArrivals(ctx, tx, &delta); err != nil {
				return err
			}
		}
		if dueRange != nil {
			if err := r.readRemoteTickets(ctx, tx, dueRange, &delta); err != nil {
				return err
			}
		}
		if len(invalidatedIDs) > 0 {
			delta.stillQueuedIDs, err = tx.TicketsFilterQueued(ctx, invalidatedIDs)
			if err != nil {
				return err
			}
		}

		hasBackfillCandidates := r.cache.getTicketCount()+len(delta.arrivals)+len(delta.remoteTickets) > 0
		if hasBackfillCandidates {
			if err := r.readOpenMatches(ctx, tx); err != nil {
				return err
			}
		}

		delta.databaseTime, err = tx.Now(ctx)
		return err
	})
	return delta, err
}

// readArrivals reads into delta the tickets that the cursor could not see, except those of remote pools.
func (r *queueReader) readArrivals(ctx context.Context, tx *db.Tx, delta *queueDelta) error {
	params := r.arrivalFilter
	params.NextXid = r.cursor.NextXid
	params.RunningXids = r.cursor.RunningXids
	arrivals, err := tx.TicketsListQueuedSince(ctx, params)
	if err != nil {
		return err
	}
	delta.arrivals = arrivals
	delta.isTruncated = len(arrivals) == maxTicketsPerRead
	return nil
}

// readRemoteTickets reads into delta the tickets of dueRange that are still queued, and that the cache needs.
func (r *queueReader) readRemoteTickets(ctx context.Context, tx *db.Tx, dueRange *xidRange, delta *queueDelta) error {
	rows, err := tx.TicketsListQueuedBetween(ctx, sqlc.TicketsListQueuedBetweenParams{
		NextXid:     dueRange.from.NextXid,
		RunningXids: dueRange.from.RunningXids,
		UntilXid:    dueRange.until.NextXid,
		GameModes:   r.arrivalFilter.GameModes,
		MaxRows:     maxTicketsPerRead,
	})
	if err != nil {
		return err
	}
	if len(rows) == maxTicketsPerRead {
		delta.isTruncated = true
	}

	var missingIDs []int64
	for _, row := range rows {
		if r.needsTicket(row.ID, modeRegionKey{row.GameMode, row.Region}) {
			missingIDs = append(missingIDs, row.ID)
		}
	}
	if len(missingIDs) == 0 {
		return nil
	}
	delta.remoteTickets, err = tx.TicketsGetQueued(ctx, missingIDs)
	return err
}

// readBacklogPage returns the tickets that the cache needs from the next page of the backlog scan, if one is ready.
func (r *queueReader) readBacklogPage(ctx context.Context) ([]sqlc.TicketsGetQueuedRow, error) {
	rows, err := r.backlog.takePage(ctx)
	if err != nil {
		return nil, err
	}
	var missingIDs []int64
	for _, row := range rows {
		if r.needsTicket(row.ID, modeRegionKey{row.GameMode, row.Region}) {
			missingIDs = append(missingIDs, row.ID)
		}
	}
	if len(missingIDs) == 0 {
		return nil, nil
	}

	var tickets []sqlc.TicketsGetQueuedRow
	err = r.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		tickets, err = tx.TicketsGetQueued(ctx, missingIDs)
		if err != nil {
			return err
		}
		// Without this read, the tickets could form new matches instead of filling a seat that was free before they
		// queued.
		return r.readOpenMatches(ctx, tx)
	})
	return tickets, err
}

// readOpenMatches updates openMatches, which needs the hosts and servers tables. After a lock timeout it leaves
// openMatches empty for batch.BlockedRowTimeout, so that the retry of the transaction succeeds and new matches form.
func (r *queueReader) readOpenMatches(ctx context.Context, tx *db.Tx) error {
	if time.Now().Before(r.openMatchesRetryAt) {
		return nil
	}

	reader := openMatchReader{store: r.store, configs: r.configs}
	modes := r.arrivalFilter.GameModes
	openMatches, err := reader.listOpenMatches(ctx, tx, r.cache.assignment.config, modes, r.openMatches)
	r.openMatches = openMatches
	r.openMatchesRetryAt = time.Time{}
	if db.IsLockTimeout(err) {
		r.openMatchesRetryAt = time.Now().Add(batch.BlockedRowTimeout)
	}
	return err
}
