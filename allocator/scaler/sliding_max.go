package scaler

import "time"

// slidingMax tracks the maximum of the samples in a sliding time window. It is a monotonic queue: it holds only the
// samples that are greater than every later sample, so times increase and values decrease with the index.
type slidingMax []sample

type sample struct {
	time  time.Time
	value int
}

// addSample adds value, and returns the maximum of the samples that are no older than window.
func (m *slidingMax) addSample(now time.Time, value int, window time.Duration) int {
	samples := *m
	for len(samples) > 0 && samples[len(samples)-1].value <= value {
		samples = samples[:len(samples)-1]
	}
	samples = append(samples, sample{time: now, value: value})

	for now.Sub(samples[0].time) > window {
		samples = samples[1:]
	}
	*m = samples
	return samples[0].value
}
