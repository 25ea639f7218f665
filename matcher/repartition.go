package matcher

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/partition"
)

// minBoundaryAge is how long boundaries stay before they are reconsidered. Every node must first apply them, and
// measure the traffic of its pools.
const minBoundaryAge = 3 * time.Second

// canRepartition reports whether the queue is partitioned, or has enough traffic to be split.
func (q *regionQueue) canRepartition() bool {
	if len(q.boundaries) > 0 {
		return true
	}
	onlyPool := q.pools[0]
	return onlyPool != nil &&
		partition.ShouldSplit(onlyPool.queuedPlayers.getPerSecond(), q.modeQueue.mode.PlayerCount())
}

// isRepartitionDue reports whether this node should reconsider the queue's boundaries now. Only the node that leases
// partition 0 does so.
func (q *regionQueue) isRepartitionDue(nodeCount int) bool {
	if q.pools[0] == nil || !q.canRepartition() {
		return false
	}
	if len(q.boundaries) == 0 {
		return nodeCount > 1
	}
	return time.Since(q.poolsChangedAt) > minBoundaryAge
}

// repartitionQueues splits, merges or resizes pools to suit the traffic that all nodes have published. The nodes apply
// the new boundaries when they next renew their leases.
func (m *Matcher) repartitionQueues(ctx context.Context) error {
	nodeCount := m.leases.MemberCount()
	var dueQueues []*regionQueue
	for _, queue := range m.cache.regionQueues {
		if queue.isRepartitionDue(nodeCount) {
			dueQueues = append(dueQueues, queue)
		}
	}
	if len(dueQueues) == 0 {
		return nil
	}

	loadsByQueue, err := m.readPoolLoads(ctx, dueQueues)
	if err != nil {
		return fmt.Errorf("read the traffic of pools: %w", err)
	}
	for _, queue := range dueQueues {
		loads := loadsByQueue[queue.key]
		if len(loads) != len(queue.pools) {
			continue // A pool has not been published yet.
		}
		boundaries := queue.boundaries.Rebalance(loads, nodeCount, queue.modeQueue.mode.PlayerCount())
		if slices.Equal(boundaries, queue.boundaries) {
			continue
		}
		if err := m.saveBoundaries(ctx, queue.key, boundaries); err != nil {
			return err
		}
	}
	return nil
}

// readPoolLoads returns the published traffic of the pools of queues, in partition order.
func (m *Matcher) readPoolLoads(
	ctx context.Context,
	queues []*regionQueue,
) (map[modeRegionKey][]partition.Load, error) {
	var modes, regions []string
	for _, queue := range queues {
		modes = append(modes, queue.key.mode)
		regions = append(regions, queue.key.region)
	}

	var rows []sqlc.PoolsReadLoadsRow
	err := m.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		rows, err = tx.PoolsReadLoads(ctx, modes, regions)
		return err
	})
	if err != nil {
		return nil, err
	}

	loadsByQueue := map[modeRegionKey][]partition.Load{}
	for _, row := range rows {
		key := modeRegionKey{row.GameMode, row.Region}
		load := partition.Load{PlayersPerSecond: row.QueuedPerSecond, Ratings: row.ArrivalRatings}
		loadsByQueue[key] = append(loadsByQueue[key], load)
	}
	return loadsByQueue, nil
}

func (m *Matcher) saveBoundaries(ctx context.Context, key modeRegionKey, boundaries partition.Boundaries) error {
	// The slices are not nil even without boundaries, because nil would be stored as NULL.
	params := sqlc.PoolBoundariesSaveParams{
		GameMode:  key.mode,
		Region:    key.region,
		Ratings:   make([]float64, len(boundaries)),
		Tiebreaks: make([]int32, len(boundaries)),
	}
	for i, boundary := range boundaries {
		params.Ratings[i] = boundary.Rating
		params.Tiebreaks[i] = boundary.Tiebreak
	}

	err := m.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		tx.Defer(func(q *sqlc.Queries) error { return q.PoolBoundariesSave(ctx, params) })
		return nil
	})
	if err != nil {
		return fmt.Errorf("save the pool boundaries of mode %q in region %q: %w", key.mode, key.region, err)
	}
	m.log.InfoContext(ctx, "repartitioned a queue", "mode", key.mode, "region", key.region, "parts", len(boundaries)+1)
	return nil
}
