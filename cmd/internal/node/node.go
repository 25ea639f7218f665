// Package node wires the roles of one Muster process together.
package node

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/allocator"
	"github.com/muster/muster/db"
	"github.com/muster/muster/db/history"
	"github.com/muster/muster/db/lease"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher"
	"github.com/muster/muster/server"
)

// The roles that a node can have.
const (
	RoleAPI       = "api"
	RoleMatcher   = "matcher"
	RoleAllocator = "allocator"
)

const (
	// shutdownTimeout bounds the wait for requests and sockets to finish.
	shutdownTimeout         = 10 * time.Second
	socketClosePollInterval = 10 * time.Millisecond
)

// Options are a node's settings.
type Options struct {
	server.Options
	Roles []string // empty means all roles
	// MetricsListener, if not nil, serves /metrics and the probes without authentication. Run closes it.
	MetricsListener net.Listener
	// DrainDelay is how long a node with the api role fails its readiness probe before its listener closes.
	DrainDelay time.Duration
	// IdleTimeout closes an idle HTTP connection. Zero selects defaultIdleTimeout.
	IdleTimeout time.Duration
}

func (o Options) hasRole(role string) bool {
	return len(o.Roles) == 0 || slices.Contains(o.Roles, role)
}

// Node is one Muster process.
type Node struct {
	*Services

	options    Options
	log        *slog.Logger
	mux        *http.ServeMux
	api        *server.Server          // nil without RoleAPI
	loops      []func(context.Context) // each runs until its context is cancelled
	isStopping atomic.Bool
}

// New checks the schema, reads the configuration and wires the components of the node's roles. It starts nothing.
func New(ctx context.Context, database *db.DB, options Options, log *slog.Logger) (*Node, error) {
	if err := database.CheckSchema(ctx); err != nil {
		return nil, err
	}
	if err := database.SyncClock(ctx); err != nil {
		return nil, err
	}
	services := NewServices(database, log)
	if err := services.Configs.Refresh(ctx); err != nil {
		return nil, err
	}

	n := &Node{Services: services, options: options, log: log}
	n.mux = n.newProbeMux()
	n.addCommonLoops()
	if err := n.mountRoutes(ctx); err != nil {
		return nil, err
	}
	if options.MetricsListener != nil {
		n.addLoop(n.serveMetrics)
	}
	if options.hasRole(RoleMatcher) {
		n.addLoop(matcher.New(database, n.Notifier, n.Configs, n.Store, log).Run)
	}
	if options.hasRole(RoleAllocator) {
		n.addLoop(allocator.New(database, n.Notifier, n.Configs, n.Store, log).Run)
	}
	return n, nil
}

// addCommonLoops adds the loops that every node runs, whatever its roles.
func (n *Node) addCommonLoops() {
	n.addLoop(n.Notifier.Run)
	n.addLoopWithLogger(n.ConfigStore.Run)
	n.addLoopWithLogger(history.NewMaintainer(n.DB, n.ConfigStore).Run)
	n.addLoopWithLogger(n.DB.RunClockSync)
	n.addLoop(func(ctx context.Context) { lease.TerminateStaleNodes(ctx, n.DB, n.log) })
	n.addLoopWithLogger(db.NewLongTransactionMonitor(n.DB).Run)
}

// mountRoutes adds the API and its loops to a node with RoleAPI, and only /metrics to any other node.
func (n *Node) mountRoutes(ctx context.Context) error {
	if !n.options.hasRole(RoleAPI) {
		reloadKeys, err := server.MountMetrics(ctx, n.mux, n.DB, n.Notifier, n.Configs, n.log)
		if err != nil {
			return err
		}
		n.addLoop(reloadKeys)
		return nil
	}

	apiServer, err := server.New(ctx, n.DB, n.Notifier, n.Configs, n.Store, n.options.Options, n.log)
	if err != nil {
		return err
	}
	n.api = apiServer
	n.mux.Handle("/", apiServer)
	n.addLoop(apiServer.Run)
	n.addLoopWithLogger(store.NewSweeper(n.Store).Run)
	return nil
}

func (n *Node) addLoop(loop func(context.Context)) {
	n.loops = append(n.loops, loop)
}

func (n *Node) addLoopWithLogger(loop func(context.Context, *slog.Logger)) {
	n.addLoop(func(ctx context.Context) { loop(ctx, n.log) })
}

// Run serves on listener until ctx is cancelled or serving fails. It then shuts down in this order:
//
//  1. It fails the readiness probe and keeps serving for Options.DrainDelay, unless serving has failed.
//  2. It closes the listener and the sockets, and waits up to shutdownTimeout for requests to finish.
//  3. It stops the loops, on which those requests depend, and waits for them.
//  4. It sends the notifications that are still queued.
func (n *Node) Run(ctx context.Context, listener net.Listener) error {
	loopCtx, stopLoops := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	for _, loop := range n.loops {
		loops.Go(func() { loop(loopCtx) })
	}

	httpServer := n.newHTTPServer(http.HandlerFunc(n.servePublicRequest))
	serveResult := make(chan error, 1)
	go func() { serveResult <- httpServer.Serve(listener) }()

	var serveErr error
	select {
	case serveErr = <-serveResult:
	case <-ctx.Done():
		n.drainTraffic(loopCtx)
	}

	n.shutDownHTTP(loopCtx, httpServer)
	stopLoops()
	loops.Wait()

	flushErr := n.Notifier.Flush(loopCtx)
	if db.IsUnavailable(flushErr) {
		return serveErr // other nodes poll for the changes
	}
	return errors.Join(serveErr, flushErr)
}

func (n *Node) shutDownHTTP(ctx context.Context, httpServer *http.Server) {
	ctx, cancel := context.WithTimeout(ctx, shutdownTimeout)
	defer cancel()

	n.isStopping.Store(true)
	if n.api != nil {
		n.api.Shutdown()
	}
	if err := httpServer.Shutdown(ctx); err != nil {
		_ = httpServer.Close()
	}

	// http.Server.Shutdown does not wait for hijacked connections.
	for n.api != nil && n.api.SocketCount() > 0 && ctx.Err() == nil {
		time.Sleep(socketClosePollInterval)
	}
}
