package batch_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
)

// fakeFlusher has a flush function that takes one second and negates its items. It fails with err if an item is 0.
type fakeFlusher struct {
	err        error
	batchSizes []int
}

func (f *fakeFlusher) flush(ctx context.Context, items []int) ([]int, error) {
	f.batchSizes = append(f.batchSizes, len(items))
	time.Sleep(time.Second)
	if slices.Contains(items, 0) {
		return nil, f.err
	}

	results := make([]int, len(items))
	for i, item := range items {
		results[i] = -item
	}
	return results, ctx.Err()
}

// waitForWorkers lets the workers of a batcher find their queues empty and return, as synctest requires.
func waitForWorkers() {
	time.Sleep(time.Second)
}

// submitDuringFlush starts a flush of one item, submits each of calls while it runs, and returns their errors.
func submitDuringFlush(t *testing.T, flusher *fakeFlusher, calls ...[]int) []error {
	batcher := batch.NewBatcher(flusher.flush)
	calls = slices.Insert(calls, 0, []int{1})
	errs := make([]error, len(calls))

	var waitGroup sync.WaitGroup
	for callIndex, items := range calls {
		waitGroup.Go(func() {
			results, err := batcher.Submit(t.Context(), items)
			errs[callIndex] = err
			if err == nil {
				assert.Len(t, results, len(items))
			}
			for i, result := range results {
				assert.Equal(t, -items[i], result)
			}
		})
		synctest.Wait()
	}
	waitGroup.Wait()
	waitForWorkers()
	return errs[1:]
}

func TestBatcher_SingleCallDoesNotLingerAndIgnoresCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		flusher := &fakeFlusher{}
		startedAt := time.Now()

		result, err := batch.NewBatcher(flusher.flush).SubmitOne(ctx, 7)
		require.NoError(t, err)
		require.Equal(t, -7, result)
		require.Equal(t, time.Second, time.Since(startedAt))
	})
}

func TestBatcher_ConcurrentCallsShareAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flusher := &fakeFlusher{}
		errs := submitDuringFlush(t, flusher, []int{2, 3}, []int{4}, []int{5, 6, 7})
		require.Equal(t, []error{nil, nil, nil}, errs)
		require.Equal(t, []int{1, 6}, flusher.batchSizes)
	})
}

func TestBatcher_InvalidItemFailsOnlyItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errInvalid := errors.New("invalid item")
		errs := submitDuringFlush(t, &fakeFlusher{err: errInvalid}, []int{2}, []int{3}, []int{4, 0}, []int{5})
		require.Equal(t, []error{nil, nil, errInvalid, nil}, errs)
	})
}

// The flush may have been committed, so it must not run again.
func TestBatcher_OutageFailsTheWholeBatchWithoutRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flusher := &fakeFlusher{err: db.ErrUnavailable}
		errs := submitDuringFlush(t, flusher, []int{0}, []int{3})
		require.Equal(t, []error{db.ErrUnavailable, db.ErrUnavailable}, errs)
		require.Equal(t, []int{1, 2}, flusher.batchSizes)
	})
}

func TestBatcher_BoundsBatchSizeAndQueueLength(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flusher := &fakeFlusher{}
		items := slices.Repeat([]int{1}, 1000)
		calls := slices.Repeat([][]int{items}, 100)

		errs := submitDuringFlush(t, flusher, calls...)
		require.NoError(t, errs[0])
		require.ErrorIs(t, errs[99], db.ErrOverloaded)
		require.LessOrEqual(t, slices.Max(flusher.batchSizes), 5000)
	})
}

// newLockedBatcher returns a batcher whose flush times out on item 0 while isLocked is true.
func newLockedBatcher(isLocked *atomic.Bool) *batch.Batcher[int, int] {
	isLocked.Store(true)
	return batch.NewBatcher(func(_ context.Context, items []int) ([]int, error) {
		time.Sleep(10 * time.Millisecond)
		if isLocked.Load() && slices.Contains(items, 0) {
			return nil, errLockTimeout
		}
		return items, nil
	})
}

func TestBatcher_BlockedCallDoesNotDelayOtherCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isLocked atomic.Bool
		batcher := newLockedBatcher(&isLocked)
		completed := make(chan int, 50)
		// The first item occupies the worker, so the blocked item shares a batch with the other 48.
		items := slices.Repeat([]int{1}, 50)
		items[1] = 0
		for _, item := range items {
			go func() {
				result, err := batcher.SubmitOne(t.Context(), item)
				if err == nil {
					completed <- result
				}
			}()
			synctest.Wait()
		}
		time.Sleep(500 * time.Millisecond)
		require.Len(t, completed, 49)

		isLocked.Store(false)
		time.Sleep(500 * time.Millisecond)
		require.Len(t, completed, 50)
	})
}

func TestBatcher_BlockedCallFailsAsUnavailableAtItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isLocked atomic.Bool
		startedAt := time.Now()
		_, err := newLockedBatcher(&isLocked).SubmitOne(t.Context(), 0)
		require.True(t, db.IsUnavailable(err))
		require.InDelta(t, 10, time.Since(startedAt).Seconds(), 0.5)
		waitForWorkers()
	})
}
