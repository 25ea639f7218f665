package db

import (
	"context"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// autocommitPoolDivisor limits concurrent DB.Autocommit statements to half of the pool.
const autocommitPoolDivisor = 2

// limitedPool is the sqlc.DBTX behind DB.Autocommit. Those statements have no lock_timeout, so it limits the number of
// connections that they can occupy while a table is locked.
type limitedPool struct {
	pool  *pgxpool.Pool
	slots chan struct{} // a semaphore
}

func newLimitedPool(pool *pgxpool.Pool) *limitedPool {
	slotCount := max(1, pool.Config().MaxConns/autocommitPoolDivisor)
	return &limitedPool{pool: pool, slots: make(chan struct{}, slotCount)}
}

func (p *limitedPool) acquireSlot(ctx context.Context) error {
	select {
	case p.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
	}
}

func (p *limitedPool) releaseSlot() {
	<-p.slots
}

func (p *limitedPool) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if err := p.acquireSlot(ctx); err != nil {
		return pgconn.CommandTag{}, err
	}
	defer p.releaseSlot()
	return p.pool.Exec(ctx, sql, args...)
}

func (p *limitedPool) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if err := p.acquireSlot(ctx); err != nil {
		return nil, err
	}
	rows, err := p.pool.Query(ctx, sql, args...)
	if err != nil {
		p.releaseSlot()
		return nil, err
	}
	return &limitedRows{Rows: rows, releaseSlot: sync.OnceFunc(p.releaseSlot)}, nil
}

func (p *limitedPool) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return scanFunc(func(destinations ...any) error {
		if err := p.acquireSlot(ctx); err != nil {
			return err
		}
		defer p.releaseSlot()
		return p.pool.QueryRow(ctx, sql, args...).Scan(destinations...)
	})
}

// limitedRows hold a slot until they are closed.
type limitedRows struct {
	pgx.Rows
	releaseSlot func()
}

func (r *limitedRows) Close() {
	r.Rows.Close()
	r.releaseSlot()
}
