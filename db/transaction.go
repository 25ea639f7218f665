package db

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/db/sqlc"
)

// TxTimeout limits one attempt at a transaction, including the wait for a connection. It also limits the time for
// which a transaction is retried after lock timeouts.
const TxTimeout = 10 * time.Second

const (
	// maxWriteAttempts limits the attempts of a write that fails with a deadlock, ErrRetry or a missing partition.
	maxWriteAttempts = 4
	// txStatusIdle is the status that PostgreSQL reports for a session that is not in a transaction.
	txStatusIdle = 'I'
)

// transactionKind holds what differs between read and write transactions.
type transactionKind struct {
	beginSQL string
	commit   func(*pipeline, context.Context) error
}

var (
	readTransaction = transactionKind{
		beginSQL: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
		commit:   (*pipeline).commit,
	}
	writeTransaction = transactionKind{
		beginSQL: "BEGIN ISOLATION LEVEL READ COMMITTED",
		commit:   (*pipeline).commitReplicated,
	}
)

// Write runs fn in a READ COMMITTED transaction, and commits it if fn returns nil.
//
// It runs fn again after a lock timeout, a deadlock, ErrRetry or a missing history partition, so fn must reset any
// state that it keeps outside the transaction. Cancelling ctx does not interrupt it, because the outcome of the write
// would then be unknown.
//
// Unless the error satisfies IsUnavailable, everything that fn read or wrote is on the synchronous standby when Write
// returns.
func (d *DB) Write(ctx context.Context, fn func(context.Context, *Tx) error) error {
	writeErr := d.writeWithRetries(ctx, fn)
	if writeErr == nil || IsUnavailable(writeErr) {
		return writeErr
	}

	// A rollback does not wait for the standby, but writeErr may reveal an unreplicated commit, as a conflict does.
	if err := d.WaitForStandby(ctx); err != nil {
		return err
	}
	return writeErr
}

func (d *DB) writeWithRetries(ctx context.Context, fn func(context.Context, *Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	for attempt := 1; ; attempt++ {
		err := d.runTransaction(ctx, writeTransaction, fn)
		isRetryable := isDeadlock(err) || isMissingPartition(err) || errors.Is(err, ErrRetry)
		if !isRetryable || attempt == maxWriteAttempts {
			return err
		}

		if isMissingPartition(err) {
			const daysAhead = 1
			if err := d.Autocommit().HistoryPartitionsAdd(ctx, daysAhead); err != nil {
				return fmt.Errorf("add history partitions: %w", err)
			}
		}
	}
}

// Read runs fn in a read-only transaction, whose queries all see one snapshot. After a lock timeout it runs fn again,
// on a new snapshot. Cancelling ctx does not interrupt it.
func (d *DB) Read(ctx context.Context, fn func(context.Context, *Tx) error) error {
	return d.runTransaction(context.WithoutCancel(ctx), readTransaction, fn)
}

// ReadWithoutTimeout is Read for a background scan that may have to skip hours of dead index entries. It ends only
// when fn returns or ctx is cancelled, and it is not retried.
func (d *DB) ReadWithoutTimeout(ctx context.Context, fn func(context.Context, *Tx) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, d.pool, options, func(transaction pgx.Tx) error {
		pipeline := newPipeline(transaction.Conn())
		pipeline.queueSessionSettings()
		pipeline.batch.Queue(sqlc.SessionDisableStatementTimeout)
		return fn(ctx, newTx(pipeline))
	})
}

// runTransaction runs fn in a transaction, and retries it after lock timeouts as the LockPolicy of ctx allows.
func (d *DB) runTransaction(ctx context.Context, kind transactionKind, fn func(context.Context, *Tx) error) error {
	return d.runWithLockPolicy(ctx, func(useShortLockTimeout bool) error {
		return d.runTransactionOnce(ctx, kind, useShortLockTimeout, fn)
	})
}

func (d *DB) runTransactionOnce(
	ctx context.Context,
	kind transactionKind,
	useShortLockTimeout bool,
	fn func(context.Context, *Tx) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, TxTimeout)
	defer cancel()

	conn, err := d.pool.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer conn.Release()

	pipeline := newPipeline(conn.Conn())
	pipeline.queuePreamble(kind.beginSQL, useShortLockTimeout)
	if err := fn(ctx, newTx(pipeline)); err != nil {
		return d.abortTransaction(ctx, pipeline, err)
	}
	if err := kind.commit(pipeline, ctx); err != nil {
		return d.abortTransaction(ctx, pipeline, err)
	}
	return nil
}

// abortTransaction rolls back a transaction that failed with cause. It returns cause, wrapped in ErrUnavailable if the
// connection was lost.
func (d *DB) abortTransaction(ctx context.Context, pipeline *pipeline, cause error) error {
	pipeline.clearPreparedStatements()

	conn := pipeline.conn
	if conn.PgConn().TxStatus() != txStatusIdle {
		// If the rollback fails, the pool discards the connection because it is still in a transaction.
		_, _ = conn.Exec(ctx, "ROLLBACK")
	}

	if conn.IsClosed() {
		// Whatever closed this connection has most likely closed the idle connections too.
		d.pool.Reset()
		return fmt.Errorf("%w: %w", ErrUnavailable, cause)
	}
	return cause
}
