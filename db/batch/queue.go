package batch

import (
	"sync"
	"time"

	"github.com/muster/muster/db"
)

// call is one call of Batcher.Submit. Its items always stay in one transaction.
type call[In, Out any] struct {
	items []In
	// lockDeadline is the time after which a lock timeout fails the call. It is zero under db.WithoutLockRetries.
	lockDeadline time.Time

	// done is closed once results or err is set.
	done    chan struct{}
	results []Out
	err     error
}

func (c *call[In, Out]) succeed(results []Out) {
	c.results = results
	close(c.done)
}

func (c *call[In, Out]) fail(err error) {
	c.err = err
	close(c.done)
}

// callQueue is a bounded FIFO queue of calls. It has at most one worker goroutine, and has one whenever it is not
// empty.
type callQueue[In, Out any] struct {
	mutex     sync.Mutex
	calls     []*call[In, Out]
	itemCount int
	hasWorker bool
}

// addCall queues call, or fails it if the queue is full. It reports whether the caller must start the worker.
func (q *callQueue[In, Out]) addCall(call *call[In, Out]) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()

	if q.itemCount >= maxQueuedItemCount {
		call.fail(db.ErrOverloaded)
		return false
	}
	q.calls = append(q.calls, call)
	q.itemCount += len(call.items)

	needsWorker := !q.hasWorker
	q.hasWorker = true
	return needsWorker
}

// takeBatch removes and returns the next batch. If that is empty, the worker must return.
func (q *callQueue[In, Out]) takeBatch() []*call[In, Out] {
	q.mutex.Lock()
	defer q.mutex.Unlock()

	callCount := 0
	itemCount := 0
	for callCount < len(q.calls) && itemCount < fullBatchItemCount {
		itemCount += len(q.calls[callCount].items)
		callCount++
	}

	batch := q.calls[:callCount:callCount]
	// The remaining calls are copied, so that the queue does not keep the completed calls from being collected.
	q.calls = append([]*call[In, Out](nil), q.calls[callCount:]...)
	q.itemCount -= itemCount
	q.hasWorker = callCount > 0
	return batch
}

func (q *callQueue[In, Out]) getItemCount() int {
	q.mutex.Lock()
	defer q.mutex.Unlock()

	return q.itemCount
}
