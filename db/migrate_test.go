package db_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/migrations"
)

func TestMigrate_ConcurrentNodesApplyEachMigrationOnce(t *testing.T) {
	t.Parallel()
	databaseURL := dbtest.CreateEmptyDatabase(t)

	var totalAppliedCount atomic.Int64
	var nodes errgroup.Group
	for range 3 {
		database := dbtest.Open(t, databaseURL)
		nodes.Go(func() error {
			appliedCount, err := database.Migrate(t.Context())
			totalAppliedCount.Add(int64(appliedCount))
			return err
		})
	}
	require.NoError(t, nodes.Wait())

	files, err := migrations.Files.ReadDir(".")
	require.NoError(t, err)
	require.EqualValues(t, len(files), totalAppliedCount.Load())
	require.NoError(t, dbtest.Open(t, databaseURL).CheckSchema(t.Context()))
}

func TestCheckSchema_RejectsMissingSchema(t *testing.T) {
	t.Parallel()
	database := dbtest.Open(t, dbtest.CreateEmptyDatabase(t))
	require.ErrorContains(t, database.CheckSchema(t.Context()), "run `muster migrate`")
}

func TestCheckSchema_RejectsNewerSchema(t *testing.T) {
	t.Parallel()
	database := openTestDB(t)
	dbtest.Exec(t, database, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
	require.ErrorContains(t, database.CheckSchema(t.Context()), "run a newer muster")
}
