package testenv

import (
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

// Tests may drop or replace either trigger to enable that part of outage detection again.
const disableOutageDetectionSQL = `
UPDATE uptime SET up_since = 'epoch', seen_at = 'infinity';
CREATE FUNCTION skip_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER skip_uptime_updates BEFORE UPDATE ON uptime FOR EACH ROW EXECUTE FUNCTION skip_write();
CREATE TRIGGER skip_stall_inserts BEFORE INSERT ON stalls FOR EACH ROW EXECUTE FUNCTION skip_write();
DELETE FROM stalls`

// Changing seats_stamp invalidates the seats that nodes have cached for the match.
const backdateMatchSQL = `
UPDATE matches
SET state_since = state_since - $2::interval, deadline = deadline - $2, due_at = now(), seats_stamp = seats_stamp / 2
WHERE id = $1`

const backdateSeatsSQL = `
UPDATE seats SET state_since = state_since - $2::interval, deadline = deadline - $2 WHERE match_id = $1`

// DisableOutageDetection discards all writes to the tables uptime and stalls. Otherwise a stall of an overloaded
// machine counts as an outage, which waives a penalty that the test expects.
func (e *Env) DisableOutageDetection() {
	e.T.Helper()
	e.Exec(disableOutageDetectionSQL)
}

// ExpireMatchDeadlines simulates that elapsed has passed for one match. It moves the deadlines of the match and of its
// seats back by elapsed in one transaction, and makes the match due for the sweeper.
func (e *Env) ExpireMatchDeadlines(matchID api.ID, elapsed time.Duration) {
	e.T.Helper()
	var batch pgx.Batch
	batch.Queue(backdateMatchSQL, int64(matchID), elapsed)
	batch.Queue(backdateSeatsSQL, int64(matchID), elapsed)

	results := e.DB.Pool().SendBatch(e.T.Context(), &batch)
	require.NoError(e.T, results.Close())
}
