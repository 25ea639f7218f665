// Package db is Muster's access to PostgreSQL: the connection pool, transactions, error classification, ids, the
// database clock and schema migration. The generated queries are in db/sqlc, and the transactions of the data model
// are in db/store.
//
// # Running a query
//
//   - [DB.Write] and [DB.Read] run a function in a transaction. Use them for the live tables (tickets, matches,
//     servers and so on), because they set the planner settings and timeouts that those queries depend on.
//   - [DB.Autocommit] runs single statements on history and on small tables.
//   - [DB.SessionQueries] runs single statements that lock none of Muster's tables.
//   - [DB.ConnectDirect] opens a dedicated session, for advisory locks and LISTEN.
//
// # Guarantees
//
//   - A write that returns nil is committed, and is on the synchronous standby if there is one (durability.go).
//   - A write whose error satisfies [IsUnavailable] may have been committed. Any other error means that it was not.
//   - A blocked transaction releases its connection between retries, so a locked row or table does not exhaust the
//     pool (lock_waits.go).
//   - Routine scans of time-ordered indexes stay cheap while an old snapshot prevents vacuum (scan_watermark.go).
package db
