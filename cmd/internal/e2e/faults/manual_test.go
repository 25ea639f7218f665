//go:build extra && linux

package faults

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/api"
)

// findInManual returns the first group of every match of pattern in a file under docs.
func findInManual(t *testing.T, path, pattern string) []string {
	content, err := os.ReadFile(filepath.Join(repositoryRoot, "docs", path))
	require.NoError(t, err)

	var groups []string
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(content, -1) {
		groups = append(groups, string(match[1]))
	}
	require.NotEmpty(t, groups)
	return groups
}

// documentedDatabase is an empty database with the users that the manual's SQL creates.
type documentedDatabase struct {
	postgres *localpg.Server
	ownerURL string
	nodeURL  string
}

func startDocumentedDatabase(t *testing.T) documentedDatabase {
	postgres := startPostgres(t, localpg.Options{})
	execSQL := func(databaseURL, sql string) {
		_, err := dbtest.Open(t, databaseURL).Pool().Exec(t.Context(), sql)
		require.NoError(t, err)
	}
	execSQL(postgres.URL(), "CREATE DATABASE muster")

	databaseURL := parseURL(t, postgres.URL())
	databaseURL.Path = "muster"
	createUsersSQL := findInManual(t, "guides/postgresql.md", "(?s)```sql(.*?)```")[0]
	execSQL(databaseURL.String(), createUsersSQL)

	buildUserURL := func(user string) string {
		databaseURL.User = url.UserPassword(user, "change-me")
		return databaseURL.String()
	}
	return documentedDatabase{
		postgres: postgres,
		ownerURL: buildUserURL("muster_owner"),
		nodeURL:  buildUserURL("muster_node"),
	}
}

// runTool runs one of PostgreSQL's client programs.
func (d documentedDatabase) runTool(t *testing.T, name string, args ...string) {
	output, err := exec.Command(d.postgres.GetToolPath(name), args...).CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestManual_UsersBackupAndRestoreWork(t *testing.T) {
	t.Parallel()
	original := startDocumentedDatabase(t)
	c := newCluster(t, original.ownerURL)

	// Consume transaction IDs, so that the restored rows carry IDs far beyond those of their new server.
	c.Exec(`DO 'BEGIN FOR i IN 1..50000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END'`)
	process := c.addNode("MUSTER_DATABASE_URL=" + original.nodeURL)
	c.runUnderLoad(func() { time.Sleep(time.Second) })
	queuedTicket, err := process.Queue(t.Context(), testenv.NewTicketRequest("duel_a", 1500, "a"))
	require.NoError(t, err)
	server := c.RegisterWarmServer("duels", "local")

	dumpPath := filepath.Join(t.TempDir(), "muster.dump")
	original.runTool(t, "pg_dump", "--format=custom", "--file="+dumpPath, original.ownerURL)
	process.kill()

	restored := startDocumentedDatabase(t)
	restored.runTool(t, "pg_restore", "--single-transaction", "--dbname="+restored.ownerURL, dumpPath)
	process.env = append(process.env, "MUSTER_DATABASE_URL="+restored.nodeURL)
	process.start()

	var heartbeat api.Heartbeat
	pollChanges := func() []api.Server {
		reply, err := c.NewClient(server.Token).ServerHeartbeat(t.Context(), server.ServerID, heartbeat)
		require.NoError(t, err)
		heartbeat.Cursor = reply.Cursor
		return reply.Servers
	}
	require.Len(t, pollChanges(), 1)
	require.Empty(t, pollChanges(), "a heartbeat that always returns changes would be a busy loop")

	watcher := c.WatchTicket(queuedTicket.WS)
	c.EnqueueAndWatch(testenv.NewTicketRequest("duel_a", 1500, "b"))
	watcher.Expect(api.MessageMatched)
	watcher.Expect(api.MessageServer)
	require.Len(t, pollChanges(), 1)
	require.NotContains(t, process.readLog(), "permission denied")
}

func TestManual_DocumentsEveryAlert(t *testing.T) {
	t.Parallel()
	definedAlerts := findInManual(t, "alerts.yml", `- alert: (\w+)`)
	documentedAlerts := findInManual(t, "reference/metrics.md", "(?m)^\\| `(Muster\\w+)`")
	assert.Equal(t, definedAlerts, documentedAlerts)
}
