package webhook

import "time"

const (
	// maxInFlight limits the concurrent requests of one node to one webhook. 5,000 events per second with a mean
	// response time of 200 ms need 1,000.
	maxInFlight = 2048
	// maxRetriesInFlight reserves the other half for first attempts.
	maxRetriesInFlight = maxInFlight / 2
	// baseClaimSize limits a transaction of up to maxPassInterval, and so the number of requests that start together.
	baseClaimSize = 512

	// minAttemptRate is the attempts per second that a receiver gets while it is unavailable.
	minAttemptRate = 1
	// minRetryRate is the retries per second that a receiver gets while it responds, but fails every event.
	minRetryRate = 16
	// probeRate is the attempt rate below which attempts mainly test whether the receiver has recovered.
	probeRate = 64
)

// scheduler decides how many attempts of each kind may start. It does no I/O, and is not safe for concurrent use.
type scheduler struct {
	// attemptThrottle limits all attempts. Only an unavailable or overloaded receiver lowers it, so events that the
	// receiver refuses do not delay the first attempts of others.
	attemptThrottle *throttle
	// retryThrottle limits retries. Every kind of failure lowers it.
	retryThrottle *throttle

	inFlightCount      int
	retryInFlightCount int
	lastStartWasRetry  bool
	// transactionDuration is the duration of the last transaction.
	transactionDuration time.Duration
}

// quota is the number of events that one transaction may claim, and their order.
type quota struct {
	total   int
	retries int
	// newestFirst and retriesFirst are set only below probeRate. A run of events that always fail looks like an outage.
	// Probing with the newest event, and with a retry in turn, finds an event that succeeds and raises the rate.
	newestFirst  bool
	retriesFirst bool
}

func newScheduler() *scheduler {
	return &scheduler{attemptThrottle: newThrottle(minAttemptRate), retryThrottle: newThrottle(minRetryRate)}
}

func (s *scheduler) getQuota(now time.Time) quota {
	s.attemptThrottle.adjustRate(now)
	s.retryThrottle.adjustRate(now)
	total := min(s.getClaimLimit(), maxInFlight-s.inFlightCount, s.attemptThrottle.countTokens(now))
	isProbing := s.attemptThrottle.getRate() < probeRate
	return quota{
		total:        total,
		retries:      min(total, maxRetriesInFlight-s.retryInFlightCount, s.retryThrottle.countTokens(now)),
		newestFirst:  isProbing,
		retriesFirst: isProbing && !s.lastStartWasRetry,
	}
}

// getClaimLimit grows with transactionDuration. A sender runs one transaction at a time, so a constant limit would
// lower the delivery rate whenever the database or the synchronous standby is slow.
func (s *scheduler) getClaimLimit() int {
	intervalCount := max(1, s.transactionDuration.Seconds()/maxPassInterval.Seconds())
	return int(baseClaimSize * intervalCount)
}

func (s *scheduler) recordStart(now time.Time, isRetry bool) {
	s.inFlightCount++
	s.attemptThrottle.takeToken(now)
	s.lastStartWasRetry = isRetry
	if isRetry {
		s.retryInFlightCount++
		s.retryThrottle.takeToken(now)
	}
}

func (s *scheduler) recordOutcome(o outcome, isRetry bool) {
	s.inFlightCount--
	if isRetry {
		s.retryInFlightCount--
	}
	switch o {
	case outcomeDelivered:
		s.attemptThrottle.successCount++
		s.retryThrottle.successCount++
	case outcomeRejected, outcomeFailed:
		s.attemptThrottle.successCount++
		s.retryThrottle.failureCount++
	case outcomeUnavailable, outcomeGone:
		s.attemptThrottle.failureCount++
		s.retryThrottle.failureCount++
	case outcomeOverloaded:
		s.attemptThrottle.overloadCount++
		s.retryThrottle.failureCount++
	case outcomeCancelled:
	}
}

// recordSuspension makes delivery resume from minAttemptRate when the suspension ends. Taking a token limits the
// reads of the suspension to the same rate.
func (s *scheduler) recordSuspension(now time.Time) {
	s.attemptThrottle.setRate(now, minAttemptRate)
	s.attemptThrottle.takeToken(now)
}

// isOutage reports that no recent attempt was delivered.
func (s *scheduler) isOutage() bool {
	return s.retryThrottle.isFailing
}
