package server

import (
	"maps"
	"sync"
	"time"
)

// staleValueLifetime is how long an expired value is still served after a reload of it has begun.
const staleValueLifetime = time.Second

// expiringCache holds the results of database reads for a limited time. One caller reloads an expired value while the
// others use the stale one, so that callers do not queue up behind a slow or unavailable database. (golang-lru's
// expirable package cannot serve stale values, and starts a goroutine that cannot be stopped.)
//
// The zero value is an empty cache. It is safe for concurrent use. Values are shared and must not be modified.
type expiringCache[Key comparable, Value any] struct {
	mu      sync.Mutex
	entries map[Key]expiringEntry[Value]
}

type expiringEntry[Value any] struct {
	value     Value
	expiresAt time.Time
}

// getOrLoad returns the cached value of key. If that is missing or expired, it calls load, which returns a value and
// how long to cache it. If load fails, getOrLoad returns the error together with the stale value, or the zero value.
func (c *expiringCache[Key, Value]) getOrLoad(key Key, load func() (Value, time.Duration, error)) (Value, error) {
	cached, needsLoad := c.getAndClaimReload(key)
	if !needsLoad {
		return cached, nil
	}

	loaded, lifetime, err := load()
	if err != nil {
		return cached, err
	}
	c.setValue(key, loaded, lifetime)
	return loaded, nil
}

// getAndClaimReload returns the value of key, and whether the caller must load it. It extends an expired entry by
// staleValueLifetime, so that concurrent callers do not load it too.
func (c *expiringCache[Key, Value]) getAndClaimReload(key Key) (Value, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	entry, found := c.entries[key]
	if now.Before(entry.expiresAt) {
		return entry.value, false
	}
	if found {
		entry.expiresAt = now.Add(staleValueLifetime)
		c.entries[key] = entry
	}
	return entry.value, true
}

// setValue stores value, and then evicts every expired entry. A lifetime of 0 therefore removes key.
func (c *expiringCache[Key, Value]) setValue(key Key, value Value, lifetime time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[Key]expiringEntry[Value]{}
	}
	now := time.Now()
	c.entries[key] = expiringEntry[Value]{value: value, expiresAt: now.Add(lifetime)}
	maps.DeleteFunc(c.entries, func(_ Key, entry expiringEntry[Value]) bool { return !now.Before(entry.expiresAt) })
}
