package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
)

const (
	// maxSweepRows is the maximum number of rows that one transaction of a task processes.
	maxSweepRows = 500
	// failedRowTimeout is how long a task skips a row whose data made it fail.
	failedRowTimeout = time.Minute
)

// sweepTask enforces one kind of deadline.
//
// One corrupt or blocked row fails its whole transaction. The task then bisects the rows that it selected, and
// excludes that row for a time, so that the others are still processed.
type sweepTask struct {
	name        string
	getInterval func() time.Duration
	// sweep locks overdue rows, passes them to selectRows, and processes those that it returns.
	sweep func(context.Context, *unitOfWork, *sweepBatch) error

	// watermark is the time before which the task has left no overdue row.
	watermark db.ScanWatermark
	lastRunAt time.Time
	// failedRows failed because of their data, and blockedRows because of a lock timeout.
	failedRows  batch.Exclusions
	blockedRows batch.Exclusions
}

// sweepBatch has the limits and the results of one transaction of a sweepTask.
type sweepBatch struct {
	// since is the earliest deadline to scan.
	since time.Time
	// maxRows is the limit of the query. It exceeds maxSweepRows by the number of excluded rows.
	maxRows    int32
	isIncluded func(id int64) bool

	// foundCount is the number of rows that the query returned.
	foundCount int
	// selectedIDs are the rows that the transaction processes.
	selectedIDs []int64
	// postponedCount is the number of selected rows that are still due, because their deadline is not yet enforceable.
	postponedCount int
	// sweptUntil is the time before which the transaction left no selected row.
	sweptUntil time.Time
}

// selectRows returns up to maxSweepRows of the rows that current includes, and records them in current.
func selectRows[Row any](current *sweepBatch, rows []Row, getID func(Row) int64) []Row {
	current.foundCount = len(rows)
	rows = slices.DeleteFunc(rows, func(row Row) bool { return !current.isIncluded(getID(row)) })
	rows = rows[:min(len(rows), maxSweepRows)]

	current.selectedIDs = make([]int64, len(rows))
	for i, row := range rows {
		current.selectedIDs[i] = getID(row)
	}
	return rows
}

// runBatch processes one batch of rows, and reports whether another batch should follow at once.
func (t *sweepTask) runBatch(ctx context.Context, store *Store) (bool, error) {
	t.lastRunAt = time.Now()
	t.blockedRows.RemoveExpired()
	retriedIDs := t.failedRows.RemoveExpired()
	if len(retriedIDs) > 0 {
		// The watermark has passed the deadlines of these rows.
		t.watermark = db.ScanWatermark{Index: t.watermark.Index}
	}

	current := sweepBatch{
		since:      t.watermark.GetScanStart(store.db),
		maxRows:    int32(maxSweepRows + t.failedRows.Len() + t.blockedRows.Len()),
		isIncluded: func(id int64) bool { return !t.failedRows.Contains(id) && !t.blockedRows.Contains(id) },
	}
	if err := t.runTransaction(db.WithoutLockRetries(ctx), store, &current); err != nil {
		return false, t.isolateFailure(ctx, store, current, err)
	}

	isFull := current.foundCount == int(current.maxRows)
	if !isFull && t.blockedRows.Len() == 0 {
		t.watermark.Advance(current.sweptUntil)
	}
	return isFull && current.postponedCount == 0, nil
}

func (t *sweepTask) runTransaction(ctx context.Context, store *Store, current *sweepBatch) error {
	return store.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		current.selectedIDs = nil
		current.postponedCount = 0
		if err := t.sweep(ctx, u, current); err != nil {
			return err
		}
		if err := u.readClock(ctx); err != nil {
			return err
		}
		current.sweptUntil = getEarliest(u.now, u.outages.ServedUntil)
		return nil
	})
}

// isolateFailure processes the rows of failedBatch that did not cause batchErr, and excludes those that did.
func (t *sweepTask) isolateFailure(ctx context.Context, store *Store, failedBatch sweepBatch, batchErr error) error {
	sweepSubset := func(ctx context.Context, ids []int64) error {
		subset := failedBatch
		subset.isIncluded = func(id int64) bool { return slices.Contains(ids, id) }
		return t.runTransaction(ctx, store, &subset)
	}

	var errs []error
	handleFailure := func(ids []int64, err error) {
		switch {
		case db.IsLockTimeout(err):
			t.blockedRows.Add(batch.BlockedRowTimeout, ids...)
		case len(ids) != 1 || db.IsUnavailable(err) || ctx.Err() != nil:
			errs = append(errs, fmt.Errorf("sweep %s: %w", t.name, err))
		default:
			t.failedRows.Add(failedRowTimeout, ids...)
			errs = append(
				errs,
				fmt.Errorf("sweep %s: skipping row %d for %v: %w", t.name, ids[0], failedRowTimeout, err),
			)
		}
	}
	batch.Bisect(ctx, failedBatch.selectedIDs, batchErr, sweepSubset, handleFailure)
	return errors.Join(errs...)
}
