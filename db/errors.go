package db

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	// ErrUnavailable means that the database cannot serve requests now. A write that failed with it may have been
	// committed. Test for it with IsUnavailable, which also recognizes the equivalent errors of pgx and PostgreSQL.
	ErrUnavailable = errors.New("the database is unavailable")

	// ErrOverloaded means that a call was rejected, without any effect, because too much work is queued.
	ErrOverloaded = errors.New("too much work is waiting for the database")

	// ErrRetry, returned by the function passed to DB.Write, runs that function again in a new transaction.
	ErrRetry = errors.New("the transaction conflicted with a concurrent transaction")
)

// SQLSTATE codes, named as in the appendix "PostgreSQL Error Codes" of its manual.
const (
	sqlStateCheckViolation           = "23514"
	sqlStateReadOnlyTransaction      = "25006"
	sqlStateIdleInTransactionTimeout = "25P03"
	sqlStateDeadlockDetected         = "40P01"
	sqlStateInsufficientPrivilege    = "42501"
	sqlStateLockNotAvailable         = "55P03"
)

// unavailableSQLStates lists the codes, and the two-character classes of codes, that describe the state of the server
// and not a defect of the statement.
var unavailableSQLStates = []string{
	sqlStateReadOnlyTransaction,
	sqlStateIdleInTransactionTimeout,
	sqlStateLockNotAvailable,
	"08", // connection exception
	"40", // transaction rollback
	"53", // insufficient resources
	"57", // operator intervention
	"58", // system error
}

// IsUnavailable reports whether err means that the database is down, unreachable, out of resources or blocked by a
// lock. The same statement may succeed later.
func IsUnavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return true
	}

	sqlState := getSQLState(err)
	if sqlState != "" {
		return slices.ContainsFunc(unavailableSQLStates, func(prefix string) bool {
			return strings.HasPrefix(sqlState, prefix)
		})
	}

	return errors.Is(err, ErrUnavailable) ||
		errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, io.EOF) ||
		errors.Is(err, pgconn.ErrConnClosed)
}

// IsLockTimeout reports whether err means that a transaction was rolled back because a lock was not available.
func IsLockTimeout(err error) bool {
	return getSQLState(err) == sqlStateLockNotAvailable
}

// IgnoreLockTimeout returns nil if err is a lock timeout, and err otherwise. Use it in a loop whose next iteration
// repeats the blocked work.
func IgnoreLockTimeout(err error) error {
	if IsLockTimeout(err) {
		return nil
	}
	return err
}

func isDeadlock(err error) bool {
	return getSQLState(err) == sqlStateDeadlockDetected
}

func isPermissionDenied(err error) bool {
	return getSQLState(err) == sqlStateInsufficientPrivilege
}

// isMissingPartition reports whether err means that a history table has no partition for an inserted row. PostgreSQL
// reports that as a check violation without a constraint name.
func isMissingPartition(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	return pgErr.Code == sqlStateCheckViolation && pgErr.SchemaName == "history" && pgErr.ConstraintName == ""
}

// getSQLState returns the SQLSTATE code of err, or "" if err did not come from the server.
func getSQLState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}
