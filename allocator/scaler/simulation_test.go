package scaler_test

import (
	"math"
	"math/rand/v2"
	"sort"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/scaler"
)

const (
	daySeconds  = 86400.0
	bootSeconds = 30.0
	stepSeconds = 0.25 // the interval of the allocator's scaling loop
)

// scalingPolicy returns the target at a time of day, in seconds.
type scalingPolicy func(now float64, arrivalCount, waitingCount int) scaler.Target

type simulationResult struct {
	servedFraction float64 // of the matches, those that found a warm server
	meanWarmCount  float64
}

// generateArrivals returns the times of one day's matches, in seconds. They are a Poisson process whose rate goes from
// 0.25 per second at midnight to 1 at noon. From surgeStart the rate doubles within five minutes, stays there for half
// an hour, and falls back within five minutes.
func generateArrivals(seed uint64, surgeStart float64) []float64 {
	const (
		maxRate      = 2
		rampSeconds  = 300
		surgeSeconds = 2400
	)
	random := rand.New(rand.NewPCG(seed, 0))
	var arrivals []float64
	for now := 0.0; now < daySeconds; now += random.ExpFloat64() / maxRate {
		baseRate := 0.625 - 0.375*math.Cos(2*math.Pi*now/daySeconds)
		surge := max(0, min(1, (now-surgeStart)/rampSeconds, (surgeStart+surgeSeconds-now)/rampSeconds))
		if random.Float64()*maxRate < baseRate*(1+surge) {
			arrivals = append(arrivals, now)
		}
	}
	return arrivals
}

// simulateDay starts and stops servers as policy requests, and gives one to each arrival.
func simulateDay(arrivals []float64, policy scalingPolicy) simulationResult {
	var result simulationResult
	var bootEndTimes []float64
	warmCount := 0 // negative while matches wait
	servedCount := 0
	futureArrivals := arrivals
	for now := 0.0; now < daySeconds; now += stepSeconds {
		for len(bootEndTimes) > 0 && bootEndTimes[0] <= now-stepSeconds {
			warmCount++
			bootEndTimes = bootEndTimes[1:]
		}

		arrivalCount := 0
		for len(futureArrivals) > 0 && futureArrivals[0] <= now {
			futureArrivals = futureArrivals[1:]
			arrivalCount++
			warmCount--
			if warmCount >= 0 {
				servedCount++
			}
		}

		target := policy(now, arrivalCount, max(0, -warmCount))
		for max(0, warmCount)+len(bootEndTimes) < target.Desired {
			bootEndTimes = append(bootEndTimes, now+bootSeconds)
		}
		surplusCount := warmCount + len(bootEndTimes) - target.Retained
		warmCount -= max(0, min(warmCount, surplusCount))
		result.meanWarmCount += float64(max(0, warmCount)) * stepSeconds / daySeconds
	}
	result.servedFraction = float64(servedCount) / float64(len(arrivals))
	return result
}

func newSizerPolicy() scalingPolicy {
	var sizer scaler.Sizer
	return func(now float64, arrivalCount, waitingCount int) scaler.Target {
		return sizer.UpdateTarget(time.Unix(0, int64(now*1e9)), scaler.Demand{
			ArrivalCount:   arrivalCount,
			WaitingCount:   waitingCount,
			LeadTime:       30500 * time.Millisecond,
			MinWarm:        1,
			ScaleDownDelay: time.Minute,
		})
	}
}

// newFixedPolicy keeps bufferSize servers warm or booting. Like Sizer, it adds one for each waiting match.
func newFixedPolicy(bufferSize int) scalingPolicy {
	return func(_ float64, _, waitingCount int) scaler.Target {
		return scaler.Target{Desired: bufferSize + waitingCount, Retained: math.MaxInt32}
	}
}

// compareWithFixedBuffer simulates a day with Sizer, and with the smallest fixed buffer that serves as many matches. It
// returns the fraction that Sizer served, and the ratio of the two mean numbers of warm servers.
func compareWithFixedBuffer(t testing.TB, seed uint64, surgeHour float64) (servedFraction, warmRatio float64) {
	const maxBufferSize = 128
	arrivals := generateArrivals(seed, surgeHour*time.Hour.Seconds())
	sizerResult := simulateDay(arrivals, newSizerPolicy())
	bufferSize := sort.Search(maxBufferSize, func(size int) bool {
		return simulateDay(arrivals, newFixedPolicy(size)).servedFraction >= sizerResult.servedFraction
	})
	fixedResult := simulateDay(arrivals, newFixedPolicy(bufferSize))

	ratio := sizerResult.meanWarmCount / fixedResult.meanWarmCount
	t.Logf("seed %d, surge at %2.0f h: %.2f%% of %d matches found a warm server with %.1f idle; "+
		"a fixed buffer needs %d, with %.1f idle; ratio %.2f",
		seed, surgeHour, sizerResult.servedFraction*100, len(arrivals), sizerResult.meanWarmCount,
		bufferSize, fixedResult.meanWarmCount, ratio)
	return sizerResult.servedFraction, ratio
}

func TestSizer_ServesAPeakSurgeWithHalfTheIdleServersOfAFixedBuffer(t *testing.T) {
	t.Parallel()
	servedFraction, warmRatio := compareWithFixedBuffer(t, 1, 12)
	require.GreaterOrEqual(t, servedFraction, 0.99)
	require.LessOrEqual(t, warmRatio, 0.5)
}

// BenchmarkSizer_SimulatedDays logs the comparison for other seeds, and for surges at other hours.
func BenchmarkSizer_SimulatedDays(b *testing.B) {
	for _, surgeHour := range []float64{12, 9, 6, 1} {
		surgeTime := time.Duration(surgeHour * float64(time.Hour))
		b.Run(surgeTime.String(), func(b *testing.B) {
			for seed := range uint64(5) {
				compareWithFixedBuffer(b, seed+1, surgeHour)
			}
		})
	}
}
