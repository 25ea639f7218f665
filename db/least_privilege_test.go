package db_test

import (
	"net/url"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
)

func readLeastPrivilegeSQL(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../docs/guides/postgresql.md")
	require.NoError(t, err)
	match := regexp.MustCompile("(?s)## Create a least-privilege user.*?```sql(.*?)```").FindSubmatch(manual)
	require.NotNil(t, match)
	return string(match[1])
}

func TestLeastPrivilegeSQL_WorksWithoutSuperuser(t *testing.T) {
	t.Parallel()
	// With a standby, the node's user also runs the statement that waits for it.
	server := dbtest.StartReplicatedPair(t).Primary
	buildURL := func(user, databaseName string) string {
		parsed, err := url.Parse(server.URL() + "&connect_timeout=30")
		require.NoError(t, err)
		parsed.User = url.UserPassword(user, "change-me")
		parsed.Path = databaseName
		return parsed.String()
	}
	dbtest.ExecSQL(t, server.URL(), "CREATE ROLE administrator LOGIN CREATEDB CREATEROLE PASSWORD 'change-me'")
	dbtest.ExecSQL(t, buildURL("administrator", "postgres"), "CREATE DATABASE muster")
	dbtest.ExecSQL(t, buildURL("administrator", "muster"), readLeastPrivilegeSQL(t))
	node := dbtest.Open(t, buildURL("muster_node", "muster"))
	owner := dbtest.Open(t, buildURL("muster_owner", "muster"))
	owner.Warn = func(message string) { t.Errorf("unexpected warning: %s", message) }

	require.ErrorContains(t, node.CheckSchema(t.Context()), "run `muster migrate`")
	_, err := node.Migrate(t.Context())
	require.ErrorContains(t, err, "run `muster migrate` as the user that owns the database")

	_, err = owner.Migrate(t.Context())
	require.NoError(t, err)
	require.NoError(t, node.CheckSchema(t.Context()))
	_, err = node.NewIDs(t.Context(), 1)
	require.NoError(t, err)
	require.NoError(t, node.Autocommit().SnapshotsRecordHorizon(t.Context()))
	require.NoError(t, db.NewLongTransactionMonitor(node).RunOnce(t.Context()))

	dbtest.Exec(t, owner, "REVOKE ALL ON goose_db_version FROM muster_node")
	require.ErrorContains(t, node.CheckSchema(t.Context()), "lacks the privileges")
}
