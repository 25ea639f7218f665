package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// executor is the sqlc.DBTX behind the queries of a Tx. It runs each statement immediately, in one batch with the
// statements that were queued before it.
type executor struct {
	pipeline *pipeline
	planMode planMode
}

func (e executor) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	var commandTag pgconn.CommandTag
	statement := e.pipeline.queueStatement(e.planMode, sql, args)
	statement.Exec(func(result pgconn.CommandTag) error {
		commandTag = result
		return nil
	})
	err := e.pipeline.flush(ctx)
	return commandTag, err
}

func (e executor) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	e.pipeline.queueStatement(e.planMode, sql, args)
	return e.pipeline.flushAndQuery(ctx)
}

func (e executor) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return scanFunc(func(destinations ...any) error {
		statement := e.pipeline.queueStatement(e.planMode, sql, args)
		statement.QueryRow(func(row pgx.Row) error {
			return row.Scan(destinations...)
		})
		return e.pipeline.flush(ctx)
	})
}

// recorder is the sqlc.DBTX behind Tx.Defer. It queues statements and runs none.
type recorder struct {
	pipeline *pipeline
	planMode planMode
}

var errDeferredQuery = errors.New("a statement that returns rows cannot be deferred")

func (r recorder) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	r.pipeline.queueStatement(r.planMode, sql, args)
	return pgconn.CommandTag{}, nil
}

func (recorder) Query(context.Context, string, ...any) (pgx.Rows, error) {
	return nil, errDeferredQuery
}

func (recorder) QueryRow(context.Context, string, ...any) pgx.Row {
	return scanFunc(func(...any) error { return errDeferredQuery })
}

// scanFunc adapts a function to pgx.Row, so that a query can run when its row is scanned.
type scanFunc func(destinations ...any) error

func (f scanFunc) Scan(destinations ...any) error {
	return f(destinations...)
}
