package partition_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/matcher/partition"
)

// splitRatings returns the boundaries that divide a population with the given ratings evenly.
func splitRatings(ratings []float64, partitionCount int) partition.Boundaries {
	const quantileCount = 32
	load := partition.Load{PlayersPerSecond: 1, Ratings: partition.Quantiles(ratings, quantileCount)}
	return partition.SplitEvenly([]partition.Load{load}, partitionCount)
}

func TestSplitEvenly_BalancesAnyRatingDistribution(t *testing.T) {
	t.Parallel()
	distributions := map[string]func(*rand.Rand) float64{
		"normal":       func(r *rand.Rand) float64 { return 300 * r.NormFloat64() },
		"all equal":    func(*rand.Rand) float64 { return 1500 },
		"mostly equal": func(r *rand.Rand) float64 { return 1500 + float64(r.IntN(3)/2)*50*r.NormFloat64() },
		"five tiers":   func(r *rand.Rand) float64 { return float64(r.IntN(5)) },
	}
	for name, drawRating := range distributions {
		random := rand.New(rand.NewPCG(1, 1))
		ratings := make([]float64, 4000)
		for i := range ratings {
			ratings[i] = drawRating(random)
		}

		boundaries := splitRatings(ratings, 4)
		ticketCounts := make([]int, 4)
		for i, rating := range ratings {
			ticketID := 1<<60 + int64(i)
			ticketCounts[boundaries.PartitionIndex(ticketID, rating)]++
		}
		require.InDeltaSlice(t, []int{1000, 1000, 1000, 1000}, ticketCounts, 130, name)
	}
}

func TestRebalance_FollowsTrafficWithHysteresis(t *testing.T) {
	t.Parallel()
	// newLoads returns a load for each rate. The ratings of partition i start at 10*i.
	newLoads := func(rates ...float64) []partition.Load {
		var loads []partition.Load
		for i, rate := range rates {
			low := 10 * float64(i)
			loads = append(
				loads,
				partition.Load{PlayersPerSecond: rate, Ratings: []float64{low, low + 1, low + 2, low + 3}},
			)
		}
		return loads
	}

	var unsplit partition.Boundaries
	require.Empty(t, unsplit.Rebalance(newLoads(9000), 1, 2), "a single node needs no partitions")
	require.Empty(t, unsplit.Rebalance(newLoads(190), 4, 2))
	require.Empty(t, unsplit.Rebalance(newLoads(500), 4, 100), "a partition would fill its matches too slowly")
	require.Len(t, unsplit.Rebalance(newLoads(9000), 4, 2), 3)

	halves := partition.Boundaries{{Rating: 10}}
	require.Equal(t, halves, halves.Rebalance(newLoads(60, 50), 4, 2))
	require.Empty(t, halves.Rebalance(newLoads(45, 45), 4, 2))
	require.Empty(t, halves.Rebalance([]partition.Load{{}, {}}, 4, 2))
	require.Less(t, halves.Rebalance(newLoads(900, 100), 2, 2)[0].Rating, 10.0)
}
