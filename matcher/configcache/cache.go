// Package configcache provides the stored configuration versions with their rules compiled.
package configcache

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/rules"
)

// Cache compiles each version of a configstore.Store once, on first use. It is safe for concurrent use.
type Cache struct {
	store *configstore.Store
	// current is the last result of Current. It lets the next call return without taking mu.
	current atomic.Pointer[rules.CompiledConfig]

	mu       sync.Mutex
	versions *simplelru.LRU[int32, *rules.CompiledConfig]
}

// New returns a Cache of the versions in store.
func New(store *configstore.Store) *Cache {
	// NewLRU fails only for a size below 1.
	versions, _ := simplelru.NewLRU[int32, *rules.CompiledConfig](configstore.MaxCachedVersions, nil)
	return &Cache{store: store, versions: versions}
}

// Current returns the newest version that this node has read. Successive calls return the same pointer for the same
// version.
func (c *Cache) Current() *rules.CompiledConfig {
	parsed := c.store.Current()
	if compiled := c.current.Load(); compiled != nil && compiled.Version == parsed.Version {
		return compiled
	}

	compiled := c.getOrCompile(parsed)
	c.current.Store(compiled)
	return compiled
}

// GetVersion returns the given version. On a cache miss it reads the version through queries.
func (c *Cache) GetVersion(ctx context.Context, queries *sqlc.Queries, version int32) (*rules.CompiledConfig, error) {
	if current := c.Current(); current.Version == version {
		return current, nil
	}

	parsed, err := c.store.GetVersion(ctx, queries, version)
	if err != nil {
		return nil, err
	}
	return c.getOrCompile(parsed), nil
}

// Refresh makes the newest stored version the current one.
func (c *Cache) Refresh(ctx context.Context) error {
	return c.store.Refresh(ctx)
}

// Apply is configstore.Store.Apply with a compiled result.
func (c *Cache) Apply(ctx context.Context, fileName string, source []byte) (*rules.CompiledConfig, error) {
	parsed, err := c.store.Apply(ctx, fileName, source)
	if err != nil {
		return nil, err
	}
	return c.getOrCompile(parsed), nil
}

// Validate is configstore.Validate with a compiled result.
func Validate(fileName string, source []byte) (*rules.CompiledConfig, string, error) {
	parsed, text, err := configstore.Validate(fileName, source)
	if err != nil {
		return nil, "", err
	}
	return rules.Compile(parsed), text, nil
}

func (c *Cache) getOrCompile(parsed *config.Config) *rules.CompiledConfig {
	c.mu.Lock()
	defer c.mu.Unlock()

	if compiled, ok := c.versions.Get(parsed.Version); ok {
		return compiled
	}
	compiled := rules.Compile(parsed)
	c.versions.Add(parsed.Version, compiled)
	return compiled
}
