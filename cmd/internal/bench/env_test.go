package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/db"
	"github.com/muster/muster/db/lease"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

// benchmarkEnv is a private PostgreSQL and its node processes. The embedded client calls the first node as an admin.
type benchmarkEnv struct {
	*client.Client

	b             *testing.B
	db            *db.DB
	config        *rules.CompiledConfig
	nodeURLs      []string
	nodePIDs      []int
	postmasterPID int
}

func newBenchmarkEnv(b *testing.B, configSource string) *benchmarkEnv {
	ctx := b.Context()
	postgres := startPostgres(b)
	database, err := db.Open(ctx, postgres.URL(), "")
	require.NoError(b, err)
	b.Cleanup(database.Close)
	_, err = database.Migrate(ctx)
	require.NoError(b, err)

	services := node.NewServices(database, slog.New(slog.DiscardHandler))
	compiledConfig, err := services.Configs.Apply(ctx, "muster.yaml", []byte(configSource))
	require.NoError(b, err)
	adminKey, err := auth.NewKeys(database, services.Notifier).Create(ctx, "bench", auth.Admin)
	require.NoError(b, err)

	env := &benchmarkEnv{b: b, db: database, config: compiledConfig}
	env.preallocateWAL()
	backendPID := queryValue[int](env, "SELECT pg_backend_pid()")
	env.postmasterPID = env.readProcessStat(backendPID).PPID

	binaryPath := buildBinary(b)
	for range *nodesFlag {
		env.startNode(binaryPath, postgres.URL())
	}
	env.Client = client.New(env.nodeURLs[0], adminKey)
	time.Sleep(3 * lease.RenewalInterval) // until the pools are distributed among the nodes
	return env
}

func startPostgres(b *testing.B) *localpg.Server {
	options := localpg.Options{Dir: b.TempDir()}
	if *statementsFlag {
		options.Settings = map[string]string{
			"shared_preload_libraries":          "pg_stat_statements",
			"pg_stat_statements.track_planning": "on",
		}
	}

	postgres, err := localpg.Start(b.Context(), options)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, postgres.Crash()) })
	return postgres
}

// buildBinary returns -muster if it is set, and otherwise builds this source.
func buildBinary(b *testing.B) string {
	if *binaryFlag != "" {
		return *binaryFlag
	}
	path := filepath.Join(b.TempDir(), "muster")
	output, err := exec.Command("go", "build", "-o", path, "../../muster").CombinedOutput()
	require.NoError(b, err, "%s", output)
	return path
}

// preallocateWAL leaves PostgreSQL with recycled WAL segments, as a long-running server has. A new server stalls every
// commit while it zero-fills each new segment.
func (env *benchmarkEnv) preallocateWAL() {
	const segmentCount = 56
	for range segmentCount {
		env.execSQL("SELECT pg_logical_emit_message(false, 'bench', ''), pg_switch_wal()")
	}
	env.execSQL("CHECKPOINT")
}

func (env *benchmarkEnv) startNode(binaryPath, databaseURL string) {
	b := env.b
	port, err := localpg.FindFreePort(b.Context())
	require.NoError(b, err)
	address := fmt.Sprint("127.0.0.1:", port)
	nodeURL := "http://" + address

	command := exec.CommandContext(b.Context(), binaryPath, "serve", "--listen", address, "--log-level", "warn")
	command.Env = append(os.Environ(), "MUSTER_DATABASE_URL="+databaseURL)
	command.Stderr = os.Stderr
	require.NoError(b, command.Start())
	b.Cleanup(func() { _ = command.Wait() })
	env.nodeURLs = append(env.nodeURLs, nodeURL)
	env.nodePIDs = append(env.nodePIDs, command.Process.Pid)

	isReady := func() bool {
		response, err := http.Get(nodeURL + "/readyz")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	require.Eventually(b, isReady, time.Minute, 20*time.Millisecond)
}

// repeatInBackground calls step repeatedly until the returned function is called, or the benchmark ends.
func (env *benchmarkEnv) repeatInBackground(step func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(env.b.Context())
	var worker sync.WaitGroup
	worker.Go(func() {
		for ctx.Err() == nil {
			step(ctx)
		}
	})
	env.b.Cleanup(worker.Wait)

	return func() {
		cancel()
		worker.Wait()
	}
}

func (env *benchmarkEnv) execSQL(sql string, args ...any) {
	_, err := env.db.Pool().Exec(env.b.Context(), sql, args...)
	require.NoError(env.b, err)
}

func queryValue[T any](env *benchmarkEnv, sql string, args ...any) T {
	var value T
	require.NoError(env.b, env.db.Pool().QueryRow(env.b.Context(), sql, args...).Scan(&value))
	return value
}

// waitForRowCount polls every pollInterval, for up to a minute, until table has expectedCount rows.
func (env *benchmarkEnv) waitForRowCount(table string, expectedCount int, pollInterval time.Duration) {
	hasExpectedCount := func() bool { return queryValue[int](env, "SELECT count(*) FROM "+table) == expectedCount }
	require.Eventually(env.b, hasExpectedCount, time.Minute, pollInterval)
}

// postRaw posts an encoded body and discards the response body. It returns the status and the Retry-After header.
func (env *benchmarkEnv) postRaw(path string, body []byte) (status int, retryAfter string) {
	request, _ := http.NewRequest(http.MethodPost, env.URL+path, bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+env.Token)
	response, err := env.HTTP.Do(request)
	if !assert.NoError(env.b, err) {
		return 0, ""
	}
	defer response.Body.Close()

	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode, response.Header.Get("Retry-After")
}
