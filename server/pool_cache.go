package server

import (
	"context"
	"fmt"
	"maps"
	"math"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/matcher/estimate"
	"github.com/muster/muster/matcher/rules"
)

const (
	// maxCommitDelay is how long after its updated_at a row of pools may become visible. Consecutive reads overlap by
	// this much.
	maxCommitDelay = 10 * time.Second
	// maxPoolLookback keeps the lookback of the first read, which covers all rows, from overflowing a time.Duration.
	maxPoolLookback = 100 * 365 * 24 * time.Hour
)

// poolCache is this node's copy of the statistics that the matchers write to the pools table. It is safe for concurrent
// use, except that only one goroutine may call reloadPools.
type poolCache struct {
	db      *db.DB
	configs *configcache.Cache
	// pools has the pools of each mode and region, in ascending order of rating. The map is replaced, never modified.
	pools       atomic.Pointer[map[modeRegionKey][]poolStatistics]
	refreshedAt time.Time
}

type modeRegionKey struct {
	modeName string
	region   string
}

type poolStatistics struct {
	sqlc.PoolsReadChangedRow
	waitTable   estimate.Table
	lastMatchAt time.Time // on this node's clock
}

func newPoolCache(database *db.DB, configs *configcache.Cache) *poolCache {
	cache := &poolCache{db: database, configs: configs}
	cache.pools.Store(&map[modeRegionKey][]poolStatistics{})
	return cache
}

// reloadPools reads the modes and regions that have changed since the previous call.
func (c *poolCache) reloadPools(ctx context.Context) error {
	now := time.Now()
	lookback := min(now.Sub(c.refreshedAt), maxPoolLookback) + maxCommitDelay
	rows, err := c.db.Autocommit().PoolsReadChanged(ctx, lookback)
	if err != nil {
		return fmt.Errorf("read pool statistics: %w", err)
	}

	changed := map[modeRegionKey][]poolStatistics{}
	for _, row := range rows {
		sinceLastMatch := time.Duration(row.SecondsSinceMatch * float64(time.Second))
		pool := poolStatistics{PoolsReadChangedRow: row, lastMatchAt: now.Add(-sinceLastMatch)}
		if row.Waits != nil {
			if err := json.Unmarshal(row.Waits, &pool.waitTable); err != nil {
				return fmt.Errorf("decode the wait table of mode %s in region %s: %w", row.GameMode, row.Region, err)
			}
		}
		key := modeRegionKey{modeName: row.GameMode, region: row.Region}
		changed[key] = append(changed[key], pool)
	}

	c.refreshedAt = now
	if len(changed) > 0 {
		pools := maps.Clone(*c.pools.Load())
		maps.Copy(pools, changed)
		c.pools.Store(&pools)
	}
	return nil
}

// getPools returns the pools of a mode and region, in ascending order of rating. The caller must not modify them.
func (c *poolCache) getPools(modeName, region string) []poolStatistics {
	pools := *c.pools.Load()
	return pools[modeRegionKey{modeName: modeName, region: region}]
}

// estimateBandAndWait returns the search band of a ticket that has waited for the given time, and its estimated total
// wait in seconds.
func (c *poolCache) estimateBandAndWait(
	modeName string,
	ticket *rules.Ticket,
	waited time.Duration,
) (float64, float64) {
	mode := c.configs.Current().Modes[modeName]
	if mode == nil {
		return 0, roundToTenth(waited.Seconds())
	}

	var waitTable estimate.Table
	sinceLastMatch := config.Never
	pools := c.getPools(modeName, ticket.Region)
	for i := range pools {
		pool := &pools[i]
		if len(pool.waitTable.Curves) == 0 {
			continue // a new pool has no samples yet, so a neighbor's table is used
		}
		waitTable = pool.waitTable
		sinceLastMatch = time.Since(pool.lastMatchAt)
		if pool.HighRating == nil || ticket.Rating <= *pool.HighRating {
			break
		}
	}

	band := mode.Band(ticket, waited)
	estimatedWait := waitTable.EstimateWait(mode, ticket, waited, sinceLastMatch)
	return roundToTenth(band), roundToTenth(estimatedWait)
}

func roundToTenth(value float64) float64 {
	return math.Round(value*10) / 10
}
