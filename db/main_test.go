package db_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
)

func TestMain(m *testing.M) {
	dbtest.Main(m)
}

// openTestDB returns a handle to a new, migrated database.
func openTestDB(t *testing.T) *db.DB {
	t.Helper()
	return dbtest.Open(t, dbtest.CreateDatabase(t))
}

func countRows(t *testing.T, database *db.DB, table string) int {
	t.Helper()
	var rowCount int
	err := database.Pool().QueryRow(t.Context(), "SELECT count(*) FROM "+table).Scan(&rowCount)
	require.NoError(t, err)
	return rowCount
}

// insertPlayer inserts a row into players, unless playerID already has one.
func insertPlayer(ctx context.Context, tx *db.Tx, playerID string) error {
	_, err := tx.PlayersTryInsert(ctx, []string{playerID}, []int64{1})
	return err
}
