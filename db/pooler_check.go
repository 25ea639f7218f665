package db

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/db/sqlc"
)

// poolerProbeCount is above 1 because, under other traffic, a pooler can give a client its previous backend by chance.
const poolerProbeCount = 5

var errTransactionPooler = errors.New(
	"the database URL points to a pooler in transaction mode, such as PgBouncer, which does not support advisory " +
		"locks or LISTEN: set MUSTER_DIRECT_DATABASE_URL to a URL that points to PostgreSQL itself",
)

// checkDirectSessions returns an error unless each direct connection has a dedicated backend. Behind a transaction
// pooler, a second client is given the backend of the first, or the backend of the first changes.
func (d *DB) checkDirectSessions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, TxTimeout)
	defer cancel()

	config := d.directConfig.Copy()
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // a pooler may not support prepared statements
	firstConn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to the database: %w", err)
	}
	defer firstConn.Close(ctx)

	initialPID, err := sqlc.New(firstConn).SessionGetBackendPID(ctx)
	if err != nil {
		return err
	}
	if uint32(initialPID) == firstConn.PgConn().PID() {
		// There is no pooler. One would have sent a synthetic process id in the startup handshake.
		return nil
	}

	secondConn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to the database: %w", err)
	}
	defer secondConn.Close(ctx)

	for range poolerProbeCount {
		secondPID, err := sqlc.New(secondConn).SessionGetBackendPID(ctx)
		if err != nil {
			return err
		}
		firstPID, err := sqlc.New(firstConn).SessionGetBackendPID(ctx)
		if err != nil {
			return err
		}
		if secondPID == initialPID || firstPID != initialPID {
			return errTransactionPooler
		}
	}
	return nil
}
