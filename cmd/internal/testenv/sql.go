package testenv

import "github.com/stretchr/testify/require"

// Exec runs sql on the test's database, for example to backdate a row instead of waiting for its deadline.
func (e *Env) Exec(sql string, args ...any) {
	e.T.Helper()
	_, err := e.DB.Pool().Exec(e.T.Context(), sql, args...)
	require.NoError(e.T, err)
}

// QueryValue runs sql, which must return one row of one column, and returns that value.
func QueryValue[T any](env *Env, sql string, args ...any) T {
	env.T.Helper()
	var value T
	err := env.DB.Pool().QueryRow(env.T.Context(), sql, args...).Scan(&value)
	require.NoError(env.T, err)
	return value
}

// CountRows returns the result of "SELECT count(*) FROM " + fromClause, which may include a WHERE clause.
func (e *Env) CountRows(fromClause string, args ...any) int {
	e.T.Helper()
	return QueryValue[int](e, "SELECT count(*) FROM "+fromClause, args...)
}
