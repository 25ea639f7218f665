package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const (
	// requestTimeout bounds one request to Muster, Agones or the container engine. It does not apply to long polls.
	requestTimeout = 10 * time.Second
	retryInterval  = 500 * time.Millisecond
)

// callWithTimeout calls request once, with requestTimeout.
func callWithTimeout(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}

// callWithRetries repeats request until it succeeds, fails permanently or ctx is cancelled. It logs the first transient
// failure. operation describes the request in the log and in the returned error.
func (a *Agent) callWithRetries(ctx context.Context, operation string, request func(context.Context) error) error {
	hasWarned := false
	err := client.Persist(ctx, func(ctx context.Context) error {
		err := request(ctx)
		if client.Transient(err) && !hasWarned && ctx.Err() == nil {
			hasWarned = true
			a.log.WarnContext(ctx, "request failed; retrying", "call", operation, "error", err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", operation, err)
	}
	return nil
}

// isGone reports whether err means that the host or server is no longer registered with Muster.
func isGone(err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Code == api.CodeGone
}

// sleepContext returns after duration, or earlier if ctx is cancelled.
func sleepContext(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
