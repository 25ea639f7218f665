package auth

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/golang-jwt/jwt/v5"

	"github.com/muster/muster/db/loop"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/muster/muster/server/api"
)

const (
	jwksRefreshInterval = 5 * time.Minute
	// jwksMinRefreshInterval limits the fetches that unverifiable tokens can cause.
	jwksMinRefreshInterval = 5 * time.Second
	maxRejectedKeyIDs      = 1024
)

// jwksCache holds the keys at one URL. One goroutine fetches them; a token that the cached keys do not verify waits
// for its next fetch, so a rotation causes one fetch and no rejection, however many tokens arrive.
type jwksCache struct {
	url      string
	log      *slog.Logger
	fetch    func(ctx context.Context, url string) (jwksDocument, error)
	snapshot atomic.Pointer[jwksSnapshot]
	// rejectedAt has, by hash of the kid, when freshly fetched keys last failed to verify a token. It lets tokens of a
	// retired key fail without waiting.
	rejectedAt *lru.Cache[uint64, time.Time]
	stopped    chan struct{}
}

// jwksSnapshot is the immutable state after one fetch.
type jwksSnapshot struct {
	keys []signingKey
	// fetchFailed is true if the fetch yielded no key. Unless it yielded a JWKS, keys are those of the previous snapshot.
	fetchFailed     bool
	fetchStartedAt  time.Time
	fetchFinishedAt time.Time

	refreshRequested loop.Trigger
	replaced         chan struct{}
}

func newJWKSSnapshot() *jwksSnapshot {
	return &jwksSnapshot{refreshRequested: loop.NewTrigger(), replaced: make(chan struct{})}
}

func newJWKSCache(url string, log *slog.Logger) *jwksCache {
	cache := &jwksCache{url: url, log: log, fetch: fetchJWKS, stopped: make(chan struct{})}
	cache.rejectedAt, _ = lru.New[uint64, time.Time](maxRejectedKeyIDs) // fails only for a size below 1
	cache.snapshot.Store(newJWKSSnapshot())
	return cache
}

// runRefreshLoop refreshes the keys periodically and on request, until ctx ends.
func (c *jwksCache) runRefreshLoop(ctx context.Context) {
	defer close(c.stopped)
	limiter := rate.NewLimiter(rate.Every(jwksMinRefreshInterval), 1)
	for {
		snapshot := c.refreshKeys(ctx)
		select {
		case <-snapshot.refreshRequested:
		case <-time.After(jwksRefreshInterval):
		case <-ctx.Done():
		}
		if limiter.Wait(ctx) != nil {
			return
		}
	}
}

func (c *jwksCache) refreshKeys(ctx context.Context) *jwksSnapshot {
	previous := c.snapshot.Load()
	next := newJWKSSnapshot()
	next.fetchStartedAt = time.Now()
	document, err := c.fetch(ctx, c.url)
	next.fetchFinishedAt = time.Now()
	next.keys = document.keys
	next.fetchFailed = len(document.keys) == 0
	keyErrors := errors.Join(document.keyErrors...)
	switch {
	case err != nil:
		next.keys = previous.keys
		if ctx.Err() == nil {
			c.log.ErrorContext(ctx, "fetch the identity provider's keys", "jwks_url", c.url, "error", err)
		}
	case next.fetchFailed:
		err = errors.Join(errors.New("the JWKS has no usable signing key"), keyErrors)
		c.log.ErrorContext(ctx, "fetch the identity provider's keys", "jwks_url", c.url, "error", err)
	case keyErrors != nil:
		c.log.WarnContext(ctx, "skipped invalid keys of the identity provider", "jwks_url", c.url, "error", keyErrors)
	}
	c.snapshot.Store(next)
	close(previous.replaced)
	return next
}

// verifyToken calls verify with the cached keys that match keyID and algorithm, and again after each refresh, until it
// returns true or keys fetched after the call began have failed. An empty keyID matches every key. The error is an
// *api.Problem or that of ctx.
func (c *jwksCache) verifyToken(
	ctx context.Context,
	keyID, algorithm string,
	verify func(jwt.VerificationKeySet) bool,
) error {
	calledAt := time.Now()
	for {
		snapshot := c.snapshot.Load()
		candidates := snapshot.selectKeys(keyID, algorithm)
		hasCandidates := len(candidates.Keys) > 0
		if hasCandidates && verify(candidates) {
			return nil
		}
		isFresh := !snapshot.fetchStartedAt.Before(calledAt)
		isUnavailable := snapshot.fetchFailed &&
			(isFresh || time.Since(snapshot.fetchFinishedAt) < jwksMinRefreshInterval)
		keyIDHash := xxhash.Sum64String(keyID)
		switch {
		case isUnavailable && hasCandidates:
			return newInvalidTokenError()
		case isUnavailable:
			return errJWKSUnavailable()
		case isFresh:
			c.rejectedAt.Add(keyIDHash, time.Now())
			return newInvalidTokenError()
		case c.wasRejectedBefore(keyIDHash, calledAt):
			return newInvalidTokenError()
		}
		snapshot.refreshRequested.Notify()
		select {
		case <-snapshot.replaced:
		case <-c.stopped:
			return errJWKSUnavailable()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// wasRejectedBefore reports whether the kid was rejected less than jwksMinRefreshInterval before calledAt.
func (c *jwksCache) wasRejectedBefore(keyIDHash uint64, calledAt time.Time) bool {
	rejectedAt, found := c.rejectedAt.Get(keyIDHash)
	return found && calledAt.Sub(rejectedAt) < jwksMinRefreshInterval
}

func (s *jwksSnapshot) selectKeys(keyID, algorithm string) jwt.VerificationKeySet {
	var selected jwt.VerificationKeySet
	for _, key := range s.keys {
		matchesID := keyID == "" || key.id == keyID
		matchesAlgorithm := key.algorithm == "" || key.algorithm == algorithm
		if matchesID && matchesAlgorithm {
			selected.Keys = append(selected.Keys, key.publicKey)
		}
	}
	return selected
}

func errJWKSUnavailable() error {
	return api.Refuse(api.CodeUnavailable, "the identity provider's keys could not be fetched; try again shortly")
}
