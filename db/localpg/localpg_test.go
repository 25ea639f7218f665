package localpg

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// parentDirectoryVariable, if set, makes the test binary start a server in that directory and wait to be killed.
const parentDirectoryVariable = "LOCALPG_PARENT_OF"

var noFsyncSettings = map[string]string{"fsync": "off"}

func TestMain(m *testing.M) {
	directory := os.Getenv(parentDirectoryVariable)
	if directory == "" {
		os.Exit(m.Run())
	}
	server, err := Start(context.Background(), Options{Dir: directory, Settings: noFsyncSettings})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.URL())
	time.Sleep(time.Minute)
}

func startTestServer(t *testing.T, options Options) *Server {
	server, err := Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	return server
}

// queryText runs sql, and returns the first value of its last result.
func queryText(t *testing.T, url, sql string) (string, error) {
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		return "", err
	}
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func TestServer_KeepsDataAcrossCrashAndStop(t *testing.T) {
	t.Parallel()
	privateDirectory := t.TempDir()
	require.NoError(t, os.Chmod(privateDirectory, 0o700))
	directory := filepath.Join(privateDirectory, "a directory's name")
	server := startTestServer(t, Options{Dir: directory, Settings: noFsyncSettings})
	_, err := queryText(t, server.URL(), "CREATE TABLE notes AS SELECT 'kept' AS note; SELECT 1")
	require.NoError(t, err)

	wrongPasswordURL := regexp.MustCompile(`:\w+@`).ReplaceAllString(server.URL(), ":wrong@")
	_, err = queryText(t, wrongPasswordURL, "SELECT 1")
	require.ErrorContains(t, err, "password authentication failed")
	_, err = Start(t.Context(), Options{Dir: directory})
	require.ErrorContains(t, err, "postmaster.pid", "two servers must not share a directory")

	require.NoError(t, server.Crash())
	require.NoError(t, server.Restart(t.Context()))
	// Each login during recovery adds a line, so the expected line may not be among the last.
	log, err := os.ReadFile(filepath.Join(directory, logFileName))
	require.NoError(t, err)
	require.Contains(t, string(log), "automatic recovery")
	require.NoError(t, server.Stop())

	reopened := startTestServer(t, Options{Dir: directory})
	value, err := queryText(t, reopened.URL(), "SELECT note || ', fsync ' || current_setting('fsync') FROM notes")
	require.NoError(t, err)
	require.Equal(t, "kept, fsync on", value)
}

func TestServer_StopsWhenParentIsKilled(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), parentDirectoryVariable+"="+directory)
	parent.Stderr = t.Output()
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	require.True(t, bufio.NewScanner(output).Scan())
	lockFile := filepath.Join(directory, "data", "postmaster.pid")
	require.FileExists(t, lockFile)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.Eventually(t, func() bool {
		_, err := os.Stat(lockFile)
		return os.IsNotExist(err)
	}, time.Minute, 20*time.Millisecond)
}

func TestDownloadBinaries_RejectsWrongChecksum(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.URL.Path, string(downloadedVersion))
		fmt.Fprint(w, "not the pinned archive")
	}))
	defer mirror.Close()
	cacheDirectory := t.TempDir()
	_, err := downloadBinaries(t.Context(), embedded.DownloadProvider{CacheDir: cacheDirectory, BaseURL: mirror.URL})
	require.ErrorContains(t, err, "SHA-256 mismatch")
	unpackedFiles, _ := filepath.Glob(filepath.Join(cacheDirectory, "*", "*"))
	require.Empty(t, unpackedFiles)
}

func TestStart_RejectsDataOfUninstalledVersion(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(directory, "data"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "data", "PG_VERSION"), []byte("11\n"), 0o600))
	_, err := Start(t.Context(), Options{Dir: directory})
	require.ErrorContains(t, err, "PostgreSQL 11, which is not installed")
}
