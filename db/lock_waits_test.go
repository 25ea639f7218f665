package db_test

import (
	"context"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
)

func TestLockWaits_BlockedCallersLeaveConnectionsForOthers(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	databaseURL := dbtest.CreateDatabase(t)
	database := dbtest.Open(t, databaseURL)
	lockConn, err := pgx.Connect(ctx, databaseURL)
	require.NoError(t, err)
	defer lockConn.Close(ctx)
	_, err = lockConn.Exec(ctx, "BEGIN; LOCK ratings, pauses IN ACCESS EXCLUSIVE MODE")
	require.NoError(t, err)
	readRatings := func(ctx context.Context, tx *db.Tx) error {
		_, err := tx.RatingsRead(ctx, []string{"a"})
		return err
	}

	// Parsing a statement locks its table too: the first time, and again after each failure.
	for range 3 {
		err := database.Read(db.WithoutLockRetries(ctx), readRatings)
		require.True(t, db.IsLockTimeout(err), "%v", err)
	}

	var callers sync.WaitGroup
	for range 2 * database.Pool().Config().MaxConns {
		callers.Go(func() {
			err := database.Read(ctx, readRatings)
			for db.IsUnavailable(err) {
				err = database.Read(ctx, readRatings)
			}
			assert.NoError(t, err)
		})
		callers.Go(func() {
			_, err := database.Autocommit().PausesRead(ctx)
			assert.NoError(t, err)
		})
	}
	for range 20 {
		assert.NoError(t, database.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
			_, err := tx.PlayersRead(ctx, []string{"a"})
			return err
		}))
	}
	_, err = lockConn.Exec(ctx, "ROLLBACK")
	require.NoError(t, err)
	callers.Wait()
}
