package db

import (
	"slices"
	"time"
)

// xidTimeline estimates the age of a transaction id (xid) from samples of the next xid. PostgreSQL records no start
// time for the xmin horizon of a replication slot or a standby, and a standby's horizon can advance while it stays
// hours behind.
type xidTimeline struct {
	samples []xidSample // oldest first
}

type xidSample struct {
	nextXID   int64
	sampledAt time.Time
}

// measureAge records a sample of nextXID, and returns the time for which the next xid has been ahead of horizon, the
// oldest 32-bit xid in use.
func (t *xidTimeline) measureAge(horizon uint32, nextXID int64, now time.Time) time.Duration {
	// The signed 32-bit difference is correct across xid wraparound.
	horizonOffset := int32(horizon - uint32(nextXID))
	fullHorizon := nextXID + int64(horizonOffset)

	t.samples = append(t.samples, xidSample{nextXID: nextXID, sampledAt: now})
	t.samples = slices.DeleteFunc(t.samples, func(sample xidSample) bool {
		// A sample is ahead of nextXID after a failover that lost transactions.
		return sample.nextXID <= fullHorizon || sample.nextXID > nextXID
	})
	if len(t.samples) == 0 {
		return 0
	}
	return now.Sub(t.samples[0].sampledAt)
}
