package db

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
)

// FindDueFloors runs one iteration of the rescanner, which Run otherwise starts.
func (m *LongTransactionMonitor) FindDueFloors(ctx context.Context) error {
	return m.rescanner.findDueFloors(ctx)
}

// ExecSQL runs sql in the same way as a generated :exec query, and returns the command tag that such a query discards.
func (tx *Tx) ExecSQL(ctx context.Context, sql string) (pgconn.CommandTag, error) {
	return executor{pipeline: tx.pipeline}.Exec(ctx, sql)
}
