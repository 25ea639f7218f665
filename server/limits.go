package server

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/server/api"
)

const (
	// maxRateBuckets bounds the memory of one keyedRateLimiter. The least recently used bucket is evicted first, and
	// would have refilled by then anyway.
	maxRateBuckets = 100_000
	// maxEvictionsPerCall exceeds the one bucket that a call can add, so that the number of idle buckets shrinks.
	maxEvictionsPerCall = 2
	secondsPerMinute    = 60
)

// clientLimits enforces players.limits on this node. It is safe for concurrent use.
type clientLimits struct {
	getSettings func() *config.Players
	requestRate *keyedRateLimiter
	guestRate   *keyedRateLimiter

	mu                  sync.Mutex // guards the socket counts
	socketCountByClient map[string]int
	socketCount         int
}

func newClientLimits(getSettings func() *config.Players) *clientLimits {
	return &clientLimits{
		getSettings:         getSettings,
		requestRate:         newKeyedRateLimiter(),
		guestRate:           newKeyedRateLimiter(),
		socketCountByClient: map[string]int{},
	}
}

// checkRequestRate counts one request or frame of clientKey, and returns an error if it is over the limit.
func (l *clientLimits) checkRequestRate(clientKey string) error {
	limits := &l.getSettings().Limits
	if !l.requestRate.takeToken(clientKey, rate.Limit(limits.RequestsPerSecond), limits.Burst) {
		const detail = "a player may send %g requests and frames a second"
		return api.Refuse(api.CodeRateLimited, detail, limits.RequestsPerSecond)
	}
	return nil
}

// checkGuestRate counts one guest token for clientAddress, and returns an error if it is over the limit.
func (l *clientLimits) checkGuestRate(clientAddress string) error {
	perMinute := l.getSettings().Limits.GuestsPerMinute
	if !l.guestRate.takeToken(clientAddress, rate.Limit(perMinute)/secondsPerMinute, perMinute) {
		return api.Refuse(api.CodeRateLimited, "an address may get %d guest tokens a minute", perMinute)
	}
	return nil
}

// acquireSocket counts one socket of clientKey until releaseSocket, or returns an error if a limit is reached. The
// sockets of backends, whose clientKey is "", are not counted.
func (l *clientLimits) acquireSocket(clientKey string) error {
	if clientKey == "" {
		return nil
	}
	limits := &l.getSettings().Limits

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socketCountByClient[clientKey] >= limits.SocketsPerPlayer {
		return api.Refuse(api.CodeRateLimited, "a player may have %d sockets open", limits.SocketsPerPlayer)
	}
	if l.socketCount >= limits.SocketsPerNode {
		const detail = "this node has reached its limit of %d open sockets; try again shortly"
		return api.Refuse(api.CodeOverloaded, detail, limits.SocketsPerNode)
	}
	l.socketCountByClient[clientKey]++
	l.socketCount++
	return nil
}

// releaseSocket reverses a successful acquireSocket.
func (l *clientLimits) releaseSocket(clientKey string) {
	if clientKey == "" {
		return
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.socketCount--
	l.socketCountByClient[clientKey]--
	if l.socketCountByClient[clientKey] == 0 {
		delete(l.socketCountByClient, clientKey)
	}
}

// keyedRateLimiter has a token bucket for each key. It is safe for concurrent use.
type keyedRateLimiter struct {
	mu      sync.Mutex
	buckets *simplelru.LRU[string, *rate.Limiter]
}

func newKeyedRateLimiter() *keyedRateLimiter {
	buckets, _ := simplelru.NewLRU[string, *rate.Limiter](maxRateBuckets, nil) // fails only for a size below 1
	return &keyedRateLimiter{buckets: buckets}
}

// takeToken reports whether the bucket of key had a token. If perSecond or burst has changed, the bucket is reset.
func (l *keyedRateLimiter) takeToken(key string, perSecond rate.Limit, burst int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()

	// A full bucket is equivalent to a missing one, and most clients send only one request.
	for range maxEvictionsPerCall {
		_, oldest, found := l.buckets.GetOldest()
		if found && oldest.Tokens() >= float64(oldest.Burst()) {
			l.buckets.RemoveOldest()
		}
	}

	bucket, found := l.buckets.Get(key)
	if !found || bucket.Limit() != perSecond || bucket.Burst() != burst {
		bucket = rate.NewLimiter(perSecond, burst)
		l.buckets.Add(key, bucket)
	}
	return bucket.Allow()
}
