package store

import (
	"context"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
)

// execStatement runs one :exec query in a write transaction of its own, which takes one round trip.
func (s *Store) execStatement(ctx context.Context, statement func(context.Context, *sqlc.Queries) error) error {
	return s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		tx.Defer(func(q *sqlc.Queries) error { return statement(ctx, q) })
		return nil
	})
}

// readRows runs query in a read transaction of its own, and returns its rows.
func readRows[Row any](
	ctx context.Context,
	database *db.DB,
	query func(context.Context, *db.Tx) ([]Row, error),
) ([]Row, error) {
	var rows []Row
	err := database.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		rows, err = query(ctx, tx)
		return err
	})
	return rows, err
}
