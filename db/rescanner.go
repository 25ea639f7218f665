package db

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/sqlc"
)

// floorQueries has, for each index with a floor, the query that returns the key of its first live row.
var floorQueries = [scanIndexCount]func(*sqlc.Queries, context.Context) (time.Time, error){
	IndexWaitingMatches:  (*sqlc.Queries).MatchesGetAllocatingFloor,
	IndexMatchDeadlines:  (*sqlc.Queries).MatchesGetDeadlineFloor,
	IndexServerDeadlines: (*sqlc.Queries).ServersGetDeadlineFloor,
	IndexTicketDeadlines: (*sqlc.Queries).TicketsGetDeadlineFloor,
	IndexTicketIDs:       (*sqlc.Queries).TicketsGetQueuedFloor,
	IndexPartyDeadlines:  (*sqlc.Queries).PartiesGetDeadlineFloor,
	IndexIdempotencyKeys: (*sqlc.Queries).IdempotencyKeysGetExpiryFloor,
}

// rescanner searches for the floors of indexes, one at a time, so that slow searches occupy only one connection.
// Storing a floor is what starts the rescans of an index.
type rescanner struct {
	db      *DB
	trigger loop.Trigger
	isDue   [scanIndexCount]atomic.Bool
}

// requestRescan schedules a search for the floor of every index.
func (r *rescanner) requestRescan() {
	for index := range r.isDue {
		r.isDue[index].Store(true)
	}
	r.trigger.Notify()
}

func (r *rescanner) runRescans(ctx context.Context, log *slog.Logger) {
	searchLoop := loop.Loop{Name: "rescans", Log: log, Trigger: r.trigger, Interval: rescanRetryInterval}
	searchLoop.Run(ctx, r.findDueFloors)
}

// findDueFloors updates every floor that is due. If a search fails, that floor stays due and the others are searched.
func (r *rescanner) findDueFloors(ctx context.Context) error {
	var errs []error
	for index := range scanIndexCount {
		isDue := r.isDue[index].Swap(false)
		if !isDue {
			continue
		}

		startTime, err := r.findFloor(ctx, index)
		if err != nil {
			r.isDue[index].Store(true)
			errs = append(errs, err)
			continue
		}
		r.db.scanFloors.setFloor(index, startTime)
	}
	return errors.Join(errs...)
}

// findFloor searches for the first live row of index, without a timeout, and returns the value for
// scanFloor.startTime.
func (r *rescanner) findFloor(ctx context.Context, index ScanIndex) (time.Time, error) {
	query := floorQueries[index]
	if query == nil {
		return time.Time{}, nil
	}

	var startTime time.Time
	err := r.db.ReadWithoutTimeout(ctx, func(ctx context.Context, tx *Tx) error {
		searchStartedAt := time.Now()
		lowestKey, err := query(tx.Queries, ctx)
		if err != nil {
			return err
		}
		if time.Since(searchStartedAt) > expensiveScanDuration {
			startTime = lowestKey.Add(-maxCommitDelay)
		}
		return nil
	})
	if err != nil {
		return time.Time{}, fmt.Errorf("find the first live row of an index: %w", err)
	}
	return startTime, nil
}
