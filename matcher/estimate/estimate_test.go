package estimate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/estimate"
	"github.com/muster/muster/matcher/rules"
)

// loadConfig returns a configuration with one mode, "m", of two teams.
func loadConfig(t *testing.T, teamSize int) *rules.CompiledConfig {
	t.Helper()
	source := fmt.Appendf(nil, "modes: {m: {teams: {count: 2, size: %d}, ticket_timeout: 2m}}", teamSize)
	compiledConfig, err := rules.Load("muster.yaml", source)
	require.NoError(t, err)
	return compiledConfig
}

func newTicket(rating float64, partySize int, queuedAt time.Time) *rules.Ticket {
	return &rules.Ticket{
		Rating:   rating,
		QueuedAt: queuedAt,
		Details:  model.Details{Players: make([]model.Player, partySize)},
	}
}

func TestEstimateWait_DependsOnRatingPartySizeAndElapsedWait(t *testing.T) {
	t.Parallel()
	mode := loadConfig(t, 5).Modes["m"]
	now := time.Unix(1e9, 0)

	var recorder estimate.Recorder
	for rating := 1000.0; rating < 2000; rating++ {
		soloWait := time.Second
		if rating >= 1900 {
			soloWait = 10 * time.Second
		}
		recorder.RecordWait(newTicket(rating, 1, now.Add(-soloWait)), now)
		recorder.RecordWait(newTicket(rating, 3, now.Add(-20*time.Second)), now)
	}
	table := recorder.BuildTable(now)
	estimateWait := func(rating float64, partySize int, waited, sinceMatch time.Duration) float64 {
		return table.EstimateWait(mode, newTicket(rating, partySize, now), waited, sinceMatch)
	}

	require.InDelta(t, 1, estimateWait(1500, 1, 0, 0), 0.01)
	require.InDelta(t, 10, estimateWait(1980, 1, 0, 0), 0.01)
	require.InDelta(t, 20, estimateWait(1500, 3, 0, 0), 0.01)
	require.InDelta(t, 20, estimateWait(1500, 4, 0, 0), 0.01, "expected the curve of the next smaller party size")
	require.InDelta(t, 8, estimateWait(700, 1, 0, 0), 0.01, "expected the wait until the band includes rating 1000")
	require.InDelta(t, 120, estimateWait(9000, 1, 0, 0), 0.01, "expected ticket_timeout")
	require.Greater(t, estimateWait(1500, 1, 0, time.Minute), 20.0, "an idle pool must raise the estimate")

	previous := 0.0
	for waited := time.Duration(0); waited < 3*time.Minute; waited += 100 * time.Millisecond {
		current := estimateWait(1500, 1, waited, 0)
		require.GreaterOrEqual(t, current, max(previous, waited.Seconds()))
		previous = current
	}

	_, hasData := recorder.BuildTable(now.Add(estimate.HistoryWindow + time.Second)).MedianWait(0)
	require.False(t, hasData)
}
