// Package scaler computes how many game servers to keep warm. It is pure: the caller passes the time.
//
// The replacement of a server that gets a match is requested immediately, and is warm one lead time later. The warm and
// booting servers must therefore cover the matches that arrive during one lead time:
//
//  1. The arrival rate is an exponential average over several minutes. A shorter average replaces it when the two
//     differ by more than random variation explains.
//  2. The buffer is the number of arrivals during one lead time that a Poisson process reaches with a probability of at
//     most maxShortageProbability. It decreases only after Demand.ScaleDownDelay.
//  3. Each match that waits for a server adds one server for as long as it waits.
//  4. If the queue exceeds its moving average by more matches than that total, the excess is the target. A queue of
//     constant length has no effect.
//
// The target follows demand and does not predict it, so the first matches of a sudden burst may wait for a boot.
package scaler

import (
	"math"
	"time"
)

const (
	// maxShortageProbability is the accepted probability that a match finds no warm server. It is below the goal of 1%,
	// because the arrival rate is only an estimate.
	maxShortageProbability = 0.008
	// rateChangeDeviations is the number of standard deviations by which a short window must differ from the longer
	// windows to replace their rate.
	rateChangeDeviations = 2.5
	// queueWindowSeconds is the time constant of the moving average of Demand.QueuedMatches.
	queueWindowSeconds = 100
)

// rateWindowSeconds are the time constants of the averages of the arrival rate, longest first.
var rateWindowSeconds = [...]float64{400, 100, 25}

// Demand is the input for one combination of fleet, datacenter and build.
type Demand struct {
	ArrivalCount   int           // matches that began to wait for a server since the previous update
	WaitingCount   int           // matches that are waiting for a server now
	QueuedMatches  float64       // matches that the queued players would fill
	LeadTime       time.Duration // from binding a server until its replacement is warm
	MinWarm        int           // the lower bound of the buffer
	ScaleDownDelay time.Duration // how long demand must stay lower before the target decreases
}

// Target is a range for the number of servers that are warm or booting.
type Target struct {
	Desired  int // with fewer servers, start more
	Retained int // with more servers, stop some; the maximum of Desired during the last ScaleDownDelay
}

// Sizer computes the Target of one combination of fleet, datacenter and build. The zero value has seen no match.
type Sizer struct {
	updatedAt time.Time
	// arrivalCounts[i] is the sum of arrivals, decayed exponentially with the time constant rateWindowSeconds[i].
	arrivalCounts        [len(rateWindowSeconds)]float64
	averageQueuedMatches float64
	maxBuffer            slidingMax
	maxDesired           slidingMax
}

// RestoreSizer returns a Sizer that continues from another's last arrival rate, and initially retains retainedCount
// servers.
func RestoreSizer(now time.Time, matchesPerSecond float64, retainedCount int) *Sizer {
	sizer := &Sizer{updatedAt: now, maxDesired: slidingMax{{time: now, value: retainedCount}}}
	for i, windowSeconds := range rateWindowSeconds {
		sizer.arrivalCounts[i] = matchesPerSecond * windowSeconds
	}
	return sizer
}

// UpdateTarget records the demand since the previous call, and returns the new target.
func (s *Sizer) UpdateTarget(now time.Time, demand Demand) Target {
	s.updateAverages(now, demand)

	expectedArrivals := s.EstimateRate() * demand.LeadTime.Seconds()
	buffer := s.maxBuffer.addSample(now, computeBufferSize(expectedArrivals), demand.ScaleDownDelay)
	buffer = max(buffer, demand.MinWarm)
	queueGrowth := int(math.Round(demand.QueuedMatches - s.averageQueuedMatches))

	desired := max(buffer+demand.WaitingCount, queueGrowth)
	retained := s.maxDesired.addSample(now, desired, demand.ScaleDownDelay)
	return Target{Desired: desired, Retained: retained}
}

func (s *Sizer) updateAverages(now time.Time, demand Demand) {
	var elapsedSeconds float64
	if !s.updatedAt.IsZero() {
		elapsedSeconds = max(0, now.Sub(s.updatedAt).Seconds())
	}
	s.updatedAt = now

	for i, windowSeconds := range rateWindowSeconds {
		decay := math.Exp(-elapsedSeconds / windowSeconds)
		s.arrivalCounts[i] = s.arrivalCounts[i]*decay + float64(demand.ArrivalCount)
	}
	sampleWeight := -math.Expm1(-elapsedSeconds / queueWindowSeconds)
	s.averageQueuedMatches += (demand.QueuedMatches - s.averageQueuedMatches) * sampleWeight
}

// EstimateRate returns the arrival rate in matches per second.
func (s *Sizer) EstimateRate() float64 {
	rate := s.getWindowRate(0)
	for i := 1; i < len(rateWindowSeconds); i++ {
		expectedCount := rate * rateWindowSeconds[i]
		// The variance of an exponentially decayed Poisson count is half its mean.
		standardDeviation := math.Sqrt(expectedCount / 2)
		if math.Abs(s.arrivalCounts[i]-expectedCount) > rateChangeDeviations*standardDeviation+1 {
			rate = s.getWindowRate(i)
		}
	}
	return rate
}

// getWindowRate returns the arrival rate of one window. It subtracts one arrival, because a rate needs at least two. A
// single match therefore creates no buffer.
func (s *Sizer) getWindowRate(windowIndex int) float64 {
	return max(0, s.arrivalCounts[windowIndex]-1) / rateWindowSeconds[windowIndex]
}

// computeBufferSize returns the smallest count for which P(X >= count) <= maxShortageProbability, where X has a Poisson
// distribution with the given mean.
func computeBufferSize(mean float64) int {
	if mean == 0 {
		return 0
	}

	// The sum starts this many standard deviations below the mean. Smaller counts have a negligible total probability.
	const negligibleDeviations = 8
	count := math.Floor(max(0, mean-negligibleDeviations*math.Sqrt(mean)))
	logFactorial, _ := math.Lgamma(count + 1)
	probability := math.Exp(count*math.Log(mean) - mean - logFactorial) // P(X = count)

	cumulativeProbability := 0.0 // P(X < count)
	for cumulativeProbability < 1-maxShortageProbability {
		cumulativeProbability += probability
		count++
		probability *= mean / count
	}
	return int(count)
}
