package matcher

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/apiview"
)

const (
	duelConfig = "modes: {duel: {teams: {count: 2, size: 1}, skill_band: 10, fairness: 0}}"

	waitTimeout  = 45 * time.Second
	pollInterval = 40 * time.Millisecond
	// minExpiredLeaseAge is slightly below the lease timeout. After that long without a renewal, a lease may have
	// expired.
	minExpiredLeaseAge = 4 * time.Second
)

func TestMain(m *testing.M) {
	dbtest.Main(m)
}

// matcherFixture is a database with matchers whose passes the test runs itself. No notification is ever delivered.
type matcherFixture struct {
	testing.TB
	nodeServices
	databaseURL string
	matchers    []*Matcher
	playerCount int
}

// nodeServices are the dependencies of one node.
type nodeServices struct {
	db       *db.DB
	notifier *notify.Notifier
	configs  *configcache.Cache
	store    *store.Store
}

func newMatcherFixture(t testing.TB, configSource string, nodeCount int) *matcherFixture {
	f := &matcherFixture{TB: t, databaseURL: dbtest.CreateDatabase(t)}
	f.nodeServices = f.openServices()
	f.applyConfig(configSource)
	for range nodeCount {
		f.addMatcher()
	}
	return f
}

func (f *matcherFixture) openServices() nodeServices {
	database := dbtest.Open(f, f.databaseURL)
	notifier := notify.NewNotifier(database, slog.New(slog.DiscardHandler))
	configStore := configstore.New(database, notifier)
	require.NoError(f, configStore.Refresh(f.Context()))
	return nodeServices{
		db:       database,
		notifier: notifier,
		configs:  configcache.New(configStore),
		store:    store.New(database, notifier, configStore, apiview.EncodeEvent),
	}
}

func (f *matcherFixture) applyConfig(source string) {
	_, err := f.configs.Apply(f.Context(), "muster.yaml", []byte(source))
	require.NoError(f, err)
}

func (f *matcherFixture) addMatcher() {
	services := f.openServices()
	matcher := New(services.db, services.notifier, services.configs, services.store, slog.New(slog.DiscardHandler))
	f.Cleanup(func() { matcher.Close(context.WithoutCancel(f.Context())) })
	f.matchers = append(f.matchers, matcher)
}

func (f *matcherFixture) getFirstRegion() string {
	return f.configs.Current().ListRegionNames()[0]
}

// enqueueSolos queues a ticket of one new player for each rating, and returns the ticket IDs.
func (f *matcherFixture) enqueueSolos(modeName, region string, ratings ...float64) []int64 {
	mode := f.configs.Current().Modes[modeName]
	var requests []store.EnqueueRequest
	for _, rating := range ratings {
		f.playerCount++
		player := model.Player{ID: fmt.Sprint("p", f.playerCount), Skill: rating}
		ticket := &rules.Ticket{Region: region, Details: model.Details{Players: []model.Player{player}}}
		require.NoError(f, admission.PrepareTicket(mode, ticket))
		requests = append(requests, store.EnqueueRequest{
			Ticket:        new(ticket.ToModel(mode.Name, 0)),
			Mode:          mode.Mode,
			ConfigVersion: mode.CompiledConfig.Version,
		})
	}

	results, err := f.store.EnqueueTickets(f.Context(), requests)
	require.NoError(f, err)
	var ticketIDs []int64
	for _, result := range results {
		require.NoError(f, result.Err)
		ticketIDs = append(ticketIDs, result.Value.TicketID)
	}
	return ticketIDs
}

// insertUnmatchableTickets queues solo tickets in the duel mode whose ratings differ by more than its skill band.
func (f *matcherFixture) insertUnmatchableTickets(ticketCount int) {
	const insertTickets = `
		INSERT INTO tickets (id, rating, config_version, size, game_mode, region, details)
		SELECT i, 1e4 + 25 * i, 1, 1, 'duel', $2,
		       json_build_object('players', json_build_array(
		           json_build_object('id', 'far' || i, 'skill', 1e4 + 25 * i)))
		FROM generate_series(1, $1::integer) AS i`
	f.executeSQL(insertTickets, ticketCount, f.getFirstRegion())
}

// insertBoundaries partitions the duel queue.
func (f *matcherFixture) insertBoundaries(ratings []float64, tiebreaks []int32) {
	f.executeSQL("INSERT INTO pool_cuts SELECT 'duel', $1, $2, $3", f.getFirstRegion(), ratings, tiebreaks)
}

// pinBoundaries partitions the duel queue, and keeps the matchers from merging its pools for lack of traffic.
func (f *matcherFixture) pinBoundaries(ratings []float64, tiebreaks []int32) {
	f.insertBoundaries(ratings, tiebreaks)
	f.executeSQL(`CREATE FUNCTION ignore() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER ignore BEFORE UPDATE ON pool_cuts FOR EACH ROW EXECUTE FUNCTION ignore()`)
}

func (f *matcherFixture) executeSQL(sql string, args ...any) {
	_, err := f.db.Pool().Exec(f.Context(), sql, args...)
	require.NoError(f, err)
}

// countRows returns the result of "SELECT count(*) FROM " followed by fromClause.
func (f *matcherFixture) countRows(fromClause string) int {
	var rowCount int
	row := f.db.Pool().QueryRow(f.Context(), "SELECT count(*) FROM "+fromClause)
	require.NoError(f, row.Scan(&rowCount))
	return rowCount
}

// runUntil runs a pass of every matcher, and repeats that until condition is true.
func (f *matcherFixture) runUntil(description string, condition func() bool) {
	f.Helper()
	deadline := time.Now().Add(waitTimeout)
	for {
		for _, matcher := range f.matchers {
			err := matcher.RunOnce(f.Context())
			// On a busy machine, a lease can expire during a large read. The next pass acquires it again.
			hasLeaseExpired := db.IsUnavailable(err) && time.Since(matcher.leasesRenewedAt) >= minExpiredLeaseAge
			if !hasLeaseExpired {
				require.NoError(f, err)
			}
		}
		if condition() {
			return
		}
		require.True(f, time.Now().Before(deadline), "timed out waiting until %s", description)
		time.Sleep(pollInterval)
	}
}

func (f *matcherFixture) runUntilRowCount(fromClause string, expectedCount int) {
	f.Helper()
	description := fmt.Sprintf("%s has %d rows", fromClause, expectedCount)
	f.runUntil(description, func() bool { return f.countRows(fromClause) == expectedCount })
}

func (f *matcherFixture) runUntilQueuedCount(expectedCount int) {
	f.Helper()
	f.runUntilRowCount("tickets WHERE state = 'QUEUED'", expectedCount)
}

// runUntilEachLeasesOnePool returns once every matcher leases exactly one pool, and has finished its backlog scan.
func (f *matcherFixture) runUntilEachLeasesOnePool() {
	f.Helper()
	f.runUntil("each matcher leases one pool", func() bool {
		for _, matcher := range f.matchers {
			leasedCount := 0
			for _, queue := range matcher.cache.regionQueues {
				leasedCount += queue.countLeasedPools()
			}
			isScanning := len(matcher.reader.backlog.modes) > 0
			if leasedCount != 1 || isScanning || matcher.leases.MemberCount() != len(f.matchers) {
				return false
			}
		}
		return true
	})
}
