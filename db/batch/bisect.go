package batch

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/db"
)

// lockBisectTimeout bounds the search for blocked items. Under a table lock every item is blocked, and each costs a
// lock timeout to find.
const lockBisectTimeout = 400 * time.Millisecond

// Bisect isolates the items that made a batch fail with err, because they are invalid or blocked by a lock. It calls
// attempt on each half of items, recursively, so that all other items are processed. Each item is in exactly one
// successful attempt, or in one call of fail. It does nothing if err is nil.
//
// fail receives a single item with its own error, except in two cases:
//
//   - The database is unavailable. The part may have been committed, so neither it nor any later part is attempted.
//   - lockBisectTimeout has passed, and the part is blocked. Halves are attempted in random order, so a caller that
//     retries such parts eventually processes each item that is not blocked.
func Bisect[Item any](
	ctx context.Context,
	items []Item,
	err error,
	attempt func(context.Context, []Item) error,
	fail func([]Item, error),
) {
	if err == nil {
		return
	}
	if db.GetLockPolicy(ctx) != db.LockPolicyProbeInSlot {
		ctx = db.WithLockPolicy(ctx, db.LockPolicyProbe)
	}
	search := bisection[Item]{attempt: attempt, fail: fail, lockDeadline: time.Now().Add(lockBisectTimeout)}
	search.splitFailedPart(ctx, items, err)
}

// bisection is the state of one call of Bisect.
type bisection[Item any] struct {
	attempt      func(context.Context, []Item) error
	fail         func([]Item, error)
	lockDeadline time.Time
	// outageErr is the error that ended the search, if the database is unavailable.
	outageErr error
}

// splitFailedPart handles items, whose attempt failed with err.
func (b *bisection[Item]) splitFailedPart(ctx context.Context, items []Item, err error) {
	isBlocked := db.IsLockTimeout(err)
	if !isBlocked && (db.IsUnavailable(err) || ctx.Err() != nil) {
		b.outageErr = err
	}
	hasSearchTimedOut := isBlocked && time.Now().After(b.lockDeadline)
	if len(items) <= 1 || b.outageErr != nil || hasSearchTimedOut {
		b.fail(items, err)
		return
	}

	middle := len(items) / 2
	halves := [2][]Item{items[:middle:middle], items[middle:]}
	firstIndex := 0
	if isBlocked {
		firstIndex = rand.N(2)
	}
	b.attemptPart(ctx, halves[firstIndex])
	b.attemptPart(ctx, halves[1-firstIndex])
}

func (b *bisection[Item]) attemptPart(ctx context.Context, items []Item) {
	if b.outageErr != nil {
		b.fail(items, b.outageErr)
		return
	}
	if err := b.attempt(ctx, items); err != nil {
		b.splitFailedPart(ctx, items, err)
	}
}
