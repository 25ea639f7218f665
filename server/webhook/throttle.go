package webhook

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// throttleWindow is the minimum time between rate changes. The token bucket holds the tokens of one window.
	throttleWindow = 250 * time.Millisecond
	// maxRate, in attempts per second, is above the rate that one node can send.
	maxRate = 32_768
	// minSampleSize is the number of failures in one window that shows an outage without further windows.
	minSampleSize = 8
)

// throttle is a token bucket whose rate follows the results of attempts. After each window that had results:
//
//   - If more than a quarter were overload replies, or many failed and none succeeded, the rate becomes half of the
//     observed rate.
//   - If a few failed and none succeeded, the rate is divided by 4. An isolated failure therefore has no effect.
//   - Otherwise the rate doubles, so it returns from 1 to maxRate in under 4 s.
//
// It is not safe for concurrent use.
type throttle struct {
	limiter *rate.Limiter
	minRate float64
	// isFailing reports that the last window with results had no success.
	isFailing bool

	windowStart   time.Time
	successCount  int
	failureCount  int
	overloadCount int
}

func newThrottle(minRate float64) *throttle {
	return &throttle{limiter: rate.NewLimiter(maxRate, getBurst(maxRate)), minRate: minRate}
}

func getBurst(perSecond float64) int {
	return max(1, int(perSecond*throttleWindow.Seconds()))
}

func (t *throttle) getRate() float64 {
	return float64(t.limiter.Limit())
}

func (t *throttle) setRate(now time.Time, perSecond float64) {
	perSecond = min(max(perSecond, t.minRate), maxRate)
	t.limiter.SetLimitAt(now, rate.Limit(perSecond))
	t.limiter.SetBurstAt(now, getBurst(perSecond))
}

func (t *throttle) countTokens(now time.Time) int {
	return max(0, int(t.limiter.TokensAt(now)))
}

func (t *throttle) takeToken(now time.Time) {
	t.limiter.ReserveN(now, 1)
}

// adjustRate ends the current window, if it has results and has lasted throttleWindow.
func (t *throttle) adjustRate(now time.Time) {
	resultCount := t.successCount + t.failureCount + t.overloadCount
	if resultCount == 0 || now.Sub(t.windowStart) < throttleWindow {
		return
	}
	t.isFailing = t.successCount == 0
	isOverloaded := 4*t.overloadCount > resultCount
	observedRate := float64(resultCount) / throttleWindow.Seconds()
	switch {
	case isOverloaded || t.isFailing && resultCount >= minSampleSize:
		t.setRate(now, min(t.getRate(), observedRate)/2)
	case t.isFailing:
		t.setRate(now, t.getRate()/4)
	default:
		t.setRate(now, 2*max(t.getRate(), observedRate))
	}
	t.windowStart = now
	t.successCount = 0
	t.failureCount = 0
	t.overloadCount = 0
}
