// Package partition divides the tickets of one mode and region into rating ranges with equal traffic, so that several
// nodes can match them. It is pure.
package partition

import (
	"math"
	"sort"
	"time"
)

// Lag is how long a ticket waits before the matchers of other partitions read it. In a pool that is busy enough to be
// split, most tickets are matched by then, and so are read and planned only once.
const Lag = time.Second

// A ticket's tiebreak is a multiplicative hash of its ID, which spreads consecutive IDs over [0, tiebreakModulus). The
// query TicketsListQueuedSince must use the same formula.
const (
	tiebreakModulus    = 4093
	tiebreakMultiplier = 2531
)

// Boundary is a position in the order of tickets: by rating, and among equal ratings by tiebreak. The tiebreak lets a
// boundary divide tickets that all have the same rating.
type Boundary struct {
	Rating   float64
	Tiebreak int32
}

// Boundaries is a sorted list that divides the order of tickets into len+1 partitions. A boundary belongs to the
// partition above it.
type Boundaries []Boundary

// PartitionIndex returns the index of the partition that contains a ticket.
func (b Boundaries) PartitionIndex(ticketID int64, rating float64) int {
	tiebreak := int32(ticketID % tiebreakModulus * tiebreakMultiplier % tiebreakModulus)
	return sort.Search(len(b), func(i int) bool {
		return rating < b[i].Rating || (rating == b[i].Rating && tiebreak < b[i].Tiebreak)
	})
}

// Bounds returns the inclusive lower and the exclusive upper bound of a partition. The outermost bounds are infinite.
func (b Boundaries) Bounds(partitionIndex int) (low, high Boundary) {
	low = Boundary{Rating: math.Inf(-1)}
	if partitionIndex > 0 {
		low = b[partitionIndex-1]
	}

	high = Boundary{Rating: math.Inf(1)}
	if partitionIndex < len(b) {
		high = b[partitionIndex]
	}
	return low, high
}
