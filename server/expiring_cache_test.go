package server

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// getOrStore returns the cached value of key, and stores value if the cache asks for a load.
func getOrStore(t *testing.T, cache *expiringCache[string, int], key string, value int, lifetime time.Duration) int {
	t.Helper()
	actual, err := cache.getOrLoad(key, func() (int, time.Duration, error) { return value, lifetime, nil })
	require.NoError(t, err)
	return actual
}

func TestExpiringCache_ReloadsAndEvictsExpiredValues(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		cache := &expiringCache[string, int]{}
		assert.Equal(t, 1, getOrStore(t, cache, "key", 1, time.Minute))
		assert.Equal(t, 1, getOrStore(t, cache, "key", 2, time.Minute))
		assert.Equal(t, 3, getOrStore(t, cache, "other", 3, time.Minute))

		time.Sleep(time.Minute)
		assert.Equal(t, 4, getOrStore(t, cache, "key", 4, 0))
		assert.Empty(t, cache.entries)
	})
}

func TestExpiringCache_ServesStaleValueDuringAndAfterFailedReload(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		cache := &expiringCache[string, int]{}
		getOrStore(t, cache, "key", 1, time.Minute)
		time.Sleep(time.Minute)

		loadErr := errors.New("database is unavailable")
		stale, err := cache.getOrLoad("key", func() (int, time.Duration, error) {
			assert.Equal(t, 1, getOrStore(t, cache, "key", 2, time.Minute), "a concurrent caller must not load")
			return 0, 0, loadErr
		})
		require.ErrorIs(t, err, loadErr)
		assert.Equal(t, 1, stale)

		time.Sleep(staleValueLifetime)
		assert.Equal(t, 3, getOrStore(t, cache, "key", 3, time.Minute))
	})
}
