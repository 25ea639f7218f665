package simulate

import (
	"math"

	"github.com/muster/muster/db/model"
)

// Summary has the statistics of a group of tickets. Waits are computed over its matched tickets, and the other means
// over the players of those tickets.
type Summary struct {
	Group      string  `json:"group"`
	Tickets    int     `json:"tickets"`
	Expired    int     `json:"expired"`
	MeanWait   float64 `json:"mean_wait_seconds"`
	MedianWait float64 `json:"median_wait_seconds"`
	P99Wait    float64 `json:"p99_wait_seconds"`
	MeanSpread float64 `json:"mean_spread"`
	MeanGap    float64 `json:"mean_team_gap"`
	// MeanPing uses the highest ping of each party, and omits tickets without readings.
	MeanPing float64 `json:"mean_ping_ms"`
}

// Cost returns the mean wait multiplied by the mean spread. Trading one for the other leaves it nearly constant, so it
// can compare matchers that make different trade-offs.
func (s Summary) Cost() float64 {
	return s.MeanWait * s.MeanSpread
}

// summaryBuilder accumulates a Summary. Outcomes must be added in order of wait.
type summaryBuilder struct {
	sortedWaits  []float32
	expiredCount int
	wait         weightedMean
	spread       weightedMean
	teamGap      weightedMean
	ping         weightedMean
}

func (b *summaryBuilder) addOutcome(outcome ticketOutcome) {
	if outcome.isExpired {
		b.expiredCount++
		return
	}

	b.sortedWaits = append(b.sortedWaits, outcome.waitSeconds)
	b.wait.addValue(outcome.waitSeconds, 1)
	b.spread.addValue(outcome.spread, outcome.partySize)
	b.teamGap.addValue(outcome.teamGap, outcome.partySize)
	if outcome.pingMs != model.NoPing {
		b.ping.addValue(outcome.pingMs, outcome.partySize)
	}
}

func (b *summaryBuilder) buildSummary(groupName string) Summary {
	return Summary{
		Group:      groupName,
		Tickets:    len(b.sortedWaits) + b.expiredCount,
		Expired:    b.expiredCount,
		MeanWait:   b.wait.getValue(),
		MedianWait: b.getWaitQuantile(0.5),
		P99Wait:    b.getWaitQuantile(0.99),
		MeanSpread: b.spread.getValue(),
		MeanGap:    b.teamGap.getValue(),
		MeanPing:   b.ping.getValue(),
	}
}

// getWaitQuantile returns the nearest-rank quantile in seconds, rounded to milliseconds. It is 0 if no ticket matched.
func (b *summaryBuilder) getWaitQuantile(quantile float64) float64 {
	if len(b.sortedWaits) == 0 {
		return 0
	}
	rank := int(math.Ceil(quantile * float64(len(b.sortedWaits))))
	return math.Round(float64(b.sortedWaits[rank-1])*1000) / 1000
}

type weightedMean struct {
	sum    float64
	weight float64
}

func (m *weightedMean) addValue(value float32, weight uint8) {
	m.sum += float64(value) * float64(weight)
	m.weight += float64(weight)
}

// getValue returns 0 if nothing was added.
func (m *weightedMean) getValue() float64 {
	return m.sum / max(1, m.weight)
}
