package console

import (
	"context"
	"fmt"
	"html/template"
	"math"
	"net/url"
	"slices"
	"strconv"

	"github.com/muster/muster/db/sqlc"
)

const (
	// histogramMargin is the number of empty buckets at each end of a rating histogram.
	histogramMargin = 2
	// maxHistogramGap is the maximum number of consecutive empty buckets. A longer gap is shortened to it.
	maxHistogramGap = 48
)

// poolStatus is the statistics that a matcher last published for a pool.
type poolStatus struct {
	sqlc.Pool
	// IsLeased is true if the node that published them is still connected to the database.
	IsLeased bool
}

type poolListPage struct {
	Pools []poolStatus
}

type poolPage struct {
	Pool          poolStatus
	Histogram     template.HTML
	OldestTickets []sqlc.TicketsListOldestRow
}

func (c *Console) loadPoolListPage(ctx context.Context, _ url.Values) (*poolListPage, error) {
	pools, err := c.listPools(ctx)
	return &poolListPage{Pools: pools}, err
}

func (c *Console) loadPoolPage(ctx context.Context, query url.Values) (*poolPage, error) {
	pools, err := c.listPools(ctx)
	if err != nil {
		return nil, err
	}
	partitionIndex, _ := strconv.Atoi(query.Get("part")) // An omitted parameter selects partition 0.
	poolIndex := slices.IndexFunc(pools, func(pool poolStatus) bool {
		isSameQueue := pool.GameMode == query.Get("mode") && pool.Region == query.Get("region")
		return isSameQueue && int(pool.Part) == partitionIndex
	})
	if poolIndex < 0 {
		return nil, newNotFoundError("pool; it may have been merged with another")
	}

	pool := pools[poolIndex]
	page := &poolPage{Pool: pool}
	if len(pool.RatingFloors) == 0 {
		return page, nil
	}
	page.OldestTickets, err = c.db.Autocommit().TicketsListOldest(ctx, sqlc.TicketsListOldestParams{
		GameMode:   pool.GameMode,
		Region:     pool.Region,
		LowRating:  pool.LowRating,
		HighRating: pool.HighRating,
	})
	if err != nil {
		return nil, fmt.Errorf("list the oldest tickets: %w", err)
	}
	labels, playerCounts := pool.buildHistogram()
	page.Histogram, err = renderBarChart(labels, playerCounts)
	return page, err
}

func (c *Console) listPools(ctx context.Context) ([]poolStatus, error) {
	rows, err := c.db.Autocommit().PoolsRead(ctx)
	if err != nil {
		return nil, fmt.Errorf("list pools: %w", err)
	}
	connectedNodes, err := c.db.Autocommit().NodesListApplicationNames(ctx)
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	pools := make([]poolStatus, len(rows))
	for i, row := range rows {
		pools[i] = poolStatus{Pool: row, IsLeased: slices.Contains(connectedNodes, row.Node)}
	}
	return pools, nil
}

// FormatRatingRange describes the ratings that the pool covers. The templates call it.
func (p poolStatus) FormatRatingRange() string {
	switch {
	case p.LowRating == nil && p.HighRating == nil:
		return "all ratings"
	case p.LowRating == nil:
		return "up to " + formatInteger(*p.HighRating)
	case p.HighRating == nil:
		return "from " + formatInteger(*p.LowRating)
	}
	return formatInteger(*p.LowRating) + " to " + formatInteger(*p.HighRating)
}

// buildHistogram adds empty buckets to the stored ones, which are sparse, so that the rating axis is continuous.
func (p poolStatus) buildHistogram() (labels []string, playerCounts []float64) {
	addBucket := func(floor, playerCount float64) {
		labels = append(labels, formatInteger(floor))
		playerCounts = append(playerCounts, playerCount)
	}
	addEmptyBuckets := func(firstFloor float64, bucketCount int) {
		for i := range bucketCount {
			addBucket(firstFloor+float64(i)*p.RatingStep, 0)
		}
	}

	nextFloor := p.RatingFloors[0] - histogramMargin*p.RatingStep
	for i, floor := range p.RatingFloors {
		gapLength := math.Round((floor - nextFloor) / p.RatingStep)
		addEmptyBuckets(nextFloor, int(min(gapLength, maxHistogramGap)))
		addBucket(floor, float64(p.RatingPlayers[i]))
		nextFloor = floor + p.RatingStep
	}
	addEmptyBuckets(nextFloor, histogramMargin)
	return labels, playerCounts
}
