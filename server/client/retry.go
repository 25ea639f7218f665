package client

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/muster/muster/server/api"
)

const (
	// attemptTimeout leaves time for a heartbeat's long poll.
	attemptTimeout       = api.LongestPoll + 5*time.Second
	initialRetryInterval = 100 * time.Millisecond
	// maxRetryInterval is short, so that a retried heartbeat arrives before the heartbeat timeout.
	maxRetryInterval = time.Second
)

// Transient reports whether err is a network error, an outage or an overload, and not a rejection of the request.
func Transient(err error) bool {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Retryable() || problem.Status >= http.StatusInternalServerError
	}
	return err != nil
}

// Persist retries request, with exponential backoff, until it succeeds, fails with an error that is not Transient, or
// ctx is cancelled. request must be idempotent.
func Persist(ctx context.Context, request func(context.Context) error) error {
	attempt := func() (struct{}, error) {
		attemptCtx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()

		err := request(attemptCtx)
		if err != nil && !Transient(err) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, err
	}

	policy := &backoff.ExponentialBackOff{
		InitialInterval:     initialRetryInterval,
		MaxInterval:         maxRetryInterval,
		Multiplier:          2,
		RandomizationFactor: 0.5,
	}
	const noTimeLimit = 0
	_, err := backoff.Retry(ctx, attempt, backoff.WithBackOff(policy), backoff.WithMaxElapsedTime(noTimeLimit))
	return err
}
