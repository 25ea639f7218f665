package history

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/muster/muster/db/sqlc"
)

// A rollup is a row of history.tallies: the totals of the public matches of one queue that formed during one step.
// There is a series of rollups for the Step of each of Windows. One watermark divides the matches that are included
// from those that are not, and the statement that adds matches also advances it, so each match is counted once.
const (
	rollupInterval = 4 * time.Second
	// retainedStepCount is the number of steps that are kept of each series. It exceeds Length / Step of every window.
	retainedStepCount = 100
)

// Waits are counted in a histogram whose bucket bounds grow geometrically, from 20 ms to over an hour.
const (
	waitBucketCount       = 128
	firstWaitBoundSeconds = 0.02
	waitBoundGrowthFactor = 1.1
)

// Window is a time range that ends now, with the resolution at which it is shown.
type Window struct {
	Name   string
	Length time.Duration
	Step   time.Duration
}

// Windows lists the windows for which rollups are kept, shortest first.
var Windows = []Window{
	{Name: "15m", Length: 15 * time.Minute, Step: 10 * time.Second},
	{Name: "1h", Length: time.Hour, Step: time.Minute},
	{Name: "24h", Length: 24 * time.Hour, Step: 15 * time.Minute},
	{Name: "7d", Length: 7 * 24 * time.Hour, Step: 2 * time.Hour},
}

// UpdateRollups adds the matches that formed since the watermark. It does nothing if another node has just done so.
func (m *Maintainer) UpdateRollups(ctx context.Context) error {
	queries := m.db.Autocommit()
	dueRange, err := queries.RollupsGetDueRange(ctx)
	if err != nil {
		return fmt.Errorf("get the time range to roll up: %w", err)
	}
	if dueRange.Until.Sub(dueRange.Since) < rollupInterval/2 {
		return nil
	}

	params := sqlc.RollupsAddParams{Since: dueRange.Since, Until: dueRange.Until}
	for _, window := range Windows {
		params.Steps = append(params.Steps, window.Step)
	}
	// The last bucket has no upper bound.
	for bucket := range waitBucketCount - 1 {
		params.WaitBounds = append(params.WaitBounds, getWaitBound(bucket))
	}
	if err := queries.RollupsAdd(ctx, params); err != nil {
		return fmt.Errorf("add rollups: %w", err)
	}
	return nil
}

// getWaitBound returns the upper bound of a histogram bucket, in seconds.
func getWaitBound(bucket int) float64 {
	return firstWaitBoundSeconds * math.Pow(waitBoundGrowthFactor, float64(bucket))
}
