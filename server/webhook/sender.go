package webhook

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/matcher/configcache"
)

const (
	// pollInterval is the maximum time between claims. It bounds the delay of a due retry, and that of a lost notification.
	pollInterval = time.Second
	// The time between transactions grows with their duration, from minPassInterval to maxPassInterval.
	minPassInterval = 10 * time.Millisecond
	maxPassInterval = 40 * time.Millisecond
	// shutdownTimeout is how long a stopping sender waits for replies before it cancels its requests.
	shutdownTimeout    = 2 * time.Second
	failureLogInterval = time.Minute
)

// sender delivers one webhook's events from one node. The request goroutines use only endpoint, completed and wake.
type sender struct {
	configs  *configcache.Cache
	name     string
	settings *config.Webhook
	log      *slog.Logger
	metrics  metrics
	wake     loop.Trigger

	endpoint  *endpoint
	outbox    *outbox
	scheduler *scheduler

	requests sync.WaitGroup
	// completed has capacity maxInFlight, so a send never blocks.
	completed chan attempt
	// unrecorded are the completed attempts that no transaction has stored yet. No event is claimed until one does.
	unrecorded []attempt

	failureLoggedAt   time.Time
	goneLoggedVersion int32
}

func newSender(
	database *db.DB,
	configs *configcache.Cache,
	name string,
	settings *config.Webhook,
	log *slog.Logger,
) *sender {
	return &sender{
		configs:   configs,
		name:      name,
		settings:  settings,
		log:       log,
		metrics:   newMetrics(name),
		wake:      loop.NewTrigger(),
		outbox:    &outbox{db: database, webhook: name, urlHash: db.HashName(settings.URL)},
		scheduler: newScheduler(),
		completed: make(chan attempt, maxInFlight),
	}
}

// runUntilCancelled sends events until ctx ends, and returns after its requests have ended.
func (s *sender) runUntilCancelled(ctx context.Context) {
	defer suspendedGauge.DeleteLabelValues(s.name)
	var err error
	s.endpoint, err = newEndpoint(s.settings)
	if err != nil { // the environment of a process does not change, so there is nothing to retry
		s.log.ErrorContext(ctx, "cannot sign webhook events", "error", err)
		<-ctx.Done()
		return
	}
	defer s.endpoint.client.CloseIdleConnections()

	requestCtx, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	refillTimer := time.AfterFunc(throttleWindow, s.wake.Notify)
	defer refillTimer.Stop()

	loop := loop.Loop{
		Name:        "send webhooks",
		Log:         s.log,
		Trigger:     s.wake,
		Interval:    pollInterval,
		MinInterval: loop.AdaptiveInterval(minPassInterval, maxPassInterval),
	}
	loop.Run(ctx, func(context.Context) error {
		isThrottled, err := s.runOnce(requestCtx)
		if isThrottled {
			refillTimer.Reset(throttleWindow)
		}
		return err
	})

	cancelTimer := time.AfterFunc(shutdownTimeout, cancelRequests)
	defer cancelTimer.Stop()
	s.requests.Wait()
	s.recordFinalAttempts(ctx)
}

// runOnce records completed attempts and starts new ones. isThrottled reports that the quota, and not the number of
// due events, limited the claim.
func (s *sender) runOnce(ctx context.Context) (isThrottled bool, err error) {
	s.collectAttempts(ctx)
	q := s.scheduler.getQuota(time.Now())
	if q.total == 0 && len(s.unrecorded) == 0 {
		return true, nil
	}
	configVersion := s.configs.Current().Version
	startedAt := time.Now()
	c, err := s.outbox.recordAndClaim(ctx, s.unrecorded, s.scheduler.isOutage(), q, configVersion)
	if err != nil {
		return false, err
	}
	s.scheduler.transactionDuration = time.Since(startedAt)
	s.unrecorded = s.unrecorded[:0]
	if q.total == 0 {
		return true, nil
	}
	if c.isSuspended {
		suspendedGauge.WithLabelValues(s.name).Set(1)
		s.scheduler.recordSuspension(time.Now())
		return false, nil
	}
	suspendedGauge.WithLabelValues(s.name).Set(0)

	events := slices.Concat(c.firstAttempts, c.retries)
	for _, e := range events {
		s.startAttempt(ctx, e, configVersion)
	}
	if len(events) >= baseClaimSize {
		s.wake.Notify()
	}
	return len(events) == q.total || len(c.retries) == q.retries, nil
}

func (s *sender) startAttempt(ctx context.Context, e event, configVersion int32) {
	s.scheduler.recordStart(time.Now(), e.isRetry())
	s.requests.Go(func() {
		r := s.endpoint.postEvent(ctx, e.EventID, e.Body)
		s.completed <- attempt{result: r, rowID: e.ID, previousFailures: e.Attempts, configVersion: configVersion}
		s.wake.Notify()
	})
}

// collectAttempts moves completed attempts to unrecorded, and reports them to the scheduler, the metrics and the log.
func (s *sender) collectAttempts(ctx context.Context) {
	for range len(s.completed) {
		a := <-s.completed
		s.unrecorded = append(s.unrecorded, a)
		s.scheduler.recordOutcome(a.outcome, a.previousFailures > 0)
		if a.outcome == outcomeDelivered {
			s.metrics.delivered.Inc()
		}
		if a.err != nil {
			s.metrics.failed.Inc()
			s.logFailure(ctx, a)
		}
	}
}

func (s *sender) logFailure(ctx context.Context, a attempt) {
	switch {
	case a.outcome == outcomeGone && a.configVersion > s.goneLoggedVersion:
		s.goneLoggedVersion = a.configVersion
		s.log.ErrorContext(ctx, "webhook disabled by status 410; apply a new configuration version to enable it")
	case time.Since(s.failureLoggedAt) > failureLogInterval:
		s.failureLoggedAt = time.Now()
		s.log.WarnContext(ctx, "webhook attempt failed; the event will be retried", "error", a.err)
	}
}

// recordFinalAttempts stores the last results. That also releases the claims of cancelled requests to other nodes.
func (s *sender) recordFinalAttempts(ctx context.Context) {
	s.collectAttempts(ctx)
	if len(s.unrecorded) == 0 {
		return
	}
	_, err := s.outbox.recordAndClaim(ctx, s.unrecorded, s.scheduler.isOutage(), quota{}, 0)
	if err != nil {
		s.log.WarnContext(
			ctx,
			"events will be sent again when their claims expire",
			"events",
			len(s.unrecorded),
			"error",
			err,
		)
	}
}
