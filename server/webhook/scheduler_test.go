package webhook

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// simulation drives a scheduler on a virtual clock, with an unlimited backlog and immediate replies.
type simulation struct {
	scheduler *scheduler
	now       time.Time
	isRetry   bool
}

func newSimulation() *simulation {
	return &simulation{scheduler: newScheduler(), now: time.Unix(1e9, 0)}
}

// countAttempts advances the clock by duration. getOutcome receives the index of each attempt.
func (s *simulation) countAttempts(duration time.Duration, getOutcome func(index int) outcome) (attemptCount int) {
	for range duration / maxPassInterval {
		s.now = s.now.Add(maxPassInterval)
		q := s.scheduler.getQuota(s.now)
		startCount := q.total
		if s.isRetry {
			startCount = q.retries
		}
		for range startCount {
			s.scheduler.recordStart(s.now, s.isRetry)
			s.scheduler.recordOutcome(getOutcome(attemptCount), s.isRetry)
			attemptCount++
		}
	}
	return attemptCount
}

func repeatOutcome(o outcome) func(int) outcome {
	return func(int) outcome { return o }
}

func TestScheduler_ProbesDuringOutageAndRecovers(t *testing.T) {
	t.Parallel()
	for _, failure := range []outcome{outcomeUnavailable, outcomeOverloaded} {
		s := newSimulation()
		s.countAttempts(10*time.Second, repeatOutcome(failure))
		require.InDelta(t, 600, s.countAttempts(10*time.Minute, repeatOutcome(failure)), 10)
		s.countAttempts(5*time.Second, repeatOutcome(outcomeDelivered))
		require.Greater(t, s.countAttempts(time.Second, repeatOutcome(outcomeDelivered)), 10_000)
	}
}

func TestScheduler_RefusedEventsThrottleOnlyRetries(t *testing.T) {
	t.Parallel()
	for _, failure := range []outcome{outcomeRejected, outcomeFailed} {
		s := newSimulation()
		s.countAttempts(10*time.Second, repeatOutcome(failure))
		require.Greater(t, s.countAttempts(time.Second, repeatOutcome(failure)), 10_000)
		s.isRetry = true
		require.InDelta(t, 10*minRetryRate, s.countAttempts(10*time.Second, repeatOutcome(failure)), 10)
	}
}

func TestScheduler_OccasionalFailuresDoNotThrottle(t *testing.T) {
	t.Parallel()
	for _, failure := range []outcome{outcomeUnavailable, outcomeOverloaded} {
		attemptCount := newSimulation().countAttempts(10*time.Second, func(index int) outcome {
			if index%10 == 0 {
				return failure
			}
			return outcomeDelivered
		})
		require.Greater(t, attemptCount, 100_000)
	}
}

func TestScheduler_ReservesCapacityForFirstAttempts(t *testing.T) {
	t.Parallel()
	s := newSimulation()
	for range maxRetriesInFlight {
		s.scheduler.recordStart(s.now, true)
	}
	require.Equal(t, quota{total: baseClaimSize}, s.scheduler.getQuota(s.now))
	for range maxInFlight - maxRetriesInFlight {
		s.scheduler.recordStart(s.now, false)
	}
	require.Equal(t, quota{}, s.scheduler.getQuota(s.now))
}

func TestScheduler_SustainsRateWithSlowTransactions(t *testing.T) {
	t.Parallel()
	for _, duration := range []time.Duration{maxPassInterval, 100 * time.Millisecond, 300 * time.Millisecond} {
		s := newSimulation()
		s.scheduler.transactionDuration = duration
		claimSize := s.scheduler.getQuota(s.now).total
		require.Greater(t, float64(claimSize)/duration.Seconds(), 5000.0, "transaction duration %s", duration)
		require.LessOrEqual(t, claimSize, maxInFlight)
	}
}

func TestParseRetryAfter_AcceptsSecondsAndDates(t *testing.T) {
	t.Parallel()
	now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for value, expected := range map[string]time.Duration{
		"120":                            2 * time.Minute,
		"Mon, 04 Jan 2027 12:02:00 GMT":  2 * time.Minute,
		"Monday, 04-Jan-27 12:02:00 GMT": 2 * time.Minute,
		"Mon, 04 Jan 2027 11:00:00 GMT":  0,
		"Fri, 31 Dec 9999 23:59:59 GMT":  maxRetryAfter,
		"99999999999999999999999":        maxRetryAfter,
		"-5":                             0,
		"soon":                           0,
		"":                               0,
	} {
		require.Equal(t, expected, parseRetryAfter(http.Header{"Retry-After": {value}}, now), value)
	}
	skewed := http.Header{"Retry-After": {"Mon, 04 Jan 2027 09:02:00 GMT"}, "Date": {"Mon, 04 Jan 2027 09:00:00 GMT"}}
	require.Equal(t, 2*time.Minute, parseRetryAfter(skewed, now))
}
