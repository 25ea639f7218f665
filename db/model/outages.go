package model

import "time"

// Outages says when Muster could not serve clients, as one transaction read it. It decides whether a missed deadline
// is the client's fault. db/store/outages.go has the protocol that records it.
type Outages struct {
	// UpSince is the end of the last outage or stall that concerned all subjects.
	UpSince time.Time
	// ServedUntil is the lowest watermark of the API nodes. Each call that reached a node before it has been served,
	// or is recorded as a stall.
	ServedUntil time.Time
	// StalledUntil has the end of the last stall of each subject: a match, ticket, server or host id.
	StalledUntil map[int64]time.Time
}

// GetServedSince returns the end of the last outage or stall that concerned any of subjectIDs.
func (o *Outages) GetServedSince(subjectIDs ...int64) time.Time {
	servedSince := o.UpSince
	for _, id := range subjectIDs {
		if stalledUntil := o.StalledUntil[id]; stalledUntil.After(servedSince) {
			servedSince = stalledUntil
		}
	}
	return servedSince
}

// IsEnforceable reports whether deadline is behind the watermark of every node, so that no call which met the
// deadline can still be waiting to be served.
func (o *Outages) IsEnforceable(deadline time.Time) bool {
	return !deadline.After(o.ServedUntil)
}
