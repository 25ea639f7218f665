package matcher

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// At most once per auditInterval, auditSampleSize random cached tickets are checked without a notification. That
	// evicts the tickets whose notification was lost.
	auditInterval   = time.Second
	auditSampleSize = 500
	// maxInvalidatedIDs bounds memory while no pass runs. Above it, the whole cache is invalidated instead.
	maxInvalidatedIDs = 1 << 20
)

// invalidationSet holds the IDs of cached tickets that may no longer be QUEUED. TopicTickets notifications and lost
// claims add IDs. The next synchronization queries their state, and evicts those that are not QUEUED.
type invalidationSet struct {
	mu             sync.Mutex // guards the next two fields, which the notifier's goroutine writes
	invalidatedIDs []int64
	allInvalidated bool

	// Only the matching loop uses the following fields.
	pendingIDs []int64 // the IDs that did not fit into earlier pages, newest last
	auditedAt  time.Time
}

// invalidateTickets is safe for concurrent use.
func (s *invalidationSet) invalidateTickets(ticketIDs []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.invalidatedIDs = append(s.invalidatedIDs, ticketIDs...)
	if len(s.invalidatedIDs) > maxInvalidatedIDs {
		s.invalidatedIDs = nil
		s.allInvalidated = true
	}
}

// invalidateAll invalidates every cached ticket. It is safe for concurrent use.
func (s *invalidationSet) invalidateAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.allInvalidated = true
}

func (s *invalidationSet) isEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.allInvalidated && len(s.invalidatedIDs) == 0 && len(s.pendingIDs) == 0
}

// takePage removes and returns up to maxTicketsPerRead IDs to check, and prefers the most recently invalidated. It
// ignores new IDs that are not keys of cachedTickets.
func (s *invalidationSet) takePage(cachedTickets map[int64]*regionQueue) []int64 {
	s.mu.Lock()
	invalidatedIDs := s.invalidatedIDs
	allInvalidated := s.allInvalidated
	s.invalidatedIDs = nil
	s.allInvalidated = false
	s.mu.Unlock()

	if allInvalidated {
		s.pendingIDs = slices.Collect(maps.Keys(cachedTickets))
	}
	if time.Since(s.auditedAt) > auditInterval {
		s.addAuditSample(cachedTickets)
	}
	for _, ticketID := range invalidatedIDs {
		if cachedTickets[ticketID] != nil {
			s.pendingIDs = append(s.pendingIDs, ticketID)
		}
	}

	remainingCount := max(0, len(s.pendingIDs)-maxTicketsPerRead)
	page := slices.Clone(s.pendingIDs[remainingCount:])
	s.pendingIDs = s.pendingIDs[:remainingCount]
	if remainingCount == 0 {
		s.pendingIDs = nil // The array may be as large as the cache.
	}
	return page
}

// addAuditSample adds up to auditSampleSize IDs. The sample is random, because map iteration starts at a random key.
func (s *invalidationSet) addAuditSample(cachedTickets map[int64]*regionQueue) {
	s.auditedAt = time.Now()
	sampleSize := 0
	for ticketID := range cachedTickets {
		if sampleSize == auditSampleSize {
			return
		}
		s.pendingIDs = append(s.pendingIDs, ticketID)
		sampleSize++
	}
}
