package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/db/sqlc"
)

// pipeline collects the statements of one transaction into batches, each of which takes one round trip.
//
// Invariants:
//   - Statements run in the order in which they were queued.
//   - Nothing is sent until a result is needed. BEGIN and the session settings (the preamble) travel with the first
//     query, and deferred statements with the next query or with COMMIT.
//   - The error of a queued statement is returned by the call that sends it. PostgreSQL then aborts the transaction.
type pipeline struct {
	conn *pgx.Conn
	// batch holds the statements that have not been sent.
	batch *pgx.Batch
	// preambleLength is the number of preamble statements at the start of batch. It is zero once they are sent.
	preambleLength int
	// planMode is the plan mode in force after the last queued statement.
	planMode planMode
	// startedAt is the database time at the start of the transaction. It is zero until the first batch has run.
	startedAt time.Time
	// deferErr is the first error returned by a function passed to Tx.Defer. It prevents the commit.
	deferErr error
}

// planMode is a value of PostgreSQL's plan_cache_mode.
type planMode int

const (
	genericPlan planMode = iota
	customPlan
)

func newPipeline(conn *pgx.Conn) *pipeline {
	return &pipeline{conn: conn, batch: &pgx.Batch{}}
}

// queuePreamble queues the statements that open a transaction.
func (p *pipeline) queuePreamble(beginSQL string, useShortLockTimeout bool) {
	p.batch.Queue(beginSQL)
	p.queueSessionSettings()
	if useShortLockTimeout {
		p.batch.Queue(sqlc.SessionShortenLockTimeout)
	}
	p.preambleLength = p.batch.Len()
}

// queueSessionSettings queues the statement that sets the planner settings and timeouts, and reads startedAt.
func (p *pipeline) queueSessionSettings() {
	p.batch.Queue(sqlc.SessionPrepare).QueryRow(func(row pgx.Row) error {
		return row.Scan(&p.startedAt)
	})
}

// queueStatement appends a statement to the batch, after a change of plan mode if it needs one.
func (p *pipeline) queueStatement(mode planMode, sql string, args []any) *pgx.QueuedQuery {
	if mode != p.planMode {
		p.planMode = mode
		p.batch.Queue(sqlc.SessionChoosePlans, mode == customPlan)
	}
	return p.batch.Queue(sql, args...)
}

// deferStatement queues the SQL that statement executes.
func (p *pipeline) deferStatement(mode planMode, statement func(*sqlc.Queries) error) {
	queries := sqlc.New(recorder{pipeline: p, planMode: mode})
	err := statement(queries)
	if p.deferErr == nil {
		p.deferErr = err
	}
}

// commit sends the remaining statements and COMMIT.
func (p *pipeline) commit(ctx context.Context) error {
	if p.deferErr != nil {
		return p.deferErr
	}
	p.batch.Queue("COMMIT")
	return p.flush(ctx)
}

// flush sends the batch, runs the result callbacks of its statements, and returns the first error.
func (p *pipeline) flush(ctx context.Context) error {
	if err := p.sendPreambleIfUnprepared(ctx); err != nil {
		return err
	}
	return p.sendBatch(ctx).Close()
}

// flushAndQuery is flush for a batch whose last statement returns rows. The caller must close the rows.
func (p *pipeline) flushAndQuery(ctx context.Context) (pgx.Rows, error) {
	if err := p.sendPreambleIfUnprepared(ctx); err != nil {
		return nil, err
	}

	precedingStatements := p.batch.QueuedQueries[:p.batch.Len()-1]
	results := p.sendBatch(ctx)
	for _, statement := range precedingStatements {
		if err := readResult(results, statement); err != nil {
			_ = results.Close()
			return nil, err
		}
	}

	rows, err := results.Query()
	if err != nil {
		_ = results.Close()
		return nil, err
	}
	return &batchRows{Rows: rows, results: results}, nil
}

// sendBatch sends the batch and starts an empty one.
func (p *pipeline) sendBatch(ctx context.Context) pgx.BatchResults {
	batch := p.batch
	p.batch = &pgx.Batch{}
	return p.conn.SendBatch(ctx, batch)
}

// readResult consumes the next result of a batch, which belongs to statement.
func readResult(results pgx.BatchResults, statement *pgx.QueuedQuery) error {
	if statement.Fn != nil {
		return statement.Fn(results)
	}
	_, err := results.Exec()
	return err
}

// batchRows are the rows of the last statement of a batch. Closing them closes the batch.
type batchRows struct {
	pgx.Rows
	results pgx.BatchResults
}

func (r *batchRows) Close() {
	r.Rows.Close()
	// Rows.Err reports the statement's own error. A broken connection fails the next statement or the commit.
	_ = r.results.Close()
}
