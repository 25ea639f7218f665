package db

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/muster/muster/db/sqlc"
)

const (
	// defaultConnectTimeout applies if the URL has no connect_timeout.
	defaultConnectTimeout = 3 * time.Second
	// defaultPoolSize applies if the URL has no pool_max_conns.
	defaultPoolSize = 16
	// nodeSuffixLength is the number of random base32 characters in DB.Node.
	nodeSuffixLength = 8
)

// DB is one node's handle to the database. It is safe for concurrent use.
type DB struct {
	// Node identifies this process in pool statistics, and is the application_name of all its sessions.
	Node string
	// Warn, if set, receives the warnings of Migrate. They describe steps that an administrator must perform.
	Warn func(message string)

	pool           *pgxpool.Pool
	autocommitPool *limitedPool
	// directConfig is for sessions that must bypass a transaction pooler.
	directConfig   *pgx.ConnConfig
	connectTimeout time.Duration
	// retrySlots is a semaphore that limits concurrent retries of transactions that timed out on a lock.
	retrySlots chan struct{}

	// clockOffset is the database's clock minus the local clock, in nanoseconds.
	clockOffset atomic.Int64
	idBlock     idBlock
	scanFloors  scanFloors
}

// Open returns a DB for url. It makes no connection until the first query.
//
// Leases and LISTEN need dedicated sessions. If url points to a transaction pooler such as PgBouncer, directURL must
// point to PostgreSQL itself. Otherwise directURL is empty.
func Open(ctx context.Context, url, directURL string) (*DB, error) {
	poolConfig, err := parsePoolConfig(url)
	if err != nil {
		return nil, fmt.Errorf("parse the database URL: %w", err)
	}

	directConfig := poolConfig.ConnConfig.Copy()
	if directURL != "" {
		directConfig, err = parseDirectConfig(directURL)
		if err != nil {
			return nil, fmt.Errorf("parse the direct database URL: %w", err)
		}
		if !strings.Contains(url, "default_query_exec_mode") {
			// Not every pooler keeps prepared statements from one transaction to the next.
			poolConfig.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		}
	}

	nodeName := "muster-" + strings.ToLower(rand.Text()[:nodeSuffixLength])
	connectTimeout := cmp.Or(poolConfig.ConnConfig.ConnectTimeout, defaultConnectTimeout)
	dialer := newDialer(connectTimeout)
	for _, connConfig := range []*pgx.ConnConfig{poolConfig.ConnConfig, directConfig} {
		connConfig.RuntimeParams["application_name"] = nodeName
		connConfig.ConnectTimeout = cmp.Or(connConfig.ConnectTimeout, connectTimeout)
		connConfig.DialFunc = dialer.dial
		connConfig.ValidateConnect = dialer.validateConnection
	}
	poolConfig.ConnConfig.OnNotice = recordCancelledStandbyWait

	pool, err := pgxpool.NewWithConfig(ctx, poolConfig)
	if err != nil {
		return nil, fmt.Errorf("create the connection pool: %w", err)
	}

	retrySlotCount := max(1, poolConfig.MaxConns/lockRetryPoolDivisor)
	return &DB{
		Node:           nodeName,
		pool:           pool,
		autocommitPool: newLimitedPool(pool),
		directConfig:   directConfig,
		connectTimeout: connectTimeout,
		retrySlots:     make(chan struct{}, retrySlotCount),
	}, nil
}

func parsePoolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if err := applyLibpqParameters(&config.ConnConfig.Config, url); err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	return config, nil
}

func parseDirectConfig(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if err := applyLibpqParameters(&config.Config, url); err != nil {
		return nil, err
	}
	return config, nil
}

// Close waits until every pooled connection is released, and closes them all.
func (d *DB) Close() {
	d.pool.Close()
}

// Autocommit returns queries that each run as a single statement, with PostgreSQL's default planner settings. Use it
// for history and small tables. Use Read and Write for the live tables.
func (d *DB) Autocommit() *sqlc.Queries {
	return sqlc.New(d.autocommitPool)
}

// SessionQueries is Autocommit for statements that lock none of Muster's tables. It has no concurrency limit, so they
// do not wait behind Autocommit statements that are blocked by a table lock.
func (d *DB) SessionQueries() *sqlc.Queries {
	return sqlc.New(d.pool)
}

// Pool returns the connection pool, for operations that sqlc cannot express, such as COPY.
func (d *DB) Pool() *pgxpool.Pool {
	return d.pool
}

// ConnectDirect opens a session outside the pool that bypasses any pooler, as advisory locks and LISTEN require. The
// caller must close it.
func (d *DB) ConnectDirect(ctx context.Context) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, d.directConfig)
}

// ConnectTimeout returns the timeout for a login, or for a statement that only checks that the server responds.
func (d *DB) ConnectTimeout() time.Duration {
	return d.connectTimeout
}
