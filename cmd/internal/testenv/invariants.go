package testenv

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/sqlc"
)

//go:embed invariants.sql
var invariantsSQL string

const countLiveRowsSQL = `
SELECT (SELECT count(*) FROM tickets) + (SELECT count(*) FROM players) + (SELECT count(*) FROM matches)
     + (SELECT count(*) FROM seats) + (SELECT count(match_id) FROM servers)`

// ListInvariantViolations returns a description of each invariant violation in the live tables and in history.
// It reads one snapshot, so it may run at any time, and it shares no logic with the code that it checks.
func ListInvariantViolations(ctx context.Context, database sqlc.DBTX) ([]string, error) {
	rows, _ := database.Query(ctx, invariantsSQL) // CollectRows returns the error
	violations, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, fmt.Errorf("check invariants: %w", err)
	}
	return violations, nil
}

// CountLiveRows returns the total number of live tickets, players, matches, seats and bound servers.
// It is zero once every ticket and match has ended.
func CountLiveRows(ctx context.Context, pool *pgxpool.Pool) (int, error) {
	var rowCount int
	err := pool.QueryRow(ctx, countLiveRowsSQL).Scan(&rowCount)
	return rowCount, err
}

// CheckInvariants fails the test if an invariant is violated.
func (e *Env) CheckInvariants() {
	e.T.Helper()
	ctx := context.WithoutCancel(e.T.Context()) // the test's context is already cancelled in a cleanup
	violations, err := ListInvariantViolations(ctx, e.DB.Pool())
	require.NoError(e.T, err)
	require.Empty(e.T, violations)
}

// WaitUntilEmpty waits until CountLiveRows returns zero, and then checks the invariants.
func (e *Env) WaitUntilEmpty() {
	e.T.Helper()
	e.WaitUntil("the live tables are empty", func() bool {
		rowCount, err := CountLiveRows(e.T.Context(), e.DB.Pool())
		return err == nil && rowCount == 0
	})
	e.CheckInvariants()
}

// CheckInvariantsOnCleanup checks the invariants when the test ends, before the nodes started so far are stopped.
func (e *Env) CheckInvariantsOnCleanup() {
	e.T.Cleanup(e.CheckInvariants)
}
