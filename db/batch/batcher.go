package batch

import (
	"context"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/loop"
)

const (
	// fullBatchItemCount is the size at which a batch accepts no further call. Its last call may exceed it.
	fullBatchItemCount = 2000
	// maxQueuedItemCount is the queue length at which calls are rejected.
	maxQueuedItemCount = 10_000

	// A flush costs the same few round trips whatever its size. So after a flush of several calls, the worker lingers
	// while more calls keep arriving: until between minLinger and maxLinger after the start of that flush, depending
	// on its duration. A caller without concurrent calls never waits.
	minLinger          = 8 * time.Millisecond
	maxLinger          = 16 * time.Millisecond
	lingerPollInterval = 2 * time.Millisecond
)

// getLinger returns the linger time for the duration of the previous flush.
var getLinger = loop.AdaptiveInterval(minLinger, maxLinger)

// Batcher combines concurrent calls into one call of its flush function, and so into one statement and one commit.
//
// A call moves through up to three queues. Each has its own worker, so that blocked calls do not delay new ones.
type Batcher[In, Out any] struct {
	flush func(context.Context, []In) ([]Out, error)

	// incoming has the calls that have not been attempted.
	incoming callQueue[In, Out]
	// timedOut has the calls of batches that timed out on a lock. Its worker bisects them.
	timedOut callQueue[In, Out]
	// blocked has the calls that bisection did not complete. Its worker retries them until their lockDeadline.
	blocked callQueue[In, Out]
}

// NewBatcher returns a Batcher for flush, which returns either a result for each item, in order, or an error for all
// of them. flush must be safe for concurrent use, and safe to repeat after a lock timeout and after any error that
// does not satisfy db.IsUnavailable.
func NewBatcher[In, Out any](flush func(context.Context, []In) ([]Out, error)) *Batcher[In, Out] {
	return &Batcher[In, Out]{flush: flush}
}

// Submit adds items to the next batch, waits for its flush, and returns a result for each item. Cancelling ctx does
// not interrupt it, because the outcome of the write would then be unknown.
func (b *Batcher[In, Out]) Submit(ctx context.Context, items []In) ([]Out, error) {
	if len(items) == 0 {
		return nil, nil
	}

	newCall := &call[In, Out]{items: items, done: make(chan struct{})}
	if db.GetLockPolicy(ctx) == db.LockPolicyRetry {
		newCall.lockDeadline = time.Now().Add(db.TxTimeout)
	}
	needsWorker := b.incoming.addCall(newCall)
	if needsWorker {
		workerCtx := db.WithoutLockRetries(context.WithoutCancel(ctx))
		go b.drainIncoming(workerCtx)
	}

	<-newCall.done
	return newCall.results, newCall.err
}

// SubmitOne is Submit for a single item.
func (b *Batcher[In, Out]) SubmitOne(ctx context.Context, item In) (Out, error) {
	results, err := b.Submit(ctx, []In{item})
	if err != nil {
		var zero Out
		return zero, err
	}
	return results[0], nil
}

// drainIncoming is the worker of the incoming queue.
func (b *Batcher[In, Out]) drainIncoming(ctx context.Context) {
	for {
		calls := b.incoming.takeBatch()
		if len(calls) == 0 {
			return
		}

		startedAt := time.Now()
		err := b.flushCalls(ctx, calls)
		if db.IsLockTimeout(err) && len(calls) > 1 {
			// Each step of this bisection can cost a lock timeout, so another worker does it.
			b.queueTimedOutCalls(ctx, calls)
		} else {
			b.isolateFailure(ctx, calls, err)
		}

		if len(calls) > 1 {
			linger := getLinger(time.Since(startedAt))
			b.waitForBatch(startedAt.Add(linger))
		}
	}
}

// waitForBatch returns at deadline, or earlier if the incoming queue stops growing or holds a full batch.
func (b *Batcher[In, Out]) waitForBatch(deadline time.Time) {
	previousItemCount := -1
	for time.Until(deadline) >= lingerPollInterval {
		itemCount := b.incoming.getItemCount()
		if itemCount == previousItemCount || itemCount >= fullBatchItemCount {
			return
		}
		previousItemCount = itemCount
		time.Sleep(lingerPollInterval)
	}
}

func (b *Batcher[In, Out]) queueTimedOutCalls(ctx context.Context, calls []*call[In, Out]) {
	needsWorker := false
	for _, call := range calls {
		isFirstCall := b.timedOut.addCall(call)
		needsWorker = needsWorker || isFirstCall
	}
	if needsWorker {
		go b.drainTimedOut(db.WithLockPolicy(ctx, db.LockPolicyProbe))
	}
}

// drainTimedOut is the worker of the timedOut queue.
func (b *Batcher[In, Out]) drainTimedOut(ctx context.Context) {
	for {
		calls := b.timedOut.takeBatch()
		if len(calls) == 0 {
			return
		}
		err := b.flushCalls(ctx, calls)
		b.isolateFailure(ctx, calls, err)
	}
}

// drainBlocked is the worker of the blocked queue.
func (b *Batcher[In, Out]) drainBlocked(ctx context.Context) {
	for {
		db.SleepBeforeLockRetry()
		calls := b.blocked.takeBatch()
		if len(calls) == 0 {
			return
		}
		err := b.flushCalls(ctx, calls)
		b.isolateFailure(ctx, calls, err)
	}
}

// isolateFailure completes the calls that did not cause err, and fails the others or queues them as blocked. It does
// nothing if err is nil.
func (b *Batcher[In, Out]) isolateFailure(ctx context.Context, calls []*call[In, Out], err error) {
	if err == nil {
		return
	}
	Bisect(ctx, calls, err, b.flushCalls, func(failedCalls []*call[In, Out], cause error) {
		for _, call := range failedCalls {
			b.retryOrFailCall(ctx, call, cause)
		}
	})
}

func (b *Batcher[In, Out]) retryOrFailCall(ctx context.Context, call *call[In, Out], cause error) {
	if !db.IsLockTimeout(cause) || time.Now().After(call.lockDeadline) {
		call.fail(cause)
		return
	}
	needsWorker := b.blocked.addCall(call)
	if needsWorker {
		go b.drainBlocked(db.WithLockPolicy(ctx, db.LockPolicyProbeInSlot))
	}
}

// flushCalls completes all of calls with one flush. If it returns an error, it has completed none.
func (b *Batcher[In, Out]) flushCalls(ctx context.Context, calls []*call[In, Out]) error {
	var items []In
	for _, call := range calls {
		items = append(items, call.items...)
	}

	results, err := b.flush(ctx, items)
	if err != nil {
		return err
	}

	for _, call := range calls {
		itemCount := len(call.items)
		call.succeed(results[:itemCount:itemCount])
		results = results[itemCount:]
	}
	return nil
}
