// Package loop runs a node's background loops. A loop repeats one function, called a pass, on a timer and on demand.
//
// # Invariants
//
//   - The passes of a loop never overlap. The first starts immediately.
//   - A [Trigger.Notify] is never lost: a pass starts after it. Several calls before that pass count as one.
//   - A failed pass does not end the loop, and the next starts no sooner than [RetryInterval] later, even if triggered.
//   - Consecutive failures log each distinct error once, and the recovery once. The metrics count every pass.
//   - [Loop.Run] returns only when its context is cancelled, and never during a pass.
package loop

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// RetryInterval is the minimum time between a failed pass and the next pass.
const RetryInterval = 250 * time.Millisecond

const (
	// timerAlignment is the grid to which the timers of all loops are rounded down, so that they fire together. On an
	// idle node, waking the process costs more than the passes do.
	timerAlignment = 250 * time.Millisecond
	// adaptiveIntervalFactor makes a loop with an AdaptiveInterval work for a quarter of the time.
	adaptiveIntervalFactor = 4
)

// processStartTime is the origin of the timerAlignment grid.
var processStartTime = time.Now()

var (
	passSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "muster_pass_seconds",
		Help:    "Duration of one pass of a background loop.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 7),
	}, []string{"loop"})
	passFailuresTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_pass_failures_total",
		Help: "Number of failed passes of a background loop.",
	}, []string{"loop"})
)

// Loop is the configuration of a background loop.
type Loop struct {
	// Name is the value of "loop" in metrics and log lines.
	Name string
	Log  *slog.Logger
	// Trigger, if set, starts a pass before Interval has passed.
	Trigger Trigger
	// Interval is the maximum time between the end of a pass and the start of the next, unless MinInterval or
	// RetryInterval requires more.
	Interval time.Duration
	// MinInterval, if set, returns the minimum time between the start of a pass that took passDuration and the start
	// of the next. It lets work accumulate into larger batches.
	MinInterval func(passDuration time.Duration) time.Duration
}

// AdaptiveInterval returns a Loop.MinInterval that grows with the load, from minInterval to maxInterval. Much of the
// cost of a pass is independent of its size, so a busy loop is more efficient with fewer, larger passes.
func AdaptiveInterval(minInterval, maxInterval time.Duration) func(passDuration time.Duration) time.Duration {
	return func(passDuration time.Duration) time.Duration {
		interval := min(adaptiveIntervalFactor*passDuration, maxInterval)
		return max(interval, minInterval)
	}
}

// Run calls runPass repeatedly until ctx is cancelled.
func (l Loop) Run(ctx context.Context, runPass func(context.Context) error) {
	timer := time.NewTimer(l.Interval)
	defer timer.Stop()
	durationHistogram := passSeconds.WithLabelValues(l.Name)
	failureCounter := passFailuresTotal.WithLabelValues(l.Name)
	failureLog := failureLog{log: l.Log, loopName: l.Name}

	for ctx.Err() == nil {
		startedAt := time.Now()
		err := runPass(ctx)
		passDuration := time.Since(startedAt)
		durationHistogram.Observe(passDuration.Seconds())
		if ctx.Err() != nil {
			return
		}

		minDelay := l.getMinDelay(passDuration)
		if err != nil {
			minDelay = RetryInterval
			failureCounter.Inc()
			failureLog.recordFailure(ctx, err)
		} else {
			failureLog.recordSuccess(ctx)
		}
		time.Sleep(minDelay)

		timer.Reset(l.getTimerDelay(minDelay))
		select {
		case <-ctx.Done():
		case <-l.Trigger:
		case <-timer.C:
		}
	}
}

// getMinDelay returns the part of MinInterval that remains after a pass that took passDuration.
func (l Loop) getMinDelay(passDuration time.Duration) time.Duration {
	if l.MinInterval == nil {
		return 0
	}
	return max(0, l.MinInterval(passDuration)-passDuration)
}

// getTimerDelay returns the part of Interval that remains after elapsed, shortened to end on the timerAlignment grid.
func (l Loop) getTimerDelay(elapsed time.Duration) time.Duration {
	uptime := time.Since(processStartTime)
	dueUptime := uptime + l.Interval - elapsed
	alignment := min(l.Interval, timerAlignment)
	return dueUptime.Truncate(alignment) - uptime
}
