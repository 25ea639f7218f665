package matcher

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Label values come only from the configuration. A node reports the pools that it leases, so queries sum over nodes.
var (
	modeLabels       = []string{"mode"}
	modeRegionLabels = []string{"mode", "region"}
	ratingBuckets    = prometheus.ExponentialBuckets(0.25, 3, 10)

	waitingTickets = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "muster_waiting_tickets",
		Help: "Queued tickets.",
	}, modeRegionLabels)
	waitingPlayers = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "muster_waiting_players",
		Help: "Queued players.",
	}, modeRegionLabels)
	oldestWaitSeconds = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "muster_oldest_wait_seconds",
		Help: "How long the oldest queued ticket has waited.",
	}, modeRegionLabels)
	waitSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "muster_wait_seconds",
		Help:    "How long matched tickets waited.",
		Buckets: []float64{0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 20, 30, 60, 120, 300, 600},
	}, modeLabels)
	matchSpread = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "muster_match_spread",
		Help:    "The highest rating of a new match minus its lowest.",
		Buckets: ratingBuckets,
	}, modeLabels)
	matchTeamGap = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "muster_match_team_gap",
		Help:    "The highest mean team rating of a new match minus its lowest.",
		Buckets: ratingBuckets,
	}, modeLabels)
	claimsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_claims_total",
		Help: "Claims of planned matches and backfills: won, or lost to a cancellation or another node.",
	}, []string{"mode", "result"})
	modeFailuresTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "muster_mode_failures_total",
		Help: "Failures to plan or claim the matches of one mode.",
	}, modeLabels)
	leasedPoolsGauge = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "muster_leased_pools",
		Help: "Pools that this node leases.",
	})
	cacheSize = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "muster_mirrored_tickets",
		Help: "Tickets in this matcher's cache, from its own pools and from neighbouring pools.",
	})
)

// updateGauges sets the queue's gauges to the totals of its leased pools.
func (q *regionQueue) updateGauges(now time.Time) {
	var ticketCount, playerCount int32
	var longestWaitSeconds int64
	for _, leasedPool := range q.pools {
		if leasedPool == nil {
			continue
		}
		ticketCount += leasedPool.histogram.ticketCount
		playerCount += leasedPool.histogram.playerCount
		longestWaitSeconds = max(longestWaitSeconds, leasedPool.histogram.getLongestWaitSeconds(now))
	}
	waitingTickets.WithLabelValues(q.key.mode, q.key.region).Set(float64(ticketCount))
	waitingPlayers.WithLabelValues(q.key.mode, q.key.region).Set(float64(playerCount))
	oldestWaitSeconds.WithLabelValues(q.key.mode, q.key.region).Set(float64(longestWaitSeconds))
}

func (q *regionQueue) deleteGauges() {
	waitingTickets.DeleteLabelValues(q.key.mode, q.key.region)
	waitingPlayers.DeleteLabelValues(q.key.mode, q.key.region)
	oldestWaitSeconds.DeleteLabelValues(q.key.mode, q.key.region)
}
