package db

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// preparedStatementsKey is the key, in a connection's CustomData, of the set of SQL texts that pgx has cached for it.
const preparedStatementsKey = "muster.prepared_statements"

// sendPreambleIfUnprepared keeps lock_timeout in force for the first statements of a transaction. pgx parses the
// uncached statements of a batch before it executes any, and parsing locks their tables. So if the first batch has
// such a statement, the preamble (BEGIN and the settings) is sent ahead of it, in a separate round trip.
func (p *pipeline) sendPreambleIfUnprepared(ctx context.Context) error {
	if p.preambleLength == 0 {
		return nil
	}
	preamble := p.batch.QueuedQueries[:p.preambleLength]
	statements := p.batch.QueuedQueries[p.preambleLength:]
	p.preambleLength = 0

	preparedStatements := p.getPreparedStatements()
	isUnprepared := func(statement *pgx.QueuedQuery) bool { return !preparedStatements[statement.SQL] }
	if !slices.ContainsFunc(statements, isUnprepared) {
		return nil
	}
	for _, statement := range statements {
		preparedStatements[statement.SQL] = true
	}

	p.batch = &pgx.Batch{QueuedQueries: statements}
	results := p.conn.SendBatch(ctx, &pgx.Batch{QueuedQueries: preamble})
	return results.Close()
}

// getPreparedStatements returns the connection's set of cached SQL texts, which the caller may add to.
func (p *pipeline) getPreparedStatements() map[string]bool {
	customData := p.conn.PgConn().CustomData()
	if preparedStatements, ok := customData[preparedStatementsKey].(map[string]bool); ok {
		return preparedStatements
	}
	preparedStatements := map[string]bool{}
	customData[preparedStatementsKey] = preparedStatements
	return preparedStatements
}

// clearPreparedStatements must be called after an error, because pgx evicts the statements of a failed batch from its
// cache.
func (p *pipeline) clearPreparedStatements() {
	delete(p.conn.PgConn().CustomData(), preparedStatementsKey)
}
