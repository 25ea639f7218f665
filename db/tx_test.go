package db_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
)

// deferPlayerUpsert defers a statement that upserts playerID into players. If ticketIDs is nil, the statement violates
// the NOT NULL constraint of ticket_id.
func deferPlayerUpsert(ctx context.Context, tx *db.Tx, playerID string, ticketIDs []int64) {
	tx.Defer(func(queries *sqlc.Queries) error {
		return queries.PlayersReassign(ctx, []string{playerID}, ticketIDs)
	})
}

func TestTx_ExecReturnsItsOwnResult(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)

	err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		const insertSQL = "INSERT INTO players VALUES ('a', 1), ('b', 1)"
		commandTag, err := tx.ExecSQL(ctx, insertSQL)
		require.NoError(t, err)
		assert.EqualValues(t, 2, commandTag.RowsAffected())

		err = tx.PlayersReassign(ctx, []string{"c"}, nil)
		assert.ErrorContains(t, err, "ticket_id")
		return err
	})
	require.Error(t, err)
	require.Zero(t, countRows(t, database, "players"))
}

func TestTx_DeferredStatementsRunBeforeTheNextQueryAndTheCommit(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)

	err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		deferPlayerUpsert(ctx, tx, "a", []int64{1})
		players, err := tx.PlayersRead(ctx, []string{"a"})
		assert.Len(t, players, 1)
		deferPlayerUpsert(ctx, tx, "b", []int64{2})
		return err
	})
	require.NoError(t, err)
	require.Equal(t, 2, countRows(t, database, "players"))
}

func TestTx_DeferredErrorFailsTheCommit(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)

	err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		deferPlayerUpsert(ctx, tx, "a", []int64{1})
		deferPlayerUpsert(ctx, tx, "b", nil)
		return nil
	})
	require.ErrorContains(t, err, "ticket_id")
	require.False(t, db.IsUnavailable(err))
	require.Zero(t, countRows(t, database, "players"))
}

func TestTx_DeferredErrorFailsTheNextQuery(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)

	err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		deferPlayerUpsert(ctx, tx, "a", nil)
		_, err := tx.PlayersRead(ctx, []string{"a"})
		assert.ErrorContains(t, err, "ticket_id")
		return err
	})
	require.Error(t, err)
}

func TestTx_DeferredQueryPreventsTheCommit(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)

	err := database.Write(t.Context(), func(ctx context.Context, tx *db.Tx) error {
		tx.Defer(func(queries *sqlc.Queries) error {
			_, err := queries.PlayersRead(ctx, []string{"a"})
			return err
		})
		deferPlayerUpsert(ctx, tx, "a", []int64{1})
		return nil
	})
	require.ErrorContains(t, err, "cannot be deferred")
	require.Zero(t, countRows(t, database, "players"))
}
