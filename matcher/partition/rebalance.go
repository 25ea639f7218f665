package partition

import (
	"cmp"
	"slices"
)

// A partition needs at least this much traffic, so that it fills its matches from its own tickets well within Lag.
const (
	minPlayersPerSecond = 100
	minMatchesPerSecond = 4
)

// maxImbalance is the ratio of the busiest partition's traffic to the mean above which boundaries are moved.
const maxImbalance = 1.25

// Load is the traffic of one partition.
type Load struct {
	PlayersPerSecond float64
	// Ratings has evenly spaced quantiles of the ratings of its arrivals.
	Ratings []float64
}

// ShouldSplit reports whether a pool has enough traffic for two partitions.
func ShouldSplit(playersPerSecond float64, matchSize int) bool {
	return playersPerSecond >= 2*getMinPartitionRate(matchSize)
}

// getMinPartitionRate returns the players per second that one partition needs.
func getMinPartitionRate(matchSize int) float64 {
	return max(minPlayersPerSecond, minMatchesPerSecond*float64(matchSize))
}

// Rebalance returns the boundaries for loads, which has the traffic of each of b's partitions. It returns b itself
// unless the traffic has clearly changed: partitions are merged only at half of the traffic at which they are split.
func (b Boundaries) Rebalance(loads []Load, nodeCount, matchSize int) Boundaries {
	var totalRate, maxRate float64
	for _, load := range loads {
		totalRate += load.PlayersPerSecond
		maxRate = max(maxRate, load.PlayersPerSecond)
	}

	supportedCount := totalRate / getMinPartitionRate(matchSize)
	currentCount := len(b) + 1
	retainedCount := min(currentCount, int(2*supportedCount))
	targetCount := max(int(supportedCount), retainedCount)
	targetCount = max(1, min(nodeCount, targetCount))

	isBalanced := maxRate <= maxImbalance*totalRate/float64(targetCount)
	if targetCount == currentCount && isBalanced {
		return b
	}
	return SplitEvenly(loads, targetCount)
}

// weightedRating is a rating and the players per second that it represents.
type weightedRating struct {
	rating float64
	weight float64
}

// SplitEvenly returns the boundaries that divide loads into partitionCount partitions with equal traffic. If loads has
// no ratings, it returns no boundaries.
func SplitEvenly(loads []Load, partitionCount int) Boundaries {
	histogram, totalWeight := buildHistogram(loads)

	var boundaries Boundaries
	weightBelow := 0.0
	for _, bin := range histogram {
		for len(boundaries) < partitionCount-1 {
			targetWeight := totalWeight * float64(len(boundaries)+1) / float64(partitionCount)
			if targetWeight >= weightBelow+bin.weight {
				break
			}
			// The boundary falls within the tickets of one rating, and the tiebreak divides those in proportion.
			tiebreak := int32(tiebreakModulus * (targetWeight - weightBelow) / bin.weight)
			boundaries = append(boundaries, Boundary{Rating: bin.rating, Tiebreak: tiebreak})
		}
		weightBelow += bin.weight
	}
	return boundaries
}

// buildHistogram returns the distinct ratings of loads in increasing order, and the sum of their weights.
func buildHistogram(loads []Load) ([]weightedRating, float64) {
	var samples []weightedRating
	var totalWeight float64
	for _, load := range loads {
		for _, rating := range load.Ratings {
			weight := load.PlayersPerSecond / float64(len(load.Ratings))
			samples = append(samples, weightedRating{rating: rating, weight: weight})
			totalWeight += weight
		}
	}
	slices.SortFunc(samples, func(a, b weightedRating) int { return cmp.Compare(a.rating, b.rating) })

	var histogram []weightedRating
	for _, sample := range samples {
		last := len(histogram) - 1
		if last >= 0 && histogram[last].rating == sample.rating {
			histogram[last].weight += sample.weight
		} else {
			histogram = append(histogram, sample)
		}
	}
	return histogram, totalWeight
}

// Quantiles returns count evenly spaced quantiles of ratings, which must not be empty.
func Quantiles(ratings []float64, count int) []float64 {
	sorted := slices.Sorted(slices.Values(ratings))
	quantiles := make([]float64, count)
	for i := range quantiles {
		quantiles[i] = sorted[(2*i+1)*len(sorted)/(2*count)]
	}
	return quantiles
}
