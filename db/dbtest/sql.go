package dbtest

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
)

const (
	conditionTimeout  = time.Minute
	conditionInterval = 10 * time.Millisecond
)

// Exec runs sql on a pooled connection of database, and fails the test on an error.
func Exec(t testing.TB, database *db.DB, sql string) {
	t.Helper()
	_, err := database.Pool().Exec(t.Context(), sql)
	require.NoError(t, err)
}

// ExecSQL runs statements in order, on a new connection to databaseURL.
func ExecSQL(t testing.TB, databaseURL string, statements ...string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	for _, statement := range statements {
		_, err := conn.Exec(t.Context(), statement)
		require.NoError(t, err, statement)
	}
}

// WaitUntilSQL polls query, which returns one boolean, until it is true.
func WaitUntilSQL(t testing.TB, databaseURL, query string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	deadline := time.Now().Add(conditionTimeout)
	for {
		var isTrue bool
		require.NoError(t, conn.QueryRow(t.Context(), query).Scan(&isTrue))
		if isTrue {
			return
		}
		require.True(t, time.Now().Before(deadline), "still false after %s: %s", conditionTimeout, query)
		time.Sleep(conditionInterval)
	}
}
