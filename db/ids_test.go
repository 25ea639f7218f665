package db_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
)

func TestNewIDs_AreIncreasingAndUniqueAcrossNodes(t *testing.T) {
	t.Parallel()
	const (
		callerCount    = 6
		callsPerCaller = 5
		idsPerCall     = 3000 // most calls span two blocks
	)
	databaseURL := dbtest.CreateDatabase(t)
	nodes := []*db.DB{dbtest.Open(t, databaseURL), dbtest.Open(t, databaseURL)}

	idsByCaller := make([][]int64, callerCount)
	var callers sync.WaitGroup
	for i := range idsByCaller {
		node := nodes[i%len(nodes)]
		callers.Go(func() {
			for range callsPerCaller {
				ids, err := node.NewIDs(t.Context(), idsPerCall)
				assert.NoError(t, err)
				idsByCaller[i] = append(idsByCaller[i], ids...)
			}
			assert.True(t, slices.IsSorted(idsByCaller[i]))
		})
	}
	callers.Wait()

	allIDs := slices.Concat(idsByCaller...)
	slices.Sort(allIDs)
	uniqueIDs := slices.Compact(allIDs)
	require.Len(t, uniqueIDs, callerCount*callsPerCaller*idsPerCall)
	require.Positive(t, uniqueIDs[0])
	require.WithinRange(t, db.MinCreationTime(uniqueIDs), time.Now().Add(-2*time.Hour), time.Now().Add(-time.Minute))
}
