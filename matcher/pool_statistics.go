package matcher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/estimate"
	"github.com/muster/muster/matcher/partition"
)

const (
	publishInterval = 900 * time.Millisecond
	// maxPublishedPools limits the rows that one publication updates. A long-running transaction retains every version
	// of a row, and every reader of the table visits them all.
	maxPublishedPools = 60
	// arrivalQuantileCount is the number of quantiles that summarize a pool's arrival ratings.
	arrivalQuantileCount = 32
)

// poolRow is a row of the pools table, in the JSON form that PoolsSave takes.
type poolRow struct {
	GameMode         string         `json:"game_mode"`
	Region           string         `json:"region"`
	PartitionIndex   int            `json:"part"`
	LowRating        *float64       `json:"low_rating"`
	HighRating       *float64       `json:"high_rating"`
	Node             string         `json:"node"`
	WaitingTickets   int32          `json:"waiting_tickets"`
	WaitingPlayers   int32          `json:"waiting_players"`
	QueuedPerSecond  float64        `json:"queued_per_second"`
	PlayersPerSecond float64        `json:"players_per_second"`
	MeanWaitSeconds  float64        `json:"mean_wait_seconds"`
	RatingStep       float64        `json:"rating_step"`
	RatingFloors     []float64      `json:"rating_floors"`
	RatingPlayers    []int32        `json:"rating_players"`
	ArrivalRatings   []float64      `json:"arrival_ratings"`
	Waits            estimate.Table `json:"waits,omitzero"`
	MatchedAt        time.Time      `json:"matched_at,omitzero"`
	UpdatedAt        time.Time      `json:"updated_at"`
}

// publishStatistics updates the gauges and the pools table, at most once per publishInterval. It then splits or merges
// pools according to the published traffic.
func (m *Matcher) publishStatistics(ctx context.Context, now time.Time) error {
	if time.Since(m.statisticsSavedAt) < publishInterval {
		return nil
	}
	m.statisticsSavedAt = time.Now()

	var changedPools []*pool
	for _, queue := range m.cache.regionQueues {
		hasChangedPool := false
		for _, leasedPool := range queue.pools {
			if leasedPool != nil && leasedPool.needsPublishing() {
				changedPools = append(changedPools, leasedPool)
				hasChangedPool = true
			}
		}
		if hasChangedPool {
			queue.updateGauges(now)
		}
	}
	if len(changedPools) == 0 {
		return nil
	}

	if err := m.savePools(ctx, selectStalestPools(changedPools), now); err != nil {
		return fmt.Errorf("publish pool statistics: %w", err)
	}
	return m.repartitionQueues(ctx)
}

// selectStalestPools sorts pools, and returns the maxPublishedPools that were published least recently. It exceeds that
// limit to include every pool that was never published, so that the table soon shows which node leases it.
func selectStalestPools(pools []*pool) []*pool {
	slices.SortFunc(pools, func(a, b *pool) int { return a.publishedAt.Compare(b.publishedAt) })
	count := min(len(pools), maxPublishedPools)
	for count < len(pools) && pools[count].publishedAt.IsZero() {
		count++
	}
	return pools[:count]
}

func (m *Matcher) savePools(ctx context.Context, pools []*pool, now time.Time) error {
	// Two nodes may both believe that they lease a pool. Writing in key order prevents a deadlock between them.
	slices.SortFunc(pools, comparePoolKeys)
	rows := make([]poolRow, len(pools))
	for i, leasedPool := range pools {
		leasedPool.refreshStatistics(now)
		leasedPool.isPublishedIdle = false // If the write fails, the next publication includes the pool.
		rows[i] = leasedPool.buildRow(m.db.Node, now)
	}
	encodedRows, err := json.Marshal(rows)
	if err != nil {
		return err
	}

	err = m.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		tx.Defer(func(q *sqlc.Queries) error { return q.PoolsSave(ctx, encodedRows) })
		return nil
	})
	if err != nil {
		return err
	}

	for i, row := range rows {
		pools[i].publishedAt = m.statisticsSavedAt
		pools[i].isPublishedIdle = row.WaitingTickets == 0 && row.QueuedPerSecond == 0 && row.PlayersPerSecond == 0
	}
	return nil
}

func comparePoolKeys(a, b *pool) int {
	return cmp.Or(
		cmp.Compare(a.queue.key.mode, b.queue.key.mode),
		cmp.Compare(a.queue.key.region, b.queue.key.region),
		cmp.Compare(a.partitionIndex, b.partitionIndex),
	)
}

func (p *pool) buildRow(node string, now time.Time) poolRow {
	low, high := p.queue.boundaries.Bounds(p.partitionIndex)
	ratingFloors, ratingPlayers := p.histogram.listBuckets()
	row := poolRow{
		GameMode:         p.queue.key.mode,
		Region:           p.queue.key.region,
		PartitionIndex:   p.partitionIndex,
		LowRating:        getFiniteRating(low),
		HighRating:       getFiniteRating(high),
		Node:             node,
		WaitingTickets:   p.histogram.ticketCount,
		WaitingPlayers:   p.histogram.playerCount,
		QueuedPerSecond:  p.queuedPlayers.getPerSecond(),
		PlayersPerSecond: p.matchedPlayers.getPerSecond(),
		RatingStep:       p.histogram.getBucketWidth(),
		RatingFloors:     ratingFloors,
		RatingPlayers:    ratingPlayers,
		Waits:            p.waitTable,
		MatchedAt:        p.lastMatchAt,
		UpdatedAt:        now,
	}
	if row.PlayersPerSecond > 0 {
		row.MeanWaitSeconds = p.matchedWaitSeconds.sum / p.matchedPlayers.sum
	}
	if len(p.arrivalRatings) > 0 && p.queue.canRepartition() {
		row.ArrivalRatings = partition.Quantiles(p.arrivalRatings, arrivalQuantileCount)
	}
	return row
}

// getFiniteRating returns nil, which is stored as NULL, for an infinite boundary.
func getFiniteRating(boundary partition.Boundary) *float64 {
	if math.IsInf(boundary.Rating, 0) {
		return nil
	}
	return &boundary.Rating
}

// prunePools deletes the rows of pools that no longer exist, once for each assignment. Every node does so, because a
// node may write such a row again until it has applied the new assignment.
func (m *Matcher) prunePools(ctx context.Context) error {
	assignment := m.cache.assignment
	if assignment == m.prunedAssignment || len(assignment.config.Modes) == 0 {
		return nil
	}

	modes := slices.Collect(maps.Keys(assignment.config.Modes))
	regions := assignment.config.ListRegionNames()
	err := m.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		tx.Defer(func(q *sqlc.Queries) error { return q.PoolsPrune(ctx, modes, regions) })
		return nil
	})
	if err != nil {
		return fmt.Errorf("prune pool statistics: %w", err)
	}
	m.prunedAssignment = assignment
	return nil
}
