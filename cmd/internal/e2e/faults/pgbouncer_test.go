//go:build extra && linux

package faults

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
)

func TestPgBouncer_TransactionModeWorksOnlyWithDirectURL(t *testing.T) {
	t.Parallel()
	c := newClusterWithPostgres(t)
	pooledURLEnv := "MUSTER_DATABASE_URL=" + c.startPgBouncer()

	for _, subcommand := range []string{"serve", "migrate"} {
		command := exec.CommandContext(t.Context(), "timeout", "30", testenv.BuildBinary(t), subcommand)
		command.Env = []string{pooledURLEnv, "MUSTER_LISTEN=127.0.0.1:0"}
		output, err := command.CombinedOutput()
		require.EqualError(t, err, "exit status 1")
		require.Contains(t, string(output), "set MUSTER_DIRECT_DATABASE_URL")
	}

	for range 2 {
		c.addNode(pooledURLEnv, "MUSTER_DIRECT_DATABASE_URL="+c.DatabaseURL)
	}
	c.runUnderLoad(func() { time.Sleep(selectByRunLength(time.Second, 10*time.Second)) })
	for _, process := range c.nodes {
		assert.NotContains(t, process.readLog(), `"level":"ERROR"`)
	}
}

// startPgBouncer starts PgBouncer in transaction mode, and returns the database URL that connects through it.
func (c *cluster) startPgBouncer() string {
	databaseURL := parseURL(c.t, c.DatabaseURL)
	password, _ := databaseURL.User.Password()
	listenAddress := c.findFreeAddress()
	_, listenPort, err := net.SplitHostPort(listenAddress)
	require.NoError(c.t, err)

	settings := fmt.Sprintf(`[databases]
postgres = host=127.0.0.1 port=%s user=postgres password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
`, databaseURL.Port(), password, listenPort)
	if os.Geteuid() == 0 {
		settings += "user = nobody\n" // PgBouncer does not run as root
	}
	c.startBackgroundProcess("pgbouncer", writeFile(c.t, c.t.TempDir(), "pgbouncer.ini", settings))

	databaseURL.Host = listenAddress
	pooledURL := databaseURL.String()
	c.WaitUntil("PgBouncer accepts connections", func() bool {
		conn, err := pgx.Connect(c.t.Context(), pooledURL)
		if err != nil {
			return false
		}
		return conn.Close(c.t.Context()) == nil
	})
	return pooledURL
}
