//go:build extra && linux

package faults

import (
	"context"
	"flag"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/cmd/internal/testenv"
)

var lockedTables = flag.String("tables", "", "lock only these tables, one at a time: public.seats,history.matches")

const (
	// locksReadyCheck and the connect_timeout of locksConfig are shorter than every lock.
	locksReadyCheck = 4 * time.Second
	// shortRunLockRounds bounds the duration of the default run, which locks several tables in each round.
	shortRunLockRounds = 8
)

// locksConfig has skill bands so wide that every ticket must match.
const locksConfig = `
fleets: {arena: {max_servers: 10000}}
modes:
  duel: &duel {teams: {count: 2, size: 1}, skill_band: 1000, fairness: 0, fleet: arena, connect_timeout: 4s}
  squad: {<<: *duel, teams: {count: 2, size: 2}, max_team_gap: 1000}
`

// seedRatingsSQL stores the default rating $1 for the first $2 players of the load, so that rowLocks has rows to lock.
const seedRatingsSQL = `
INSERT INTO ratings (player_id, game_mode, skill, deviation)
SELECT game_mode || '-' || n, game_mode, $1, 0
FROM unnest('{duel,squad}'::text[]) AS game_mode, generate_series(0, $2) AS n`

// This test does not run in parallel with others. Its simulated players share this process, and must answer within
// locksReadyCheck, which they cannot do on a saturated machine.
func TestDBALocks_BreakNoInvariantAndCauseNoStrike(t *testing.T) {
	// The subtests mostly wait for locks, so they run concurrently.
	var subtests sync.WaitGroup
	for _, kind := range lockKinds {
		subtests.Go(func() {
			t.Run(string(kind), func(t *testing.T) { lockEveryTable(t, kind) })
		})
	}
	subtests.Wait()
}

func lockEveryTable(t *testing.T, kind lockKind) {
	s := startScenario(t, []byte(locksConfig), locksReadyCheck)
	s.Exec(seedRatingsSQL, s.config.Players.DefaultSkill, selectByRunLength(2500, 30_000))
	rounds := s.planLockRounds(kind)
	// With -long the locks also outlast the timeout of a node's transactions.
	lockDuration := selectByRunLength(5*time.Second, 12*time.Second)

	// Players answer by REST in one subtest, and by socket in the others.
	transport := load.TransportBackend
	if kind == lockKinds[*seed%uint64(len(lockKinds))] {
		transport = load.TransportSingle
	}
	var haveFaultsEnded atomic.Bool
	options := load.Options{
		URLs:         s.listNodeURLs(),
		Key:          s.adminKey,
		Config:       s.config,
		Arrivals:     generateArrivals([]string{"duel", "squad"}, &haveFaultsEnded),
		Transport:    transport,
		Retry:        true,
		Drain:        testenv.WaitTimeout,
		Servers:      200,
		GameLength:   gameLength,
		Results:      true,
		ReactionTime: reactionTime,
		Seed:         *seed,
	}

	ctx, cancel := context.WithCancel(t.Context())
	var loadRun sync.WaitGroup
	defer loadRun.Wait()
	defer cancel()
	var report *load.Report
	var loadErr error
	loadRun.Go(func() { report, loadErr = load.Run(ctx, options) })

	for locks := range rounds {
		s.waitForNewMatch()
		s.holdLocks(lockDuration, locks...)
		s.CheckInvariants()
	}
	s.waitForNewMatch()
	haveFaultsEnded.Store(true)
	loadRun.Wait()
	require.NoError(t, loadErr)

	assert.Empty(t, report.Unmatched, "no player misbehaved, so every ticket must play (transport %s)", transport)
	s.checkOutcome(report)
}

// planLockRounds returns the groups of locks to hold in turn. Each table is in one group.
func (s *scenario) planLockRounds(kind lockKind) iter.Seq[[]tableLock] {
	tables := s.listTables()
	tablesPerRound := selectByRunLength((len(tables)+shortRunLockRounds-1)/shortRunLockRounds, 1)
	if *lockedTables != "" {
		tables = strings.Split(*lockedTables, ",")
		tablesPerRound = 1
	}

	var locks []tableLock
	for _, table := range tables {
		locks = append(locks, tableLock{table: table, kind: kind})
	}
	return slices.Chunk(locks, tablesPerRound)
}
