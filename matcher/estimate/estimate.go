// Package estimate predicts a ticket's wait from the recent waits of similar tickets. It is pure: a matcher records
// waits in a Recorder and publishes a small Table, from which any node can compute estimates.
//
// An estimate is a median: half of the similar tickets wait less.
package estimate

import (
	"sort"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
)

// HistoryWindow is how long a recorded wait is used for estimates.
const HistoryWindow = 10 * time.Minute

const (
	// overdueFactor is the growth of the estimate for each second that a ticket waits beyond the recorded waits.
	overdueFactor = 1.5
	// maxStatisticsAge is how old the published time of the last match can be in a pool that matches continuously.
	maxStatisticsAge = 6 * time.Second
)

// Table summarizes the recent waits of a pool. The pools table stores it as JSON. Its zero value has no data.
type Table struct {
	// Low and High are the lowest and the highest recorded rating.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Curves is sorted by party size.
	Curves []Curve `json:"curves"`
}

// Curve is the wait as a function of the rating, for parties of one size.
type Curve struct {
	Size int `json:"size"`
	// Points is sorted by rating.
	Points []Point `json:"points"`
}

// Point summarizes the waits of the tickets near one rating.
type Point struct {
	Rating float32 `json:"r"`
	// Seconds has the waits at pointQuantiles: each is the median of the waits that are longer than the previous one.
	Seconds [3]float32 `json:"s"`
}

// EstimateWait returns the expected total wait in seconds of a ticket that has already waited for waited, in a pool
// whose last match was sinceMatch ago.
func (t Table) EstimateWait(mode *rules.Mode, ticket *rules.Ticket, waited, sinceMatch time.Duration) float64 {
	var seconds float64
	if t.hasRecentData(sinceMatch) {
		seconds = max(
			t.interpolatePoint(ticket).getConditionalMedian(waited.Seconds()),
			t.getWaitToReachRatings(mode, ticket).Seconds(),
			getMinIdleWait(sinceMatch),
		)
	} else {
		// Without data, assume that the ticket will need the widest skill band.
		waitForWidestBand := mode.SkillBand.WaitToReach(mode.SkillBand.Cap())
		seconds = max(waitForWidestBand.Seconds(), overdueFactor*waited.Seconds())
	}

	timeout := time.Duration(mode.TicketTimeout)
	return max(waited.Seconds(), min(seconds, timeout.Seconds()))
}

// MedianWait returns the median wait of the smallest parties at the median rating, and whether there is recent data.
func (t Table) MedianWait(sinceMatch time.Duration) (seconds float64, ok bool) {
	if !t.hasRecentData(sinceMatch) {
		return 0, false
	}
	points := t.Curves[0].Points
	medianPoint := points[len(points)/2]
	return max(float64(medianPoint.Seconds[0]), getMinIdleWait(sinceMatch)), true
}

func (t Table) hasRecentData(sinceMatch time.Duration) bool {
	return len(t.Curves) > 0 && sinceMatch <= HistoryWindow
}

// getMinIdleWait returns the lowest estimate in seconds for a pool without a match for sinceMatch: half of that time.
func getMinIdleWait(sinceMatch time.Duration) float64 {
	return max(0, sinceMatch-maxStatisticsAge).Seconds() / 2
}

// getWaitToReachRatings returns the wait after which the band of ticket includes a recorded rating, or HistoryWindow if
// it never does.
func (t Table) getWaitToReachRatings(mode *rules.Mode, ticket *rules.Ticket) time.Duration {
	distance := max(t.Low-ticket.Rating, ticket.Rating-t.High)
	wait := mode.SkillBand.WaitToReach(distance)
	if wait == config.Never {
		return HistoryWindow
	}
	return wait
}

// interpolatePoint returns the waits at the ticket's rating, on the curve of its party size or of the next smaller one.
func (t Table) interpolatePoint(ticket *rules.Ticket) Point {
	points := t.Curves[0].Points
	for _, curve := range t.Curves {
		if curve.Size <= len(ticket.Players) {
			points = curve.Points
		}
	}

	rating := float32(ticket.Rating)
	upperIndex := sort.Search(len(points), func(i int) bool { return points[i].Rating > rating })
	if upperIndex == 0 {
		return points[0]
	}
	if upperIndex == len(points) {
		return points[len(points)-1]
	}

	lower := points[upperIndex-1]
	upper := points[upperIndex]
	result := lower
	for i := range result.Seconds {
		result.Seconds[i] += (upper.Seconds[i] - lower.Seconds[i]) * (rating - lower.Rating) / (upper.Rating - lower.Rating)
	}
	return result
}

// getConditionalMedian returns the median of the waits that are longer than waitedSeconds. That is Seconds[0] for 0, and
// Seconds[i+1] for Seconds[i]. Other values are interpolated, or extrapolated with overdueFactor.
func (p Point) getConditionalMedian(waitedSeconds float64) float64 {
	segmentStart := 0.0
	for i := range len(p.Seconds) - 1 {
		segmentEnd := float64(p.Seconds[i])
		medianAtEnd := float64(p.Seconds[i+1])
		if waitedSeconds < segmentEnd {
			return segmentEnd + (medianAtEnd-segmentEnd)*(waitedSeconds-segmentStart)/(segmentEnd-segmentStart)
		}
		segmentStart = segmentEnd
	}

	lastMedian := float64(p.Seconds[len(p.Seconds)-1])
	return lastMedian + overdueFactor*(waitedSeconds-segmentStart)
}
