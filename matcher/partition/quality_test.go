//go:build extra

package partition_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/matcher/partition"
	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
)

// partitionedMatcher simulates nodes that each lease one partition. A node sees the tickets of the other partitions only
// after partition.Lag.
type partitionedMatcher struct {
	boundaries partition.Boundaries
	nodes      []*plan.Queue
	// unsharedTickets are visible only to their own node, oldest first.
	unsharedTickets []*rules.Ticket
	queuedIDs       map[int64]bool
}

func newPartitionedMatcher(mode *rules.Mode, boundaries partition.Boundaries) *partitionedMatcher {
	matcher := &partitionedMatcher{boundaries: boundaries, queuedIDs: map[int64]bool{}}
	for range len(boundaries) + 1 {
		matcher.nodes = append(matcher.nodes, plan.NewQueue(mode))
	}
	return matcher
}

func (m *partitionedMatcher) Add(ticket *rules.Ticket) {
	m.nodes[m.boundaries.PartitionIndex(ticket.ID, ticket.Rating)].Add(ticket)
	m.unsharedTickets = append(m.unsharedTickets, ticket)
	m.queuedIDs[ticket.ID] = true
}

func (m *partitionedMatcher) Remove(id int64) {
	delete(m.queuedIDs, id)
	for _, node := range m.nodes {
		node.Remove(id)
	}
}

func (m *partitionedMatcher) Plan(input plan.Input) []*rules.MatchProposal {
	m.shareOldTickets(input.Now)

	var proposals []*rules.MatchProposal
	for partitionIndex, node := range m.nodes {
		input.Owns = func(ticket *rules.Ticket) bool {
			return m.boundaries.PartitionIndex(ticket.ID, ticket.Rating) == partitionIndex
		}
		for _, proposal := range node.Plan(input) {
			proposals = append(proposals, proposal)
			for _, entry := range proposal.Entries {
				m.Remove(entry.Ticket.ID)
			}
		}
	}
	return proposals
}

// shareOldTickets adds the queued tickets that have waited for partition.Lag to every node.
func (m *partitionedMatcher) shareOldTickets(now time.Time) {
	for len(m.unsharedTickets) > 0 && m.unsharedTickets[0].Wait(now) >= partition.Lag {
		ticket := m.unsharedTickets[0]
		m.unsharedTickets = m.unsharedTickets[1:]
		if !m.queuedIDs[ticket.ID] {
			continue
		}
		for _, node := range m.nodes {
			node.Add(ticket)
		}
	}
}

// simulateSplit returns the results of population with one partition and with four.
func simulateSplit(t *testing.T, teamSize int, population simulate.Population) (unsplit, split simulate.Summary) {
	source := fmt.Appendf(nil, "modes: {m: {teams: {count: 2, size: %d}, ticket_timeout: 1m}}", teamSize)
	compiledConfig, err := rules.Load("muster.yaml", source)
	require.NoError(t, err)
	workload, err := population.Workload(compiledConfig.Config)
	require.NoError(t, err)

	var ratings []float64
	recordRating := func(_ *rules.Mode, ticket *rules.Ticket) { ratings = append(ratings, ticket.Rating) }
	unsplitReports, err := simulate.Run(
		t.Context(),
		compiledConfig,
		workload,
		simulate.Options{OnArrival: recordRating},
	)
	require.NoError(t, err)

	boundaries := splitRatings(ratings, 4)
	require.Len(t, boundaries, 3)
	newMatcher := func(mode *rules.Mode) simulate.Matcher { return newPartitionedMatcher(mode, boundaries) }
	splitReports, err := simulate.Run(t.Context(), compiledConfig, workload, simulate.Options{NewMatcher: newMatcher})
	require.NoError(t, err)
	return unsplitReports[0].Overall, splitReports[0].Overall
}

func TestBoundaries_FourPartitionsMatchAsWellAsOne(t *testing.T) {
	t.Parallel()
	// Each rate is the lowest that is split into four partitions, at which boundaries cost the most quality.
	cases := []struct {
		teamSize int
		rate     float64
		parties  []float64
	}{{1, 400, nil}, {5, 400, nil}, {5, 280, []float64{70, 20, 6, 2, 2}}, {16, 512, nil}}

	for _, testCase := range cases {
		t.Run(fmt.Sprintf("%dv%[1]d at %g", testCase.teamSize, testCase.rate), func(t *testing.T) {
			t.Parallel()
			unsplit, split := simulateSplit(t, testCase.teamSize, simulate.Population{
				Mode:            "m",
				Rate:            testCase.rate,
				Duration:        90 * time.Second,
				RatingMean:      1500,
				RatingDeviation: 300,
				Parties:         testCase.parties,
				Seed:            1,
			})

			t.Logf(
				"four partitions relative to one: wait %.3f, spread %.3f, cost %.3f, p99 wait %.3f; expired %d and %d",
				split.MeanWait/unsplit.MeanWait,
				split.MeanSpread/unsplit.MeanSpread,
				split.Cost()/unsplit.Cost(),
				split.P99Wait/unsplit.P99Wait,
				split.Expired,
				unsplit.Expired,
			)
			require.Less(t, split.Cost(), 1.05*unsplit.Cost())
		})
	}
}
