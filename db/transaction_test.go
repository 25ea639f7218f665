package db_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/sqlc"
)

// openTwoConnections fills the pool in advance. Otherwise an open transaction could exceed its
// idle_in_transaction_session_timeout of 5 s while the test waits for a second login.
func openTwoConnections(t *testing.T, database *db.DB) {
	t.Helper()
	firstConn, err := database.Pool().Acquire(t.Context())
	require.NoError(t, err)
	defer firstConn.Release()
	require.NoError(t, database.Pool().Ping(t.Context()))
}

func TestWrite_RollsBackOnError(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)
	errRejected := errors.New("rejected")

	err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		require.NoError(t, insertPlayer(ctx, tx, "a"))
		return errRejected
	})
	require.ErrorIs(t, err, errRejected)
	require.Zero(t, countRows(t, database, "players"))
}

func TestWrite_IgnoresCancellationAndLimitsRetries(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	attemptCount := 0
	err := database.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		conflicts, err := tx.PlayersTryInsert(ctx, []string{"a"}, []int64{1})
		require.Empty(t, conflicts, "the first attempt must be rolled back")
		attemptCount++
		if attemptCount == 1 {
			return db.ErrRetry
		}
		return err
	})
	require.NoError(t, err)
	require.Equal(t, 2, attemptCount)
	require.Equal(t, 1, countRows(t, database, "players"))

	err = database.Write(ctx, func(context.Context, *db.Tx) error { return db.ErrRetry })
	require.ErrorIs(t, err, db.ErrRetry)
}

func TestWrite_RetriesAfterDeadlock(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)
	openTwoConnections(t, database)

	var attemptCount atomic.Int32
	var firstInserts sync.WaitGroup
	firstInserts.Add(2)
	var writers sync.WaitGroup
	for _, playerIDs := range [][]string{{"a", "b"}, {"b", "a"}} {
		waitForOtherWriter := sync.OnceFunc(func() {
			firstInserts.Done()
			firstInserts.Wait()
		})
		writers.Go(func() {
			err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
				attemptCount.Add(1)
				err := insertPlayer(ctx, tx, playerIDs[0])
				waitForOtherWriter()
				if err != nil {
					return err
				}
				return insertPlayer(ctx, tx, playerIDs[1])
			})
			assert.NoError(t, err)
		})
	}
	writers.Wait()

	require.GreaterOrEqual(t, attemptCount.Load(), int32(3))
	require.Equal(t, 2, countRows(t, database, "players"))
}

func TestWrite_CreatesMissingHistoryPartition(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)
	today := time.Now().UTC().Format("20060102")
	dbtest.Exec(t, database, "DROP TABLE history.tickets_"+today)
	dbtest.Exec(t, database, `
		INSERT INTO tickets (id, rating, config_version, size, game_mode, region, details)
		VALUES (1, 0, 1, 1, 'duel', 'default', '{}')`)

	err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		tx.Defer(func(queries *sqlc.Queries) error {
			return queries.TicketsClose(ctx, sqlc.TicketsCloseParams{IDs: []int64{1}, State: "EXPIRED"})
		})
		return nil
	})
	require.NoError(t, err)
	require.Zero(t, countRows(t, database, "tickets"))
	require.Equal(t, 1, countRows(t, database, "history.tickets"))
}

func TestWrite_ReportsLostConnectionAsUnavailable(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)

	err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		err := insertPlayer(ctx, tx, "a")
		dbtest.Exec(t, database, `
			SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
			WHERE datname = current_database() AND state = 'idle in transaction'`)
		return err
	})
	require.True(t, db.IsUnavailable(err), "unexpected error: %v", err)
	require.Zero(t, countRows(t, database, "players"))
}

func TestRead_SeesOneSnapshot(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)
	openTwoConnections(t, database)

	err := database.Read(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		_, err := tx.Now(ctx)
		require.NoError(t, err)
		dbtest.Exec(t, database, "INSERT INTO players VALUES ('a', 1)")

		players, err := tx.PlayersRead(ctx, []string{"a"})
		require.Empty(t, players)
		return err
	})
	require.NoError(t, err)
}
