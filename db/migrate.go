package db

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/muster/muster/migrations"
)

// A node waits up to ten minutes for another node's migration.
const (
	migrationLockIntervalSeconds = 1
	maxMigrationLockAttempts     = 600
)

// Migrate applies the pending migrations, and returns their number. An advisory lock serializes concurrent calls.
func (d *DB) Migrate(ctx context.Context) (int, error) {
	provider, err := d.newMigrationProvider(ctx)
	if err != nil {
		return 0, err
	}
	defer provider.Close()

	applied, err := provider.Up(ctx)
	if isPermissionDenied(err) {
		user := d.directConfig.User
		return 0, fmt.Errorf("run `muster migrate` as the user that owns the database, not as %s: %w", user, err)
	}
	if err != nil {
		return 0, fmt.Errorf("migrate: %w", err)
	}

	if err := d.WaitForStandby(ctx); err != nil {
		return 0, fmt.Errorf("migrate: %w", err)
	}
	return len(applied), nil
}

// CheckSchema returns an error unless the schema version of the database equals that of this build.
func (d *DB) CheckSchema(ctx context.Context) error {
	provider, err := d.newMigrationProvider(ctx)
	if err != nil {
		return err
	}
	defer provider.Close()

	hasVersionTable, err := d.Autocommit().SchemaHasVersionTable(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if !hasVersionTable {
		return errors.New("the database has no schema: run `muster migrate` as the user that owns the database")
	}

	databaseVersion, buildVersion, err := provider.GetVersions(ctx)
	switch {
	case isPermissionDenied(err):
		const section = `"Create a least-privilege user" in docs/guides/postgresql.md`
		return fmt.Errorf("the user %s lacks the privileges listed under %s: %w", d.directConfig.User, section, err)
	case err != nil:
		return fmt.Errorf("read the schema version: %w", err)
	case databaseVersion < buildVersion:
		return fmt.Errorf(
			"the database has schema version %d and this build needs %d: run `muster migrate`",
			databaseVersion, buildVersion,
		)
	case databaseVersion > buildVersion:
		return fmt.Errorf(
			"the database has schema version %d and this build only knows %d: run a newer muster",
			databaseVersion, buildVersion,
		)
	}
	return nil
}

// newMigrationProvider returns a goose provider on direct connections. The caller must close it.
func (d *DB) newMigrationProvider(ctx context.Context) (*goose.Provider, error) {
	if err := d.checkDirectSessions(ctx); err != nil {
		return nil, err
	}

	lockTimeout := lock.WithLockTimeout(migrationLockIntervalSeconds, maxMigrationLockAttempts)
	locker, err := lock.NewPostgresSessionLocker(lockTimeout)
	if err != nil {
		return nil, fmt.Errorf("create the migration lock: %w", err)
	}

	config := d.directConfig.Copy()
	config.OnNotice = d.reportWarning
	sqlDB := stdlib.OpenDB(*config)
	provider, err := goose.NewProvider(goose.DialectPostgres, sqlDB, migrations.Files, goose.WithSessionLocker(locker))
	if err != nil {
		return nil, fmt.Errorf("read the migrations: %w", err)
	}
	return provider, nil
}

// reportWarning is the notice handler of migration connections.
func (d *DB) reportWarning(_ *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.SeverityUnlocalized != "WARNING" || d.Warn == nil {
		return
	}
	message := notice.Message + "\n" + notice.Detail + "\n" + notice.Hint
	d.Warn(strings.TrimSpace(message))
}
