package bench

import (
	"sync"
	"time"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/server/api"
)

// latencyRecorder collects latencies from concurrent goroutines.
type latencyRecorder struct {
	mu        sync.Mutex
	samplesMs []float64
}

func (r *latencyRecorder) recordSince(start time.Time) {
	latency := time.Since(start)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.samplesMs = append(r.samplesMs, latency.Seconds()*1000)
}

// getDistribution returns the distribution in milliseconds.
func (r *latencyRecorder) getDistribution() load.Distribution {
	r.mu.Lock()
	defer r.mu.Unlock()
	return load.NewDistribution(r.samplesMs)
}

// pushRecorder records when each matched message arrives.
type pushRecorder struct {
	mu           sync.Mutex
	matchIDs     []int64
	arrivalTimes []time.Time // parallel to matchIDs
}

func (r *pushRecorder) recordMatched(matchID api.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.matchIDs = append(r.matchIDs, int64(matchID))
	r.arrivalTimes = append(r.arrivalTimes, time.Now())
}

// queryP99Ms returns the p99 of the delay from the start of the transaction that claimed a match to the arrival of its
// message. The database is on this machine, so the clocks agree.
func (r *pushRecorder) queryP99Ms(env *benchmarkEnv) float64 {
	const query = `
		SELECT percentile_disc(0.99) WITHIN GROUP (ORDER BY date_part('epoch', push.arrived_at - m.formed_at) * 1000)
		FROM unnest($1::bigint[], $2::timestamptz[]) AS push (id, arrived_at) JOIN history.matches AS m USING (id)`
	return queryValue[float64](env, query, r.matchIDs, r.arrivalTimes)
}
