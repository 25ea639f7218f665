package agent

import (
	"context"
	"time"

	"github.com/muster/muster/server/api"
)

const (
	minStartDelay = time.Second
	maxStartDelay = time.Minute
	// minStableTime is how long a server must have been ready to show that a crash loop has ended.
	minStableTime = 5 * time.Second
)

// startBackoff delays new servers exponentially while servers fail to start or crash. The zero value has no delay.
type startBackoff struct {
	lastError string // sent to Muster with each heartbeat; empty if there is no failure
	delay     time.Duration
	failedAt  time.Time // when the delay was last doubled
	resumeAt  time.Time // no server starts before this time
}

// recordFailure doubles the delay, unless the failed server was started before the previous doubling. Servers that
// start together and fail together therefore count once.
func (b *startBackoff) recordFailure(now, serverStartedAt time.Time, message string) {
	b.lastError = message
	if b.delay == 0 || serverStartedAt.After(b.failedAt) {
		b.delay = min(max(2*b.delay, minStartDelay), maxStartDelay)
		b.failedAt = now
		b.resumeAt = now.Add(b.delay)
	}
}

// resetIfRecovered resets the backoff if a server that started after failedAt has been ready for minStableTime. It
// returns the time until it should be called again, or 0 if the backoff is inactive.
func (b *startBackoff) resetIfRecovered(now time.Time, servers map[api.ID]*gameServer) time.Duration {
	if b.lastError == "" {
		return 0
	}

	for _, server := range servers {
		status := server.getStatus()
		isStable := status.hasBeenReady() && now.Sub(status.readyAt) > minStableTime
		if isStable && server.startedAt.After(b.failedAt) {
			*b = startBackoff{}
			return 0
		}
	}

	if now.Before(b.resumeAt) {
		return b.resumeAt.Sub(now)
	}
	return minStableTime / 2
}

// reportFailure logs a server's failure, extends the backoff, and makes the heartbeat loop send err to Muster.
func (a *Agent) reportFailure(ctx context.Context, serverStartedAt time.Time, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.backoff.recordFailure(time.Now(), serverStartedAt, err.Error())
	a.log.ErrorContext(ctx, "a game server failed", "error", err, "pause_seconds", a.backoff.delay.Seconds())
	a.interruptPoll()
}
