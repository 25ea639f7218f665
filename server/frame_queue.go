package server

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/db/store"
	"github.com/muster/muster/server/api"
)

const (
	// The socket is not read while the queue is at one of these limits, so TCP slows a client that sends too fast.
	maxPendingFrames = 2 * api.MaxBatch
	maxPendingBytes  = 2 * api.MaxFrameBytes
	// After a batch, the next one starts no sooner than lingerPerFrame for each frame beyond the first, up to
	// maxLinger. That keeps the batches of a busy socket large: a transaction costs as much as dozens of frames.
	lingerPerFrame = time.Millisecond
	maxLinger      = 20 * time.Millisecond
)

// operationOrder is the order in which the frames of one batch are served. Cancels and declines precede queue frames,
// which may depend on them.
var operationOrder = []api.FrameType{
	api.FrameWatchAll,
	api.FrameWatch,
	api.FrameAccept,
	api.FrameCancel,
	api.FrameQueue,
}

// frameQueue batches the frames of a backend's session. The frames that arrive while one batch is being served form
// the next, so that a single socket has the throughput of the batch routes. A worker goroutine exists only while there
// are frames to serve.
type frameQueue struct {
	session *session
	stalls  *store.StallTracker

	mu        sync.Mutex
	notFull   sync.Cond
	frames    api.Batch[api.Frame]
	byteCount int
	// trackedCalls has a call for each accept, decline and watch in frames. A deadline depends on those, and they may
	// wait behind frames that a lock has blocked.
	trackedCalls []*store.TrackedCall
	hasWorker    bool
}

func newFrameQueue(session *session) *frameQueue {
	queue := &frameQueue{session: session, stalls: session.server.store.Stalls()}
	queue.notFull.L = &queue.mu
	return queue
}

// addFrame decodes and enqueues one frame. It blocks while the queue is full.
func (q *frameQueue) addFrame(ctx context.Context, data []byte) {
	var frame api.Item[api.Frame]
	decodeFrame(data, &frame)

	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.frames) >= maxPendingFrames || q.byteCount >= maxPendingBytes {
		// The unread frames may concern any match or ticket.
		trackedCall := q.stalls.BeginCall(store.AllSubjects)
		q.notFull.Wait()
		q.stalls.EndCall(trackedCall, nil)
	}

	switch getFrameOperation(frame) {
	case api.FrameAccept:
		q.trackedCalls = append(q.trackedCalls, q.stalls.BeginCall(int64(frame.Value.MatchID)))
	case api.FrameWatch:
		q.trackedCalls = append(q.trackedCalls, q.stalls.BeginCall(int64(frame.Value.TicketID)))
	default: // no deadline depends on the other frames
	}
	q.frames = append(q.frames, frame)
	q.byteCount += len(data)
	if !q.hasWorker {
		q.hasWorker = true
		go q.runWorker(ctx)
	}
}

// runWorker serves batches until the queue is empty.
func (q *frameQueue) runWorker(ctx context.Context) {
	for {
		frames, trackedCalls := q.takeBatch()
		if len(frames) == 0 {
			return
		}

		linger := min(maxLinger, time.Duration(len(frames)-1)*lingerPerFrame)
		nextBatchAt := time.Now().Add(linger)
		q.serveBatch(ctx, frames)
		for _, trackedCall := range trackedCalls {
			q.stalls.EndCall(trackedCall, nil)
		}
		time.Sleep(time.Until(nextBatchAt))
	}
}

// takeBatch empties the queue. If it returns no frames, the worker must exit.
func (q *frameQueue) takeBatch() (api.Batch[api.Frame], []*store.TrackedCall) {
	q.mu.Lock()
	defer q.mu.Unlock()
	frames := q.frames
	trackedCalls := q.trackedCalls
	q.frames = nil
	q.trackedCalls = nil
	q.byteCount = 0
	q.hasWorker = len(frames) > 0
	q.notFull.Signal()
	return frames, trackedCalls
}

// serveBatch groups frames by operation, because interleaved operations would each make a tiny transaction.
func (q *frameQueue) serveBatch(ctx context.Context, frames api.Batch[api.Frame]) {
	slices.SortStableFunc(frames, func(a, b api.Item[api.Frame]) int {
		return slices.Index(operationOrder, getFrameOperation(a)) - slices.Index(operationOrder, getFrameOperation(b))
	})
	for len(frames) > 0 {
		if q.session.closeIfUnauthorized() {
			return
		}
		operation := getFrameOperation(frames[0])
		groupSize := 1
		for groupSize < len(frames) && getFrameOperation(frames[groupSize]) == operation {
			groupSize++
		}
		q.session.handleFrames(ctx, frames[:groupSize])
		frames = frames[groupSize:]
	}
}
