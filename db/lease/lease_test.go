package lease_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/lease"
)

func TestMain(m *testing.M) {
	dbtest.Main(m)
}

// rebalanceUntil rebalances managers in turn until each holds expectedCount of names and every name is held. It
// tolerates errors, because a manager whose goroutine stalls loses its session and joins again.
func rebalanceUntil(t *testing.T, names []string, expectedCount int, managers ...*lease.Manager) {
	t.Helper()
	require.Eventually(t, func() bool {
		var allHeldNames []string
		isBalanced := true
		for _, manager := range managers {
			isHeld, err := manager.Rebalance(t.Context(), names)
			var heldNames []string
			for i, name := range names {
				if isHeld[i] {
					heldNames = append(heldNames, name)
				}
			}
			isBalanced = isBalanced && err == nil && len(heldNames) == expectedCount
			allHeldNames = append(allHeldNames, heldNames...)
		}
		slices.Sort(allHeldNames)
		return isBalanced && slices.Equal(names, allHeldNames)
	}, time.Minute, 10*time.Millisecond)
}

func TestManager_HandsOverLeasesWhenMembersJoinAndLeave(t *testing.T) {
	t.Parallel()
	database := dbtest.Open(t, dbtest.CreateEmptyDatabase(t))
	names := []string{"a", "b", "c", "d"}
	first := lease.NewManager(database, "matchers")
	defer first.Close(t.Context())
	second := lease.NewManager(database, "matchers")
	defer second.Close(t.Context())

	rebalanceUntil(t, names, 4, first)
	rebalanceUntil(t, names, 2, first, second)
	first.Close(t.Context())
	rebalanceUntil(t, names, 4, second)
}

func TestManager_HoldsNothingAfterAnErrorAndRejoins(t *testing.T) {
	t.Parallel()
	database := dbtest.Open(t, dbtest.CreateEmptyDatabase(t))
	names := []string{"a", "b"}
	manager := lease.NewManager(database, "matchers")
	defer manager.Close(t.Context())
	rebalanceUntil(t, names, 2, manager)

	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	isHeld, err := manager.Rebalance(cancelledCtx, names)
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, []bool{false, false}, isHeld)

	rebalanceUntil(t, names, 2, manager)
}
