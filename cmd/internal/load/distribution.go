package load

import (
	"math"
	"slices"
)

// Distribution summarizes a set of samples.
type Distribution struct {
	Count int     `json:"count"`
	Mean  float64 `json:"mean"`
	P50   float64 `json:"p50"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
}

// NewDistribution summarizes samples, which it sorts in place.
func NewDistribution(samples []float64) Distribution {
	if len(samples) == 0 {
		return Distribution{}
	}

	slices.Sort(samples)
	var sum float64
	for _, sample := range samples {
		sum += sample
	}
	return Distribution{
		Count: len(samples),
		Mean:  sum / float64(len(samples)),
		P50:   getQuantile(samples, 0.5),
		P99:   getQuantile(samples, 0.99),
		Max:   samples[len(samples)-1],
	}
}

// getQuantile uses the nearest-rank method.
func getQuantile(sortedSamples []float64, quantile float64) float64 {
	rank := int(math.Ceil(quantile * float64(len(sortedSamples))))
	return sortedSamples[rank-1]
}
