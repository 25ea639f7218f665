package testenv

import (
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// WaitTimeout bounds every wait. It is long because it elapses only in a failing test or on an overloaded machine.
	WaitTimeout = 45 * time.Second

	// pollInterval is the delay between two evaluations of a condition, most of which query the database.
	pollInterval = 20 * time.Millisecond
)

// WaitUntil polls condition until it returns true. After WaitTimeout it fails the test with description.
func (e *Env) WaitUntil(description string, condition func() bool) {
	e.T.Helper()
	deadline := time.Now().Add(WaitTimeout)
	for !condition() {
		require.True(e.T, time.Now().Before(deadline), "timed out after %s waiting until %s", WaitTimeout, description)
		time.Sleep(pollInterval)
	}
}

// WaitUntilQuery polls sql, which must return one boolean, until it returns true.
func (e *Env) WaitUntilQuery(description, sql string, args ...any) {
	e.T.Helper()
	e.WaitUntil(description, func() bool { return QueryValue[bool](e, sql, args...) })
}

// WaitUntilRowCount polls CountRows(fromClause, args...) until it returns expectedCount.
func (e *Env) WaitUntilRowCount(description string, expectedCount int, fromClause string, args ...any) {
	e.T.Helper()
	e.WaitUntil(description, func() bool { return e.CountRows(fromClause, args...) == expectedCount })
}
