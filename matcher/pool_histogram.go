package matcher

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/matcher/rules"
)

const (
	// maxRatingBuckets bounds the size of a published histogram. Above it, the bucket width doubles.
	maxRatingBuckets = 48
	// defaultBucketWidth applies to a mode whose initial skill band is unbounded, or below minBucketWidth.
	defaultBucketWidth = 1
	minBucketWidth     = 1e-3
)

// poolHistogram counts the queued tickets of a pool, in total, by enqueue time and by rating.
type poolHistogram struct {
	ticketCount     int32
	playerCount     int32
	ticketsBySecond map[int64]int32 // by the Unix time of Ticket.QueuedAt

	// playersByBucket is keyed by floor(rating / width), where width is baseBucketWidth * 2^widthExponent.
	playersByBucket map[int64]int32
	baseBucketWidth float64
	widthExponent   int
}

// newPoolHistogram uses the mode's initial skill band as the base bucket width, because it suits the rating scale.
func newPoolHistogram(mode *rules.Mode) poolHistogram {
	width := mode.SkillBand.At(0)
	if math.IsInf(width, 0) || width < minBucketWidth {
		width = defaultBucketWidth
	}
	return poolHistogram{ticketsBySecond: map[int64]int32{}, playersByBucket: map[int64]int32{}, baseBucketWidth: width}
}

func (h *poolHistogram) addTicket(ticket *rules.Ticket) {
	h.updateCounts(ticket, 1)
}

func (h *poolHistogram) removeTicket(ticket *rules.Ticket) {
	h.updateCounts(ticket, -1)
}

func (h *poolHistogram) updateCounts(ticket *rules.Ticket, ticketDelta int32) {
	playerDelta := ticketDelta * int32(len(ticket.Players))
	h.ticketCount += ticketDelta
	h.playerCount += playerDelta
	addToCount(h.ticketsBySecond, ticket.QueuedAt.Unix(), ticketDelta)
	baseBucket := int64(math.Floor(ticket.Rating / h.baseBucketWidth))
	addToCount(h.playersByBucket, baseBucket>>h.widthExponent, playerDelta)

	for len(h.playersByBucket) > maxRatingBuckets {
		h.doubleBucketWidth()
	}
	if h.ticketCount == 0 {
		h.widthExponent = 0
	}
}

func (h *poolHistogram) doubleBucketWidth() {
	merged := map[int64]int32{}
	for bucket, playerCount := range h.playersByBucket {
		merged[bucket>>1] += playerCount
	}
	h.playersByBucket = merged
	h.widthExponent++
}

func (h *poolHistogram) getBucketWidth() float64 {
	return math.Ldexp(h.baseBucketWidth, h.widthExponent)
}

// listBuckets returns the lowest rating and the number of players of each non-empty bucket, in ascending order.
func (h *poolHistogram) listBuckets() ([]float64, []int32) {
	width := h.getBucketWidth()
	var lowestRatings []float64
	var playerCounts []int32
	for _, bucket := range slices.Sorted(maps.Keys(h.playersByBucket)) {
		lowestRatings = append(lowestRatings, float64(bucket)*width)
		playerCounts = append(playerCounts, h.playersByBucket[bucket])
	}
	return lowestRatings, playerCounts
}

// getLongestWaitSeconds returns the wait of the oldest ticket, or 0 if there is none.
func (h *poolHistogram) getLongestWaitSeconds(now time.Time) int64 {
	var longestWait int64
	for queuedAt := range h.ticketsBySecond {
		longestWait = max(longestWait, now.Unix()-queuedAt)
	}
	return longestWait
}

// addToCount adds delta to counts[key], and deletes the key when its count reaches 0.
func addToCount(counts map[int64]int32, key int64, delta int32) {
	counts[key] += delta
	if counts[key] == 0 {
		delete(counts, key)
	}
}
