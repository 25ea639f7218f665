package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/server"
)

type serveCommand struct {
	databaseFlags
	Listen    string   `default:":8080" env:"MUSTER_LISTEN" help:"The HTTP listen address."`
	Roles     []string `default:"api,matcher,allocator" enum:"api,matcher,allocator" env:"MUSTER_ROLES" help:"The roles of this node."`
	PublicURL string   `env:"MUSTER_PUBLIC_URL" placeholder:"URL" help:"The base URL for clients, if it differs from their requests' Host header."`

	MetricsListen string        `env:"MUSTER_METRICS_LISTEN" placeholder:"ADDRESS" help:"A private address on which to serve /metrics and the probes without a key."`
	DrainDelay    time.Duration `default:"5s" env:"MUSTER_DRAIN_DELAY" help:"How long an API node fails /readyz and keeps serving after SIGTERM."`
	IdleTimeout   time.Duration `env:"MUSTER_IDLE_TIMEOUT" help:"How long an idle HTTP connection stays open: 16m by default. It must exceed the load balancer's keep-alive timeout."`
}

// Validate is called by kong after parsing.
func (c *serveCommand) Validate() error {
	if c.DrainDelay < 0 {
		return fmt.Errorf("--drain-delay is %s, and must not be negative", c.DrainDelay)
	}
	if c.IdleTimeout < 0 {
		return fmt.Errorf("--idle-timeout is %s, and must not be negative", c.IdleTimeout)
	}
	return server.ValidatePublicURL(c.PublicURL)
}

func (c *serveCommand) Run(ctx context.Context, log *slog.Logger) error {
	if os.Getenv("GOGC") == "" {
		go node.TuneGCPercent(ctx)
	}

	database, err := c.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer database.Close()

	options := node.Options{
		Options:     server.Options{Version: getVersion(), PublicURL: c.PublicURL},
		Roles:       c.Roles,
		DrainDelay:  c.DrainDelay,
		IdleTimeout: c.IdleTimeout,
	}
	if c.MetricsListen != "" {
		var listenConfig net.ListenConfig
		options.MetricsListener, err = listenConfig.Listen(ctx, "tcp", c.MetricsListen)
		if err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		defer options.MetricsListener.Close()
	}

	musterNode, err := node.New(ctx, database, options, log)
	if err != nil {
		return err
	}
	listener, err := openListener(ctx, c.Listen)
	if err != nil {
		return err
	}

	address := listener.Addr().String()
	version := options.Version
	log.InfoContext(ctx, "serving", "address", address, "node", database.Node, "roles", c.Roles, "version", version)
	return musterNode.Run(ctx, listener)
}

// openListener disables TCP keep-alive and Multipath TCP, which together cost five system calls for each connection.
// Every connection already has its own pings or timeouts.
func openListener(ctx context.Context, address string) (net.Listener, error) {
	listenConfig := net.ListenConfig{KeepAlive: -1}
	listenConfig.SetMultipathTCP(false)
	return listenConfig.Listen(ctx, "tcp", address)
}
