// Package dev runs all of Muster on one machine: a private PostgreSQL, a node, and agents that host the example game.
package dev

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

// ExampleConfig is a copy of the muster.yaml at the repository root, which go:embed cannot reach. A test compares them.
//
//go:generate cp ../../../muster.yaml example.yaml
//go:embed example.yaml
var ExampleConfig []byte

// Options configure Run.
type Options struct {
	ConfigName   string // identifies the configuration in messages
	ConfigSource []byte
	Listen       string
	DataDir      string // holds the database, the admin key and the agents' files
	Demo         bool   // adds simulated players
	Version      string
	// GameCommand starts a game server. {port} is replaced by its port.
	GameCommand []string
}

// Run serves until ctx is cancelled, and returns when every process that it started has exited.
func Run(ctx context.Context, options Options, out io.Writer, log *slog.Logger) error {
	// The configuration and the address are checked first, because starting PostgreSQL is slow.
	if _, err := rules.Load(options.ConfigName, options.ConfigSource); err != nil {
		return err
	}
	var listenConfig net.ListenConfig
	listener, err := listenConfig.Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()

	if err := createDataDir(options.DataDir); err != nil {
		return err
	}
	postgres, err := localpg.Start(ctx, localpg.Options{Dir: filepath.Join(options.DataDir, "postgres")})
	if err != nil {
		return err
	}

	env := &environment{options: options, databaseURL: postgres.URL(), out: out, log: log}
	serveErr := env.runNodeAndClients(ctx, listener)
	stopErr := postgres.Stop()
	return errors.Join(serveErr, stopErr)
}

// environment is the node and its clients, on a running PostgreSQL.
type environment struct {
	options     Options
	databaseURL string
	out         io.Writer
	log         *slog.Logger
}

func (e *environment) runNodeAndClients(ctx context.Context, listener net.Listener) error {
	database, err := db.Open(ctx, e.databaseURL, "")
	if err != nil {
		return err
	}
	defer database.Close()

	services := node.NewServices(database, e.log)
	settings, err := e.prepareDatabase(ctx, services)
	if err != nil {
		return err
	}
	adminKey, err := e.loadOrCreateAdminKey(ctx, services)
	if err != nil {
		return err
	}
	nodeOptions := node.Options{Options: server.Options{Version: e.options.Version}}
	musterNode, err := node.New(ctx, database, nodeOptions, e.log)
	if err != nil {
		return err
	}

	// The node stops after its clients, which need it to deregister their servers and cancel their tickets.
	clientsCtx, stopClients := context.WithCancel(ctx)
	nodeCtx, stopNode := context.WithCancel(context.WithoutCancel(ctx))
	nodeResult := make(chan error, 1)
	go func() {
		defer stopClients()
		nodeResult <- musterNode.Run(nodeCtx, listener)
	}()

	muster := client.New("http://"+listener.Addr().String(), adminKey)
	e.printBanner(muster, settings)
	clientsErr := e.runClients(clientsCtx, muster, settings)

	stopNode()
	nodeErr := <-nodeResult
	return errors.Join(clientsErr, nodeErr)
}

// createDataDir adds a .gitignore to a new directory, to keep the key and the database out of an enclosing repository.
func createDataDir(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o600)
}

// prepareDatabase migrates, removes stale hosts, and applies and returns the configuration.
func (e *environment) prepareDatabase(ctx context.Context, services *node.Services) (*config.Config, error) {
	if _, err := services.DB.Migrate(ctx); err != nil {
		return nil, err
	}
	applied, err := services.Configs.Apply(ctx, e.options.ConfigName, e.options.ConfigSource)
	if err != nil {
		return nil, err
	}
	if err := removeStaleHosts(ctx, services); err != nil {
		return nil, err
	}
	return applied.Config, nil
}

// loadOrCreateAdminKey returns the key of the previous run if it is still valid, and otherwise saves a new one.
func (e *environment) loadOrCreateAdminKey(ctx context.Context, services *node.Services) (string, error) {
	authenticator, err := auth.New(ctx, services.DB, services.Notifier, services.Configs, e.log)
	if err != nil {
		return "", err
	}
	defer authenticator.Close()

	// A missing or unreadable file gives an empty key, which fails authentication.
	keyPath := filepath.Join(e.options.DataDir, "key")
	content, _ := os.ReadFile(keyPath) //nolint:gosec // the path is in the user's own data directory
	savedKey := strings.TrimSpace(string(content))
	if _, err := authenticator.Authenticate(ctx, savedKey); err == nil {
		return savedKey, nil
	}

	key, err := authenticator.Keys.Create(ctx, "muster dev", auth.Admin)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(keyPath, []byte(key+"\n"), 0o600); err != nil {
		return "", err
	}
	return key, nil
}

func (e *environment) printBanner(muster *client.Client, settings *config.Config) {
	modes := strings.Join(slices.Sorted(maps.Keys(settings.Modes)), ", ")
	fmt.Fprintf(e.out, `Muster is running with %[4]s (%[5]s). Ctrl-C stops it.

  Console        %[1]s/console/#key=%[2]s
  API reference  %[1]s/console/reference/

  export MUSTER_URL=%[1]s
  export MUSTER_API_KEY=%[2]s
  export MUSTER_DATABASE_URL='%[3]s'

`, muster.URL, muster.Token, e.databaseURL, e.options.ConfigName, modes)
}
