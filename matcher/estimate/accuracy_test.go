//go:build extra

package estimate_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/matcher/estimate"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
)

// warmupDuration is the start of a simulation, for which no prediction is collected.
const warmupDuration = time.Minute

// prediction is a ticket's actual wait and two predictions of it at its arrival, all in seconds.
type prediction struct {
	ticket   *rules.Ticket
	estimate float64
	poolMean float64
	actual   float64
}

// collectPredictions simulates population, and estimates each wait as the service does: from a table that is up to a
// second old.
func collectPredictions(
	t *testing.T,
	compiledConfig *rules.CompiledConfig,
	population simulate.Population,
) []prediction {
	workload, err := population.Workload(compiledConfig.Config)
	require.NoError(t, err)

	var recorder estimate.Recorder
	var table estimate.Table
	var publishedAt, lastMatchAt time.Time
	var waitSum, matchedCount float64
	var completed []prediction
	pending := map[int64]prediction{}

	onArrival := func(mode *rules.Mode, ticket *rules.Ticket) {
		now := ticket.QueuedAt
		if now.Sub(publishedAt) > time.Second {
			table = recorder.BuildTable(now)
			publishedAt = now
		}
		if now.Sub(simulate.Start) > warmupDuration {
			pending[ticket.ID] = prediction{
				ticket:   ticket,
				estimate: table.EstimateWait(mode, ticket, 0, now.Sub(lastMatchAt)),
				poolMean: waitSum / matchedCount,
			}
		}
	}
	onMatch := func(_ *rules.Mode, proposal *rules.MatchProposal, now time.Time) error {
		lastMatchAt = now
		for _, entry := range proposal.Entries {
			recorder.RecordWait(entry.Ticket, now)
			waitSum += entry.Wait(now).Seconds()
			matchedCount++
			if predicted, ok := pending[entry.Ticket.ID]; ok {
				predicted.actual = entry.Wait(now).Seconds()
				completed = append(completed, predicted)
			}
		}
		return nil
	}

	_, err = simulate.Run(
		t.Context(),
		compiledConfig,
		workload,
		simulate.Options{OnArrival: onArrival, OnMatch: onMatch},
	)
	require.NoError(t, err)
	return completed
}

func computeMedianError(predictions []prediction, getPredicted func(prediction) float64) float64 {
	absoluteErrors := make([]float64, len(predictions))
	for i, predicted := range predictions {
		absoluteErrors[i] = math.Abs(getPredicted(predicted) - predicted.actual)
	}
	slices.Sort(absoluteErrors)
	return absoluteErrors[len(absoluteErrors)/2]
}

// computeOracleError returns the median error of the best estimator by rating and party size, chosen with knowledge of
// every wait. In each bucket, that estimator predicts the middle of the interval that contains the most waits.
func computeOracleError(predictions []prediction) float64 {
	buckets := groupWaits(predictions)
	for maxError := 0.001; ; maxError *= 1.01 {
		hitCount := 0
		for _, sortedWaits := range buckets {
			hitCount += countDensestInterval(sortedWaits, 2*maxError)
		}
		if 2*hitCount >= len(predictions) {
			return maxError
		}
	}
}

// groupWaits returns the sorted waits of up to about 20 rating buckets for each party size.
func groupWaits(predictions []prediction) [][]float64 {
	byPartySize := map[int][]prediction{}
	for _, predicted := range predictions {
		partySize := len(predicted.ticket.Players)
		byPartySize[partySize] = append(byPartySize[partySize], predicted)
	}

	var buckets [][]float64
	for _, group := range byPartySize {
		slices.SortFunc(group, func(a, b prediction) int { return cmp.Compare(a.ticket.Rating, b.ticket.Rating) })
		for bucket := range slices.Chunk(group, max(100, len(group)/20)) {
			waits := make([]float64, len(bucket))
			for i, predicted := range bucket {
				waits[i] = predicted.actual
			}
			slices.Sort(waits)
			buckets = append(buckets, waits)
		}
	}
	return buckets
}

// countDensestInterval returns the largest number of sortedValues in an interval of the given width.
func countDensestInterval(sortedValues []float64, width float64) int {
	maxCount := 0
	first := 0
	for last, value := range sortedValues {
		for value-sortedValues[first] > width {
			first++
		}
		maxCount = max(maxCount, last-first+1)
	}
	return maxCount
}

func TestEstimateWait_BeatsPoolMeanAndIsMedian(t *testing.T) {
	t.Parallel()
	partyWeights := []float64{70, 20, 6, 2, 2}
	cases := []struct {
		teamSize int
		rate     float64
		parties  []float64
	}{{1, 5, nil}, {5, 5, nil}, {5, 50, nil}, {5, 50, partyWeights}, {16, 50, partyWeights}, {5, 200, partyWeights}}

	for _, testCase := range cases {
		name := fmt.Sprintf(
			"%dv%[1]d at %g with %d sizes",
			testCase.teamSize,
			testCase.rate,
			max(1, len(testCase.parties)),
		)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const ticketCount = 8000
			predictions := collectPredictions(t, loadConfig(t, testCase.teamSize), simulate.Population{
				Mode:            "m",
				Rate:            testCase.rate,
				Duration:        warmupDuration + time.Duration(ticketCount/testCase.rate)*time.Second,
				RatingMean:      1500,
				RatingDeviation: 300,
				Parties:         testCase.parties,
				Seed:            1,
			})

			estimateError := computeMedianError(predictions, func(p prediction) float64 { return p.estimate })
			poolMeanError := computeMedianError(predictions, func(p prediction) float64 { return p.poolMean })
			earlyCount := 0
			for _, predicted := range predictions {
				if predicted.actual <= predicted.estimate {
					earlyCount++
				}
			}
			earlyFraction := float64(earlyCount) / float64(len(predictions))

			t.Logf(
				"median error %.2f s, %.2f of the pool mean's (oracle: %.2f); %.0f%% waited no longer than estimated",
				estimateError,
				estimateError/poolMeanError,
				computeOracleError(predictions)/poolMeanError,
				100*earlyFraction,
			)
			require.Less(t, estimateError, poolMeanError)
			require.InDelta(t, 0.5, earlyFraction, 0.06)
		})
	}
}
