package e2e

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const shortReadyCheckConfig = `
modes:
  checked: {teams: {count: 2, size: 1}, ready_check: 5m, hold_until_result: true}
`

// newLockEnv starts a node that records only the stalls of a specific match, ticket or host. Node-wide stalls, which an
// overloaded machine causes, waive no penalty.
func newLockEnv(t *testing.T, configuration string) *testenv.Env {
	t.Helper()
	t.Parallel()
	env := testenv.NewWithoutNodes(t, configuration)
	env.DisableOutageDetection()
	env.Exec(`DROP TRIGGER skip_stall_inserts ON stalls;
		CREATE TRIGGER skip_stall_inserts BEFORE INSERT ON stalls FOR EACH ROW WHEN (NEW.subject_id = 0) EXECUTE FUNCTION skip_write()`)
	env.StartNode()
	env.CheckInvariantsOnCleanup()
	return env
}

// holdLock runs statement in a transaction, as a DBA would, and leaves that open until release is called.
func holdLock(env *testenv.Env, statement string, args ...any) (release func()) {
	env.T.Helper()
	conn, err := pgx.Connect(env.T.Context(), env.DatabaseURL)
	require.NoError(env.T, err)
	release = sync.OnceFunc(func() { _ = conn.Close(context.Background()) })
	env.T.Cleanup(release)
	_, err = conn.Exec(env.T.Context(), "BEGIN")
	require.NoError(env.T, err)
	_, err = conn.Exec(env.T.Context(), statement, args...)
	require.NoError(env.T, err)
	return release
}

// startRetryingCall retries request in a goroutine until it gets a definite response, and returns a channel for the
// result.
func startRetryingCall(env *testenv.Env, request func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- client.Persist(env.T.Context(), request) }()
	return result
}

// waitForStall returns once a node has recorded a stall of the subject.
func waitForStall(env *testenv.Env, subjectID api.ID) {
	env.T.Helper()
	env.WaitUntilQuery(
		"the stall is recorded",
		"SELECT count(*) > 0 FROM stalls WHERE subject_id = $1",
		int64(subjectID),
	)
}

// waitForSweep returns once a sweeper has made a whole pass with the watermarks past the present time.
func waitForSweep(env *testenv.Env) {
	env.T.Helper()
	startedAt := testenv.QueryValue[time.Time](env, "SELECT now()")
	env.WaitUntilQuery(
		"every watermark has advanced",
		"SELECT min(served_until) > $1::timestamptz + interval '1 second' FROM node_watermarks",
		startedAt,
	)
}

// expireReadyCheck moves the deadline of a ready check to now. It needs none of the locks that the tests hold on
// history or on the seats' tickets.
func expireReadyCheck(env *testenv.Env, matchID api.ID) {
	env.T.Helper()
	env.Exec(
		`WITH expired AS (UPDATE matches SET deadline = now(), due_at = now(), seats_stamp = seats_stamp / 2 WHERE id = $1 RETURNING id)
		UPDATE seats SET deadline = now() WHERE match_id = (SELECT id FROM expired) AND state = 'OFFERED'`,
		int64(matchID),
	)
}

func formatID(id api.ID) string {
	return strconv.FormatInt(int64(id), 10)
}
