package matcher

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

func TestMatcher_MatchesAcrossPoolBoundaries(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, duelConfig, 3)
	f.pinBoundaries([]float64{1000, 1001}, []int32{0, 0})
	f.runUntilEachLeasesOnePool()

	f.enqueueSolos("duel", "", 998)
	f.enqueueSolos("duel", "", 1003) // Two boundaries separate the tickets.
	f.runUntilQueuedCount(0)
}

func TestQueueReader_ReadsOnlyArrivalsOfLeasedPools(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, "modes: {duel: {teams: {count: 2, size: 100}}}", 2)
	f.pinBoundaries([]float64{1500}, []int32{2000})
	f.runUntilEachLeasesOnePool()
	var ratings []float64
	for range 18 {
		ratings = append(ratings, 1499, 1500, 1500, 1500, 1501)
	}
	f.enqueueSolos("duel", "", ratings...)

	totalCachedCount := 0
	for _, matcher := range f.matchers {
		matcher.reader.deferredRanges = nil
		require.NoError(t, matcher.RunOnce(t.Context()))
		for ticketID, queue := range matcher.cache.queueByTicketID {
			require.NotNil(t, queue.findLeasedPool(queue.tickets[ticketID]), "SQL and Go must agree on the partition")
		}
		require.InDelta(t, 45, matcher.cache.getTicketCount(), 5)
		totalCachedCount += matcher.cache.getTicketCount()
	}
	require.Equal(t, 90, totalCachedCount)
}

func TestMatcher_MatchesRegionsOfDifferentNodesInAThirdRegion(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, `
regions:
  west: {datacenters: [w], adjacent: [middle]}
  middle: {datacenters: [m], adjacent: [west, east]}
  east: {datacenters: [e], adjacent: [middle]}
  isolated: {datacenters: [i]}
modes: {duel: {teams: {count: 2, size: 1}, adjacent_regions_after: 0s, fairness: 0}}`, 4)
	f.runUntilEachLeasesOnePool()

	isolatedTicketID := f.enqueueSolos("duel", "isolated", 1500)[0]
	f.enqueueSolos("duel", "west", 1500)
	f.enqueueSolos("duel", "east", 1500)
	f.runUntilQueuedCount(1)
	require.Equal(t, 1, f.countRows("history.matches WHERE datacenter = 'm'"))

	cachingNodeCount := 0
	for _, matcher := range f.matchers {
		if matcher.cache.queueByTicketID[isolatedTicketID] != nil {
			cachingNodeCount++
		}
	}
	require.Equal(t, 1, cachingNodeCount, "no other node can match the tickets of an isolated region")
}

func TestQueueReader_FindsATicketThatCommitsLate(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, duelConfig, 2)
	f.pinBoundaries([]float64{1000}, []int32{0})
	f.enqueueSolos("duel", "", 998)
	f.runUntilEachLeasesOnePool()

	lateTx, err := f.db.Pool().Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = lateTx.Rollback(t.Context()) }()
	_, err = lateTx.Exec(
		t.Context(),
		`INSERT INTO tickets (id, rating, config_version, size, game_mode, region, details)
		SELECT id + 1000, 1001, 1, 1, game_mode, region, '{"players": [{"id": "late", "skill": 1001}]}' FROM tickets`,
	)
	require.NoError(t, err)
	f.enqueueSolos("duel", "", 5000)
	f.runUntil("both cursors are past the open transaction", func() bool {
		return f.matchers[0].cache.getTicketCount()+f.matchers[1].cache.getTicketCount() == 4
	})

	require.NoError(t, lateTx.Commit(t.Context()))
	f.runUntilQueuedCount(1)
}

func TestMatcher_MergesPoolsWithoutTrafficOrASecondNode(t *testing.T) {
	t.Parallel()
	for _, nodeCount := range []int{1, 2} {
		t.Run(fmt.Sprint("nodeCount=", nodeCount), func(t *testing.T) {
			t.Parallel()
			f := newMatcherFixture(t, duelConfig, nodeCount)
			f.insertBoundaries([]float64{1000}, []int32{0})
			f.enqueueSolos("duel", "", 500, 1500)
			f.runUntil("one pool has both tickets", func() bool {
				return f.countRows("pools") == 1 &&
					f.countRows("pools WHERE waiting_tickets = 2 AND high_rating IS NULL") == 1
			})
		})
	}
}

func TestQueueReader_ReadsABacklogLongerThanOnePage(t *testing.T) {
	t.Parallel()
	const ticketCount = maxTicketsPerRead + 100
	f := newMatcherFixture(t, duelConfig, 1)
	f.runUntilEachLeasesOnePool()

	f.insertUnmatchableTickets(ticketCount)
	f.runUntilRowCount(fmt.Sprint("pools WHERE waiting_players = ", ticketCount), 1)

	poolsWithValidHistogram := fmt.Sprintf(`pools WHERE cardinality(rating_floors) <= %d
		AND (SELECT sum(n) FROM unnest(rating_players) AS n) = waiting_players`, maxRatingBuckets)
	require.Equal(t, 1, f.countRows(poolsWithValidHistogram))
}

func TestQueueReader_EvictsACancelledTicketWithoutANotification(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, duelConfig, 1)
	ticketIDs := f.enqueueSolos("duel", "", 1500)
	f.runUntilRowCount("pools WHERE waiting_tickets = 1", 1)

	_, err := f.store.CancelTickets(t.Context(), ticketIDs, "cancelled")
	require.NoError(t, err)
	f.runUntilRowCount("pools WHERE waiting_tickets = 0 AND rating_floors = '{}'", 1)
}

// After a crash or a failover, PostgreSQL reuses the transaction IDs that had not reached the write-ahead log.
func TestQueueReader_FindsTicketsAfterTransactionIDsAreReused(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, duelConfig, 1)
	f.runUntilEachLeasesOnePool()

	matcher := f.matchers[0]
	matcher.reader.cursor.NextXid += 1_000_000
	const terminateBackends = `SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
		WHERE application_name = $1`
	f.executeSQL(terminateBackends, matcher.db.Node)
	matcher.db.Pool().Reset()
	matcher.leasesRenewedAt = time.Time{}
	require.Error(t, matcher.runScheduledPass(t.Context()))

	f.enqueueSolos("duel", "", 1500, 1500)
	f.runUntilQueuedCount(0)
}

func TestMatcher_CancelsTicketsOfARemovedRegion(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, "regions: {a: {datacenters: [x]}, b: {datacenters: [y]}}\n"+duelConfig, 1)
	f.enqueueSolos("duel", "b", 1500)
	f.runUntilRowCount("pools", 2)

	f.applyConfig("regions: {a: {datacenters: [x]}}\n" + duelConfig)
	f.enqueueSolos("duel", "a", 1500) // This ticket's config_version makes the matcher load the new configuration.
	f.runUntilQueuedCount(1)
	require.Equal(t, 1, f.countRows("history.tickets WHERE reason = 'mode_changed' AND region = 'b'"))
	require.Equal(t, 1, f.countRows("pools"))
}

func TestMatcher_MatchesWhileFleetTablesAreLocked(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, duelConfig, 1)
	connection, err := pgx.Connect(t.Context(), f.databaseURL)
	require.NoError(t, err)
	defer connection.Close(context.WithoutCancel(t.Context()))
	_, err = connection.Exec(t.Context(), "BEGIN; LOCK hosts, servers IN ACCESS EXCLUSIVE MODE")
	require.NoError(t, err)

	f.enqueueSolos("duel", f.getFirstRegion(), 1000, 1000, 5000)
	f.runUntilQueuedCount(1)
	reader := f.matchers[0].reader
	require.True(t, reader.hasPendingWork(), "the open matches must be read again without a notification")

	_, err = connection.Exec(t.Context(), "ROLLBACK")
	require.NoError(t, err)
	f.runUntil("the open matches are read again", func() bool { return reader.openMatchesRetryAt.IsZero() })
}

// panickingPlanner panics in Plan while shouldPanic is set.
type panickingPlanner struct {
	planner
	shouldPanic *atomic.Bool
}

func (p panickingPlanner) Plan(input plan.Input) []*rules.MatchProposal {
	if p.shouldPanic.Load() {
		panic("injected failure")
	}
	return p.planner.Plan(input)
}

func getFailureCount(modeName string) float64 {
	return testutil.ToFloat64(modeFailuresTotal.WithLabelValues(modeName))
}

func TestMatcher_FailingModeDoesNotBlockOtherModes(t *testing.T) {
	t.Parallel()
	f := newMatcherFixture(t, `
modes:
  healthy: {teams: {count: 2, size: 1}, fairness: 0}
  panics: {teams: {count: 2, size: 1}, fairness: 0}
  rejected: {teams: {count: 2, size: 1}, fairness: 0}`, 1)
	var shouldPanic atomic.Bool
	shouldPanic.Store(true)
	f.matchers[0].cache.newPlanner = func(mode *rules.Mode) planner {
		if mode.Name == "panics" {
			return panickingPlanner{planner: plan.NewQueue(mode), shouldPanic: &shouldPanic}
		}
		return plan.NewQueue(mode)
	}
	f.executeSQL("ALTER TABLE tickets ADD CONSTRAINT rejected CHECK (game_mode <> 'rejected' OR state = 'QUEUED')")
	initialPanicCount := getFailureCount("panics")
	initialRejectionCount := getFailureCount("rejected")

	for _, modeName := range []string{"panics", "rejected", "healthy"} {
		f.enqueueSolos(modeName, "", 1500, 1500, 1500, 1500)
	}
	f.runUntilQueuedCount(8)
	require.Equal(t, 2, f.countRows("history.matches WHERE game_mode = 'healthy'"))
	require.Greater(t, getFailureCount("panics"), initialPanicCount)
	require.Greater(t, getFailureCount("rejected"), initialRejectionCount)
	require.Zero(t, getFailureCount("healthy"))

	shouldPanic.Store(false)
	f.executeSQL("ALTER TABLE tickets DROP CONSTRAINT rejected")
	f.runUntilQueuedCount(0)
}
