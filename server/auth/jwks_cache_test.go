package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mockJWKS is a provider that publishes one kid, or fails while that is empty. A fetch takes a second of virtual time.
type mockJWKS struct {
	publishedKeyID atomic.Value // string
	fetchCount     atomic.Int32
	cache          *jwksCache
}

func startMockJWKS(t *testing.T, keyID string) *mockJWKS {
	mock := &mockJWKS{cache: newJWKSCache("https://provider.test", slog.New(slog.DiscardHandler))}
	mock.publishedKeyID.Store(keyID)
	mock.cache.fetch = func(context.Context, string) (jwksDocument, error) {
		mock.fetchCount.Add(1)
		publishedKeyID, _ := mock.publishedKeyID.Load().(string)
		time.Sleep(time.Second)
		if publishedKeyID == "" {
			return jwksDocument{}, errors.New("connection refused")
		}
		return jwksDocument{keys: []signingKey{{id: publishedKeyID}}}, nil
	}
	go mock.cache.runRefreshLoop(t.Context())
	t.Cleanup(func() { <-mock.cache.stopped })
	require.NoError(t, mock.verifyKeyID(t, keyID))
	return mock
}

func (m *mockJWKS) verifyKeyID(t *testing.T, keyID string) error {
	return m.cache.verifyToken(t.Context(), keyID, "RS256", func(jwt.VerificationKeySet) bool { return true })
}

func TestJWKSCache_RotationSucceedsAmongUnknownKeyIDs(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		mock := startMockJWKS(t, "old")
		var requests sync.WaitGroup
		for index := range 100 {
			requests.Go(func() { assert.ErrorContains(t, mock.verifyKeyID(t, fmt.Sprint(index)), "unauthorized") })
			time.Sleep(time.Millisecond)
		}
		// The fetch in progress began before this rotation.
		mock.publishedKeyID.Store("new")
		require.NoError(t, mock.verifyKeyID(t, "new"))
		requests.Wait()
		require.EqualValues(t, 3, mock.fetchCount.Load())
	})
}

func TestJWKSCache_RetiredKeyIsDroppedAndRejectedWithoutWaiting(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		mock := startMockJWKS(t, "old")
		mock.publishedKeyID.Store("new")
		time.Sleep(jwksRefreshInterval + 2*time.Second)
		require.ErrorContains(t, mock.verifyKeyID(t, "old"), "unauthorized")
		fetchCount := mock.fetchCount.Load()
		require.ErrorContains(t, mock.verifyKeyID(t, "old"), "unauthorized")
		require.Equal(t, fetchCount, mock.fetchCount.Load())
	})
}

func TestJWKSCache_OutageKeepsCachedKeys(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		mock := startMockJWKS(t, "old")
		mock.publishedKeyID.Store("")
		require.ErrorContains(t, mock.verifyKeyID(t, "new"), "unavailable")
		require.NoError(t, mock.verifyKeyID(t, "old"))

		mock.publishedKeyID.Store("new")
		time.Sleep(jwksMinRefreshInterval)
		require.NoError(t, mock.verifyKeyID(t, "new"))
	})
}
