package estimate

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/matcher/rules"
)

const (
	// maxPartySize is the largest party size with its own curve. Larger parties are recorded as this size.
	maxPartySize = 5
	// maxSampleCount is the number of samples that are kept for each party size.
	maxSampleCount = 1024
	// minSamplesPerPoint is the smallest bucket into which the samples of a curve are split.
	minSamplesPerPoint = 12
	// minSamplesPerCurve is the sample count below which a party size uses the curve of a smaller size.
	minSamplesPerCurve = 4
)

// bucketEnds are the rating quantiles at which the buckets of a curve's points end. The buckets are narrower in the
// tails, where the wait changes fastest.
var bucketEnds = []float64{0.015, 0.05, 0.12, 0.28, 0.5, 0.72, 0.88, 0.95, 0.985, 1}

// pointQuantiles are the wait quantiles in Point.Seconds.
var pointQuantiles = [...]float64{0.5, 0.75, 0.875}

// Recorder stores the recent waits of one pool. Its zero value is ready for use.
type Recorder struct {
	// samplesBySize has the samples of party size i+1 at index i, oldest first.
	samplesBySize [maxPartySize][]sample
}

type sample struct {
	rating      float64
	waitSeconds float32
	endedAt     uint32 // in Unix seconds
}

// RecordWait records that ticket stopped waiting at now.
func (r *Recorder) RecordWait(ticket *rules.Ticket, now time.Time) {
	sizeIndex := min(len(ticket.Players), maxPartySize) - 1
	samples := r.samplesBySize[sizeIndex]
	if len(samples) == maxSampleCount {
		samples = samples[1:]
	}

	r.samplesBySize[sizeIndex] = append(samples, sample{
		rating:      ticket.Rating,
		waitSeconds: float32(ticket.Wait(now).Seconds()),
		endedAt:     uint32(now.Unix()),
	})
}

// BuildTable discards the waits that ended more than HistoryWindow before now, and summarizes the others.
func (r *Recorder) BuildTable(now time.Time) Table {
	minEndedAt := now.Add(-HistoryWindow).Unix()
	isExpired := func(s sample) bool { return int64(s.endedAt) < minEndedAt }

	table := Table{Low: math.Inf(1), High: math.Inf(-1)}
	for sizeIndex := range r.samplesBySize {
		r.samplesBySize[sizeIndex] = slices.DeleteFunc(r.samplesBySize[sizeIndex], isExpired)
		byRating := slices.Clone(r.samplesBySize[sizeIndex])
		if len(byRating) == 0 {
			continue
		}
		slices.SortFunc(byRating, func(a, b sample) int { return cmp.Compare(a.rating, b.rating) })

		table.Low = min(table.Low, byRating[0].rating)
		table.High = max(table.High, byRating[len(byRating)-1].rating)
		if len(byRating) >= minSamplesPerCurve || len(table.Curves) == 0 {
			table.Curves = append(table.Curves, Curve{Size: sizeIndex + 1, Points: buildPoints(byRating)})
		}
	}

	if len(table.Curves) == 0 {
		return Table{} // JSON cannot encode the infinite bounds
	}
	return table
}

// buildPoints splits byRating at bucketEnds, and returns a Point for each bucket. It skips a split that would leave too
// few samples on either side, or that would end a bucket within a run of equal ratings that started it.
func buildPoints(byRating []sample) []Point {
	var points []Point
	start := 0
	for _, quantile := range bucketEnds {
		end := int(quantile * float64(len(byRating)))
		isLast := end == len(byRating)
		hasEnoughSamples := end-start >= minSamplesPerPoint && len(byRating)-end >= minSamplesPerPoint
		if isLast || (hasEnoughSamples && byRating[start].rating < byRating[end].rating) {
			points = append(points, buildPoint(byRating[start:end]))
			start = end
		}
	}
	return points
}

// buildPoint summarizes a bucket. It rounds waits to hundredths of a second, which keeps the stored JSON short.
func buildPoint(byRating []sample) Point {
	waits := make([]float32, len(byRating))
	for i := range byRating {
		waits[i] = byRating[i].waitSeconds
	}
	slices.Sort(waits)

	point := Point{Rating: float32(byRating[len(byRating)/2].rating)}
	for i, quantile := range pointQuantiles {
		wait := float64(waits[int(quantile*float64(len(waits)))])
		point.Seconds[i] = float32(math.Round(wait*100) / 100)
	}
	return point
}
