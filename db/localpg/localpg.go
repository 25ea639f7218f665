// Package localpg runs a private PostgreSQL server for `muster dev`, tests and benchmarks. The server listens only on
// loopback, requires a password, and stops when the process that started it exits or is killed.
package localpg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	startTimeout      = 2 * time.Minute
	readyPollInterval = 25 * time.Millisecond
	// logTailLineCount is the number of log lines that the error of a failed start quotes.
	logTailLineCount = 3
)

// The entries of Options.Dir.
const (
	dataDirectoryName    = "data"
	stagingDirectoryName = "draft"
	passwordFileName     = "password"
	logFileName          = "postgres.log"
)

// defaultSettings suit small tables with a high update rate. They keep PostgreSQL's durability: fsync is on.
var defaultSettings = map[string]string{
	"listen_addresses":        "127.0.0.1",
	"unix_socket_directories": "",
	"max_connections":         "200",
	"shared_buffers":          "256MB",
	"max_wal_size":            "4GB",
	"autovacuum_naptime":      "5s",
	"jit":                     "off",
	"log_checkpoints":         "off",
}

// Options configure a Server.
type Options struct {
	// Dir holds the data directory, the password and the log. It is created if it is missing, and reused otherwise.
	Dir string
	// Settings override the defaults of PostgreSQL and of this package, for example {"fsync": "off"}.
	Settings map[string]string
	// StandbyOf, if set, makes a new server a streaming replica of a running one.
	StandbyOf *Server
}

// Server is a private PostgreSQL server. It is not safe for concurrent use.
type Server struct {
	directory    string
	binDirectory string
	port         int
	password     string
	settings     map[string]string
	// process is nil while the server is stopped.
	process *process
}

// Start returns a server that accepts connections. It uses installed binaries if there are any, and downloads them
// otherwise.
func Start(ctx context.Context, options Options) (*Server, error) {
	server := &Server{directory: options.Dir, settings: maps.Clone(defaultSettings)}
	maps.Copy(server.settings, options.Settings)

	if err := server.prepareFiles(ctx, options.StandbyOf); err != nil {
		return nil, fmt.Errorf("prepare PostgreSQL in %s: %w", server.directory, err)
	}
	if err := server.Restart(ctx); err != nil {
		return nil, err
	}
	return server, nil
}

// URL returns the superuser's URL for the database "postgres". Restart does not change it.
func (s *Server) URL() string {
	credentials := url.UserPassword("postgres", s.password)
	return fmt.Sprintf("postgres://%s@127.0.0.1:%d/postgres?sslmode=disable", credentials, s.port)
}

// GetToolPath returns the path of a program of this server's installation, such as pg_dump.
func (s *Server) GetToolPath(name string) string {
	return filepath.Join(s.binDirectory, name)
}

// Stop shuts the server down cleanly, if it is running, and waits until it has exited.
func (s *Server) Stop() error {
	return s.stopProcess(fastShutdown)
}

// Crash stops every process of the server immediately, without a checkpoint, so that Restart must replay the WAL.
func (s *Server) Crash() error {
	return s.stopProcess(immediateShutdown)
}

func (s *Server) stopProcess(mode shutdownMode) error {
	if s.process == nil {
		return nil
	}
	process := s.process
	s.process = nil
	return process.stop(mode)
}

// Restart stops the server if it is running, starts it, and waits until it accepts connections.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Stop(); err != nil {
		return err
	}

	logFile, err := os.OpenFile(filepath.Join(s.directory, logFileName), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}
	defer logFile.Close()

	args := []string{"-D", getChildPath(s.directory, dataDirectoryName), "-p", strconv.Itoa(s.port)}
	for name, value := range s.settings {
		args = append(args, "-c", name+"="+value)
	}
	s.process, err = startProcess(s.directory, s.GetToolPath("postgres"), args, logFile)
	if err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}

	if err := s.waitUntilReady(ctx); err != nil {
		logTail := readLogTail(logFile.Name())
		startErr := fmt.Errorf("start PostgreSQL: %w; the last lines of %s are:\n%s", err, logFile.Name(), logTail)
		stopErr := s.Crash()
		return errors.Join(startErr, stopErr)
	}
	return nil
}

// waitUntilReady polls until a login succeeds. After startTimeout it returns the last connection error.
func (s *Server) waitUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	for {
		conn, err := pgconn.Connect(ctx, s.URL())
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-s.process.exited:
			return errors.New("the server process exited")
		case <-ctx.Done():
			return err
		case <-time.After(readyPollInterval):
		}
	}
}

// readLogTail returns the last lines of the log at path, or "" if it cannot be read.
func readLogTail(path string) string {
	content, _ := os.ReadFile(path) //nolint:gosec // the path of the server's own log
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	firstIndex := max(0, len(lines)-logTailLineCount)
	return strings.Join(lines[firstIndex:], "\n")
}
