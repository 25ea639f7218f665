//go:build extra && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cmd/internal/testenv"
)

// lockKind is a lock that a DBA's open transaction holds on a table.
type lockKind string

const (
	shareLock           lockKind = "SHARE"            // taken by CREATE INDEX
	accessExclusiveLock lockKind = "ACCESS EXCLUSIVE" // taken by ALTER TABLE and VACUUM FULL
	rowLocks            lockKind = "ROWS"             // taken by an UPDATE of every row
)

var lockKinds = []lockKind{shareLock, accessExclusiveLock, rowLocks}

// relockInterval is how often rowLocks extends to the rows that are new, or that a node had locked.
const relockInterval = 200 * time.Millisecond

// tableLock is a lock on one table, whose name is quoted and qualified.
type tableLock struct {
	table string
	kind  lockKind
}

// listTables returns every table of the database in random order. Partitions are omitted: their parent
// covers them.
func (c *cluster) listTables() []string {
	tables := testenv.QueryValue[[]string](c.Env, `SELECT ARRAY(
		SELECT format('%I.%I', n.nspname, t.relname) FROM pg_class AS t JOIN pg_namespace AS n ON n.oid = t.relnamespace
		WHERE t.relkind IN ('r', 'p') AND NOT t.relispartition
		  AND n.nspname !~ '^(pg_|information_schema$)' ORDER BY 1)`)
	require.Subset(c.t, tables, []string{"public.tickets", "history.matches"})
	c.rng.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	return tables
}

// holdLocks takes each lock in a session of its own, and returns once all were granted and duration has passed.
// A lock that is not granted at once blocks the nodes too, since their requests queue behind it.
func (c *cluster) holdLocks(duration time.Duration, locks ...tableLock) {
	c.t.Logf("%s: locking %v for %v", time.Now().Format(time.TimeOnly), locks, duration)
	ctx, cancel := context.WithTimeout(c.t.Context(), duration+testenv.WaitTimeout)
	defer cancel()

	releaseAt := time.Now().Add(duration)
	var sessions errgroup.Group
	for _, lock := range locks {
		sessions.Go(func() error { return lock.holdUntil(ctx, c.DatabaseURL, releaseAt) })
	}
	require.NoError(c.t, sessions.Wait())
}

// holdUntil takes the lock again if its transaction is chosen as a deadlock victim.
func (l tableLock) holdUntil(ctx context.Context, databaseURL string, releaseAt time.Time) error {
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return fmt.Errorf("connect to lock %s: %w", l.table, err)
	}
	defer conn.Close(ctx)

	for {
		err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return l.relockUntil(ctx, tx, releaseAt) })
		if !isDeadlock(err) {
			return err
		}
	}
}

// relockUntil runs the locking statement every relockInterval, at least once.
func (l tableLock) relockUntil(ctx context.Context, tx pgx.Tx, releaseAt time.Time) error {
	statement := fmt.Sprintf("LOCK TABLE %s IN %s MODE", l.table, l.kind)
	if l.kind == rowLocks {
		statement = fmt.Sprintf("SELECT count(*) FROM (SELECT FROM %s FOR UPDATE SKIP LOCKED) AS locked", l.table)
	}

	for {
		if _, err := tx.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
		if time.Now().After(releaseAt) {
			return nil
		}
		time.Sleep(min(relockInterval, time.Until(releaseAt)))
	}
}

func isDeadlock(err error) bool {
	const deadlockDetected = "40P01"
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == deadlockDetected
}
