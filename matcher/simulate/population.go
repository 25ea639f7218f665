package simulate

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
)

// maxTicketCount keeps the recorded outcomes of a run within about 2 GB.
const maxTicketCount = 50_000_000

// The values of Population.RatingShape.
const (
	shapeNormal  = "normal"
	shapeSkewed  = "skewed"
	shapeUniform = "uniform"
)

// Population describes synthetic players who arrive as a Poisson process.
type Population struct {
	Mode string
	// Rate is the number of tickets per second, averaged over a day.
	Rate     float64
	Duration time.Duration
	// DailySwing is the fraction by which the rate is below its mean at 0 h, and above it at 12 h.
	DailySwing float64
	// RatingShape is normal (the default), skewed (with a long upper tail) or uniform.
	RatingShape     string
	RatingMean      float64
	RatingDeviation float64
	// Parties has the relative frequency of each party size, starting from 1. If it is empty, every ticket is a solo.
	Parties []float64
	// Regions has the relative frequency of each region. If it is empty, all regions are equally frequent.
	Regions map[string]float64
	Seed    uint64
}

// Workload validates the population against a configuration, and returns its arrivals in that configuration's regions.
func (p Population) Workload(settings *config.Config) (Workload, error) {
	if err := p.validateParameters(settings); err != nil {
		return nil, err
	}
	return func(yield func(*Arrival, error) bool) {
		newArrivalGenerator(p, settings).generateArrivals(yield)
	}, nil
}

func (p Population) validateParameters(settings *config.Config) error {
	for name := range p.Regions {
		if !slices.Contains(settings.ListRegionNames(), name) {
			return fmt.Errorf("there is no region %q", name)
		}
	}

	// The comparisons are negated so that they also reject NaN.
	ticketCount := p.Rate * p.Duration.Seconds()
	switch {
	case settings.Modes[p.Mode] == nil:
		return fmt.Errorf("there is no mode %q", p.Mode)
	case !(p.Rate > 0) || p.Duration <= 0:
		return fmt.Errorf("the rate and the duration must be above zero, not %g and %s", p.Rate, p.Duration)
	case ticketCount > maxTicketCount:
		return fmt.Errorf("the rate and the duration make %.3g tickets; the limit is %d", ticketCount, maxTicketCount)
	case !(p.DailySwing >= 0 && p.DailySwing <= 1):
		return fmt.Errorf("the daily swing must be from 0 to 1, not %g", p.DailySwing)
	case !(p.RatingDeviation >= 0 && math.Abs(p.RatingMean)+p.RatingDeviation < config.MaxSkill):
		const format = "the ratings' mean and deviation must lie within ±%g, and the deviation must not be negative"
		return fmt.Errorf(format, config.MaxSkill)
	case !slices.Contains([]string{"", shapeNormal, shapeSkewed, shapeUniform}, p.RatingShape):
		return fmt.Errorf("the ratings' shape is normal, skewed or uniform, not %q", p.RatingShape)
	case len(p.Parties) > 0 && !isValidWeights(p.Parties):
		return errors.New("the party sizes' weights must not be negative, nor all zero")
	case !isValidWeights(p.listRegionWeights(settings)):
		return errors.New("the regions' weights must not be negative, nor all zero")
	}
	return nil
}

// listRegionWeights returns the weight of each of settings.RegionNames.
func (p Population) listRegionWeights(settings *config.Config) []float64 {
	var weights []float64
	for _, name := range settings.ListRegionNames() {
		weight := p.Regions[name]
		if len(p.Regions) == 0 {
			weight = 1
		}
		weights = append(weights, weight)
	}
	return weights
}

func isValidWeights(weights []float64) bool {
	sum := sumWeights(weights)
	return slices.Min(weights) >= 0 && sum > 0 && !math.IsInf(sum, 0)
}

func sumWeights(weights []float64) float64 {
	var sum float64
	for _, weight := range weights {
		sum += weight
	}
	return sum
}
