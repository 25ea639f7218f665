package dbtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
)

const (
	// emptyTemplate is PostgreSQL's built-in template without any user objects.
	emptyTemplate = "template0"
	// connectTimeoutSeconds is long because a login can take seconds on a machine that runs every test at once.
	connectTimeoutSeconds = "30"
)

// A test binary has one server and one migrated template database, each created when a test first needs it.
var (
	getServerURL = sync.OnceValues(func() (string, error) {
		return startServer(context.Background())
	})
	getMigratedTemplate = sync.OnceValues(func() (string, error) {
		return createMigratedTemplate(context.Background())
	})
)

// CreateEmptyDatabase creates a database without a schema, and returns its URL. The database is dropped when the test ends.
func CreateEmptyDatabase(t testing.TB) string {
	t.Helper()
	return createTestDatabase(t, emptyTemplate)
}

// CreateDatabase creates a migrated database, and returns its URL. The database is dropped when the test ends.
func CreateDatabase(t testing.TB) string {
	t.Helper()
	template, err := getMigratedTemplate()
	require.NoError(t, err)
	return createTestDatabase(t, template)
}

// Open returns a handle to databaseURL, which is closed when the test ends.
func Open(t testing.TB, databaseURL string) *db.DB {
	t.Helper()
	database, err := db.Open(t.Context(), databaseURL, "")
	require.NoError(t, err)
	t.Cleanup(database.Close)
	return database
}

func createTestDatabase(t testing.TB, template string) string {
	t.Helper()
	name := generateDatabaseName()
	databaseURL, err := createDatabase(t.Context(), name, template)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dropDatabase(name)) })
	return databaseURL
}

// createMigratedTemplate returns the name of a new database that has every migration applied.
func createMigratedTemplate(ctx context.Context) (string, error) {
	name := generateDatabaseName()
	databaseURL, err := createDatabase(ctx, name, emptyTemplate)
	if err != nil {
		return "", err
	}
	cleanups = append(cleanups, func() error { return dropDatabase(name) })

	database, err := db.Open(ctx, databaseURL, "")
	if err != nil {
		return "", err
	}
	defer database.Close()
	if _, err := database.Migrate(ctx); err != nil {
		return "", err
	}
	return name, nil
}

func generateDatabaseName() string {
	return "muster_test_" + strings.ToLower(rand.Text())
}

// createDatabase copies template to a new database on the shared server, and returns its URL.
func createDatabase(ctx context.Context, name, template string) (string, error) {
	serverURL, err := getServerURL()
	if err != nil {
		return "", err
	}
	databaseURL, err := url.Parse(serverURL)
	if err != nil {
		return "", err
	}
	query := databaseURL.Query()
	query.Set("connect_timeout", connectTimeoutSeconds)
	databaseURL.RawQuery = query.Encode()
	databaseURL.Path = name

	if err := execOnServer(ctx, "CREATE DATABASE "+name+" TEMPLATE "+template); err != nil {
		return "", err
	}
	return databaseURL.String(), nil
}

func dropDatabase(name string) error {
	return execOnServer(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)")
}

// execOnServer runs statement in the shared server's maintenance database.
func execOnServer(ctx context.Context, statement string) error {
	serverURL, err := getServerURL()
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, serverURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	_, err = conn.Exec(ctx, statement)
	return err
}
