//go:build extra

package e2e

import (
	"fmt"
	"testing"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestMatcher_UnmatchableBacklogDoesNotBlockOtherModes(t *testing.T) {
	t.Parallel()
	const (
		unmatchableCount = 10_000
		roundCount       = 5
		ticketsPerRound  = 8000
	)
	env := testenv.New(
		t,
		"modes: {conquest: {teams: {count: 2, size: 16}, ticket_timeout: never}, duel: {teams: {count: 2, size: 1}}}",
	)
	enqueuedCount := 0
	enqueueTickets := func(count int, getSkill func(i int) float64) {
		for range count / api.MaxBatch {
			requests := make([]api.TicketRequest, api.MaxBatch)
			for i := range requests {
				requests[i] = testenv.NewTicketRequest("conquest", getSkill(enqueuedCount), fmt.Sprint(enqueuedCount))
				enqueuedCount++
			}
			env.EnqueueAll(requests)
		}
	}
	enqueueTickets(unmatchableCount, func(i int) float64 { return float64(10_000 + 50*i) })
	for round := range roundCount {
		enqueueTickets(ticketsPerRound, func(int) float64 { return 1500 })
		duel := env.EnqueueSolos("duel", fmt.Sprint("a", round), fmt.Sprint("b", round))
		testenv.ExpectAll(api.MessageMatched, duel...)
		env.WaitUntilRowCount(
			"only the unmatchable tickets are queued",
			unmatchableCount,
			"tickets WHERE state = 'QUEUED'",
		)
	}
	env.CheckInvariants()
}
