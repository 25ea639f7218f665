package db

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/muster/muster/db/sqlc"
)

const (
	// standbyWaitRoutine is the PostgreSQL function that warns of a cancelled wait for the synchronous standby. The
	// warning has no SQLSTATE of its own, and its text depends on lc_messages.
	standbyWaitRoutine = "SyncRepWaitForLSN"

	// standbyWaitCancelledKey marks, in a connection's CustomData, that the warning was received.
	standbyWaitCancelledKey = "standby_wait_cancelled"
)

var errNotReplicated = fmt.Errorf("%w: the commit's wait for the synchronous standby was cancelled", ErrUnavailable)

// WaitForStandby returns nil once every commit that is visible now is on the synchronous standby, or if there is none.
//
// A commit whose wait for the standby was interrupted is visible on the primary, and is lost in a failover. Write
// accounts for that. Call WaitForStandby before acknowledging a write on the basis of Read, Autocommit or a cache.
func (d *DB) WaitForStandby(ctx context.Context) error {
	return d.writeWithRetries(ctx, func(context.Context, *Tx) error { return nil })
}

// recordCancelledStandbyWait is the notice handler of pooled connections.
func recordCancelledStandbyWait(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == standbyWaitRoutine && notice.SeverityUnlocalized == "WARNING" {
		conn.CustomData()[standbyWaitCancelledKey] = true
	}
}

// commitReplicated commits, and returns nil only if this commit and all earlier ones are on the synchronous standby,
// even if the transaction changed nothing.
func (p *pipeline) commitReplicated(ctx context.Context) error {
	connectionData := p.conn.PgConn().CustomData()
	delete(connectionData, standbyWaitCancelledKey)
	p.batch.Queue(sqlc.SessionRequireStandby)
	if err := p.commit(ctx); err != nil {
		return err
	}
	if _, isCancelled := connectionData[standbyWaitCancelledKey]; isCancelled {
		return errNotReplicated
	}
	return nil
}
