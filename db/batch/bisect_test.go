package batch_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
)

var errLockTimeout = &pgconn.PgError{Code: "55P03"}

// runBisection bisects the items 0 to 99. Each attempt takes 10 ms, and fails with what getError returns.
func runBisection(t *testing.T, getError func(part []int) error) (processed, failed []int, attemptCount int) {
	items := make([]int, 100)
	for i := range items {
		items[i] = i
	}
	attempt := func(_ context.Context, part []int) error {
		attemptCount++
		time.Sleep(10 * time.Millisecond)
		err := getError(part)
		if err == nil {
			processed = append(processed, part...)
		}
		return err
	}
	fail := func(part []int, _ error) {
		failed = append(failed, part...)
	}

	batch.Bisect(t.Context(), items, getError(items), attempt, fail)
	require.ElementsMatch(t, items, slices.Concat(processed, failed))
	return processed, failed, attemptCount
}

func TestBisect_FailsOnlyItemsThatCauseTheError(t *testing.T) {
	for _, cause := range []error{errLockTimeout, errors.New("invalid item")} {
		synctest.Test(t, func(t *testing.T) {
			_, failed, _ := runBisection(t, func(part []int) error {
				if slices.Contains(part, 7) || slices.Contains(part, 60) {
					return cause
				}
				return nil
			})
			require.ElementsMatch(t, []int{7, 60}, failed)
		})
	}
}

func TestBisect_BoundsItsSearchUnderATableLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		processed, _, attemptCount := runBisection(t, func([]int) error { return errLockTimeout })
		require.Empty(t, processed)
		require.Less(t, attemptCount, 60)
	})
}

func TestBisect_StopsAtAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, _, attemptCount := runBisection(t, func(part []int) error {
			if len(part) == 100 {
				return errLockTimeout
			}
			return db.ErrUnavailable
		})
		require.Equal(t, 1, attemptCount)
	})
}
