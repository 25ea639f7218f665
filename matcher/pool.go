package matcher

import (
	"math"
	"time"

	"github.com/muster/muster/matcher/estimate"
	"github.com/muster/muster/matcher/rules"
)

const (
	// rateWindow is the time constant of a movingRate.
	rateWindow = 5 * time.Second
	// maxRateInterval caps the time that one update adds to a movingRate, so that a long idle period does not dilute
	// it.
	maxRateInterval = 2 * rateWindow
	// minRateSum is the decayed sum below which a movingRate is reported as 0.
	minRateSum = 0.01
	// maxArrivalRatings is the number of recent ratings from which new pool boundaries are computed.
	maxArrivalRatings = 1024
)

// pool is a rating range that this node leases, with its statistics. They are updated as tickets arrive and leave, so
// that publishing them visits no tickets.
type pool struct {
	queue          *regionQueue
	partitionIndex int
	histogram      poolHistogram

	queuedPlayers      movingRate
	matchedPlayers     movingRate
	matchedWaitSeconds movingRate // the total wait of the matched players
	ratesUpdatedAt     time.Time
	arrivalRatings     []float64 // oldest first

	waitRecorder     estimate.Recorder
	waitTable        estimate.Table
	isWaitTableStale bool // waitRecorder has samples that waitTable lacks
	lastMatchAt      time.Time

	publishedAt     time.Time // zero until the pool's row has been written
	isPublishedIdle bool      // the stored row shows no tickets and no traffic
}

// resetTraffic clears the statistics that depend on the pool's rating range. The recorded waits stay valid.
func (p *pool) resetTraffic(mode *rules.Mode) {
	*p = pool{
		queue:            p.queue,
		partitionIndex:   p.partitionIndex,
		histogram:        newPoolHistogram(mode),
		ratesUpdatedAt:   time.Now(),
		waitRecorder:     p.waitRecorder,
		waitTable:        p.waitTable,
		isWaitTableStale: p.isWaitTableStale,
		lastMatchAt:      p.lastMatchAt,
	}
}

func (p *pool) recordArrival(ticket *rules.Ticket) {
	p.queuedPlayers.pending += float64(len(ticket.Players))
	if len(p.arrivalRatings) == maxArrivalRatings {
		p.arrivalRatings = p.arrivalRatings[1:]
	}
	p.arrivalRatings = append(p.arrivalRatings, ticket.StoredRating)
}

// recordMatch records a ticket that this node has claimed.
func (p *pool) recordMatch(ticket *rules.Ticket, now time.Time) {
	playerCount := float64(len(ticket.Players))
	p.matchedPlayers.pending += playerCount
	p.matchedWaitSeconds.pending += playerCount * ticket.Wait(now).Seconds()
	p.waitRecorder.RecordWait(ticket, now)
	p.isWaitTableStale = true
	p.lastMatchAt = now
}

// recordDeparture records a ticket that was cancelled, expired or was claimed by another node. Its wait is a sample
// only if it exceeds the estimate: an early cancellation says nothing about the wait, but omitting long waits would
// bias the estimate downward.
func (p *pool) recordDeparture(ticket *rules.Ticket, now time.Time) {
	estimatedSeconds := p.waitTable.EstimateWait(p.queue.modeQueue.mode, ticket, 0, 0)
	if ticket.Wait(now).Seconds() > estimatedSeconds {
		p.waitRecorder.RecordWait(ticket, now)
		p.isWaitTableStale = true
	}
}

// refreshStatistics brings the rates and the wait table up to date.
func (p *pool) refreshStatistics(now time.Time) {
	elapsed := time.Since(p.ratesUpdatedAt)
	p.ratesUpdatedAt = p.ratesUpdatedAt.Add(elapsed)
	p.queuedPlayers.advanceTime(elapsed)
	p.matchedPlayers.advanceTime(elapsed)
	p.matchedWaitSeconds.advanceTime(elapsed)

	if p.isWaitTableStale {
		p.waitTable = p.waitRecorder.BuildTable(now)
		p.isWaitTableStale = false
	}
}

// needsPublishing reports whether the stored row may be out of date, or is needed to decide whether to merge pools.
func (p *pool) needsPublishing() bool {
	hasActivity := p.histogram.ticketCount > 0 || p.queuedPlayers.pending > 0 || p.matchedPlayers.pending > 0
	isPartitioned := len(p.queue.boundaries) > 0
	return !p.isPublishedIdle || hasActivity || p.isWaitTableStale || isPartitioned
}

// movingRate is an exponentially weighted rate per second. The observed time decays like the sum, so the rate has no
// bias toward 0 during its first seconds.
type movingRate struct {
	pending float64 // added since the last advanceTime
	sum     float64
	seconds float64
}

// advanceTime decays the rate by elapsed, and adds the pending amount to it.
func (r *movingRate) advanceTime(elapsed time.Duration) {
	decay := math.Exp(-elapsed.Seconds() / rateWindow.Seconds())
	r.sum = r.sum*decay + r.pending
	r.seconds = r.seconds*decay + min(elapsed, maxRateInterval).Seconds()
	r.pending = 0
}

func (r *movingRate) getPerSecond() float64 {
	if r.sum < minRateSum {
		return 0
	}
	return r.sum / max(r.seconds, 1)
}
