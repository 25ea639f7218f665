package db_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
)

func TestWrite_RequiresSynchronousStandby(t *testing.T) {
	t.Parallel()
	pair := dbtest.StartReplicatedPair(t)
	database := dbtest.Open(t, pair.Primary.URL()+"&connect_timeout=30&client_min_messages=error")
	_, err := database.Migrate(t.Context())
	require.NoError(t, err)
	errConflict := errors.New("conflict")
	writePlayer := func(ctx context.Context, tx *db.Tx) error {
		return insertPlayer(ctx, tx, "a")
	}
	readPlayer := func(ctx context.Context, tx *db.Tx) error {
		_, err := tx.PlayersRead(ctx, []string{"a"})
		return err
	}
	returnConflict := func(ctx context.Context, tx *db.Tx) error {
		if err := readPlayer(ctx, tx); err != nil {
			return err
		}
		return errConflict
	}

	pair.DisconnectStandby(t)
	stopCancelling := pair.CancelStandbyWaits(t)
	assert.ErrorIs(t, database.Write(t.Context(), writePlayer), db.ErrUnavailable, "a commit whose wait was cancelled")
	assert.Equal(t, 1, countRows(t, database, "players"), "the commit is visible on the primary")
	assert.ErrorIs(t, database.Write(t.Context(), readPlayer), db.ErrUnavailable, "a retry that writes nothing")
	assert.ErrorIs(t, database.Write(t.Context(), returnConflict), db.ErrUnavailable, "a retry that rolls back")
	assert.ErrorIs(t, database.WaitForStandby(t.Context()), db.ErrUnavailable)
	assert.NoError(t, database.Read(t.Context(), readPlayer), "a read does not wait")
	stopCancelling()

	pair.ReconnectStandby(t)
	require.NoError(t, database.Write(t.Context(), readPlayer))
	require.ErrorIs(t, database.Write(t.Context(), returnConflict), errConflict)
	pair.PromoteStandby(t)
	promoted := dbtest.Open(t, pair.Standby.URL()+"&connect_timeout=30")
	require.Equal(t, 1, countRows(t, promoted, "players"))
}
