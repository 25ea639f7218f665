package history

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
)

// Summary has the totals of the public matches that formed in a time range. If there are none, its means and quantiles
// are NaN.
type Summary struct {
	Matches int64
	// Players is the number of players that the matches formed with.
	Players int64

	spreadSum float64
	gapSum    float64
	// waitHistogram has the number of players in each bucket.
	waitHistogram [waitBucketCount]int64
}

// MeanSpread returns the mean skill spread of the matches.
func (s *Summary) MeanSpread() float64 {
	return s.spreadSum / float64(s.Matches)
}

// MeanGap returns the mean team gap of the matches.
func (s *Summary) MeanGap() float64 {
	return s.gapSum / float64(s.Matches)
}

// WaitQuantile returns a quantile of the players' waits in seconds, accurate to 5% or 10 ms. The waits of a busy queue
// are sampled.
func (s *Summary) WaitQuantile(quantile float64) float64 {
	var cumulativeCount int64
	for bucket, playerCount := range s.waitHistogram {
		cumulativeCount += playerCount
		if playerCount == 0 || float64(cumulativeCount) < quantile*float64(s.Players) {
			continue
		}
		if bucket == 0 {
			return firstWaitBoundSeconds / 2
		}
		// This is the geometric mean of the bucket's bounds.
		return getWaitBound(bucket) / math.Sqrt(waitBoundGrowthFactor)
	}
	return math.NaN()
}

// addRollup adds row, whose decoded Waits are waitCounts.
func (s *Summary) addRollup(row *sqlc.RollupsReadRow, waitCounts map[uint8]int64) {
	s.Matches += int64(row.Matches)
	s.spreadSum += row.SpreadSum
	s.gapSum += row.GapSum
	for bucket, playerCount := range waitCounts {
		s.waitHistogram[bucket] += playerCount
		s.Players += playerCount
	}
}

// Queue is a game mode in a region. In a filter, an empty field matches any value.
type Queue struct {
	GameMode string
	Region   string
}

// Point is the summary of one step of a Trend.
type Point struct {
	Summary
	// At is the start of the step.
	At time.Time
	// WaitingPlayers is the sum, over the queues, of the largest number of queued players during the step.
	WaitingPlayers int64
}

// Trend is the summary of a Window: in total, for each step, and for each queue.
type Trend struct {
	Summary
	Points  []Point
	ByQueue map[Queue]*Summary
}

// ReadTrend returns the trend of the queues that match filter. It lags the matches by a few seconds.
func ReadTrend(ctx context.Context, database *db.DB, window Window, filter Queue) (*Trend, error) {
	queries := database.Autocommit()
	until, err := queries.RollupsGetWatermark(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the rollup watermark: %w", err)
	}
	since := until.Truncate(window.Step).Add(window.Step - window.Length)
	rows, err := queries.RollupsRead(ctx, sqlc.RollupsReadParams{
		Step:     window.Step,
		Since:    since,
		Until:    until,
		GameMode: filter.GameMode,
		Region:   filter.Region,
	})
	if err != nil {
		return nil, fmt.Errorf("read rollups: %w", err)
	}

	trend := &Trend{Points: make([]Point, window.Length/window.Step), ByQueue: map[Queue]*Summary{}}
	for i := range trend.Points {
		trend.Points[i].At = since.Add(time.Duration(i) * window.Step)
	}
	for i := range rows {
		row := &rows[i]
		waitCounts := map[uint8]int64{}
		if err := json.Unmarshal(row.Waits, &waitCounts); err != nil {
			return nil, fmt.Errorf("decode the waits of a rollup: %w", err)
		}
		trend.addRollup(row, waitCounts)

		point := &trend.Points[row.StartsAt.Sub(since)/window.Step]
		point.WaitingPlayers += int64(row.WaitingPlayers)
		point.addRollup(row, waitCounts)

		queue := Queue{GameMode: row.GameMode, Region: row.Region}
		if trend.ByQueue[queue] == nil {
			trend.ByQueue[queue] = &Summary{}
		}
		trend.ByQueue[queue].addRollup(row, waitCounts)
	}
	return trend, nil
}
