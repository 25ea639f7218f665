package load

import (
	"context"
	"errors"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const retryDelay = 200 * time.Millisecond

// codeUnanswered is the code recorded for a request that got no response, and whose outcome is therefore unknown.
const codeUnanswered api.Code = "unanswered"

// selectNode returns the client of the next node, round-robin.
func (r *runner) selectNode() *client.Client {
	index := r.clientIndex.Add(1) % uint64(len(r.clients))
	return r.clients[index]
}

// callWithRetry repeats call on successive nodes until it succeeds, its error is not retryable or ctx is cancelled.
// It returns the last error.
func (r *runner) callWithRetry(ctx context.Context, call func(*client.Client) error) error {
	for {
		err := call(r.selectNode())
		if !isRetryable(err) {
			return err
		}
		if !sleepUnlessCancelled(ctx, retryDelay) {
			return err
		}
	}
}

// callToEnqueue makes a call that creates tickets. Without Retry the requests have no idempotency keys, so it is made
// only once.
func (r *runner) callToEnqueue(ctx context.Context, call func(*client.Client) error) error {
	if r.Retry {
		return r.callWithRetry(ctx, call)
	}
	return call(r.selectNode())
}

// isRetryable reports whether err is a network error or a retryable problem.
func isRetryable(err error) bool {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Retryable()
	}
	return err != nil
}

// getErrorCode returns the code of a problem, codeUnanswered for any other error, and "" for nil.
func getErrorCode(err error) api.Code {
	if err == nil {
		return ""
	}
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code != "" {
		return problem.Code
	}
	return codeUnanswered
}

// sleepUnlessCancelled waits for duration. It returns false if ctx is cancelled first.
func sleepUnlessCancelled(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
