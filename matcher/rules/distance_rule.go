package rules

import (
	"math"
	"slices"
	"time"
)

// distanceRule limits the difference in a numeric attribute between any two tickets, according to the shorter of their
// waits. A party has the mean of its players' values.
type distanceRule struct{ baseRule }

func (r distanceRule) precomputeValues(ticket *Ticket) ruleValues {
	var sum float64
	for i := range ticket.Players {
		value, _ := ticket.Players[i].ResolvedAttributes[r.Distance].(float64)
		sum += value
	}
	mean := sum / float64(len(ticket.Players))

	// Buckets are as wide as the initial limit, so any two tickets in one bucket are compatible.
	bucket := mean
	if bucketWidth := r.Max.At(0); bucketWidth > 0 {
		bucket = math.Floor(mean / bucketWidth)
	}
	keys := []string{formatNumber(bucket)}
	return ruleValues{number: mean, indexKeys: keys, lookupKeys: keys}
}

func (r distanceRule) canAdd(_ *MatchProposal, others []Entry, entry Entry, now time.Time) bool {
	if r.isExpired(entry, now) {
		return true
	}

	return !slices.ContainsFunc(others, func(other Entry) bool {
		distance := math.Abs(r.getValues(entry).number-r.getValues(other).number) - Tolerance
		if distance <= r.Max.At(0) {
			return false // without computing the waits
		}
		shorterWait := min(entry.Wait(now), other.Wait(now))
		return distance > r.Max.At(shorterWait) && !r.isExpired(other, now)
	})
}
