// Package agent runs game server processes on one machine. It needs only HTTP access to Muster and a fleet key.
//
// The agent has three parts:
//
//   - The heartbeat loop (heartbeat.go) keeps one long poll open for the host and all of its servers. The responses
//     carry the servers' states and matches, and the number of servers to start.
//   - A supervisor goroutine for each server (supervise.go) starts its process, and stops it when the server is
//     retired, hangs or has finished its match.
//   - The relay (relay.go) serves the game server routes of Muster's API on this machine. It answers heartbeats
//     itself, so an outage of Muster does not interrupt running games.
package agent

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// drainPollInterval is how often a draining agent checks whether any server is left.
const drainPollInterval = 100 * time.Millisecond

// Subdirectories of Options.Dir.
const (
	portsDirectory   = "ports"   // a lock file for each port
	logsDirectory    = "logs"    // a log file for each server
	serversDirectory = "servers" // a directory for each running server, which contains its roster
)

// Agent hosts the game servers of one fleet and build.
type Agent struct {
	options  Options
	muster   *client.Client
	log      *slog.Logger
	ports    *portPool
	pod      *agonesPod // nil unless Options.Agones is set
	relayURL string
	probe    api.Probe

	// serverTasks tracks the goroutines that supervise or deregister servers.
	serverTasks sync.WaitGroup
	// needsReconcile is set after a failed deregistration: Muster may still list a server that has no process.
	needsReconcile atomic.Bool
	// beginShutdown has the same effect as cancelling the context of Run.
	beginShutdown func()

	mu       sync.Mutex           // guards the following fields
	host     api.HostRegistration // zero until the host is registered
	servers  map[api.ID]*gameServer
	draining bool
	backoff  startBackoff
	// interruptPoll cancels the current long poll, so that the next heartbeat reports a change immediately.
	interruptPoll func()
}

// New validates the options and returns an agent. It starts nothing.
func New(muster *client.Client, options Options, log *slog.Logger) (*Agent, error) {
	if err := options.validateFlags(); err != nil {
		return nil, err
	}
	if err := options.applyDefaults(); err != nil {
		return nil, err
	}

	agent := &Agent{
		options: options,
		muster:  muster,
		log:     log,
		ports: &portPool{
			Ports:         options.Ports,
			host:          options.Host,
			lockDirectory: filepath.Join(options.Dir, portsDirectory),
		},
		servers:       map[api.ID]*gameServer{},
		interruptPoll: func() {},
	}
	if options.Agones {
		agent.pod = newAgonesPod(options.AgonesPort)
	}
	return agent, nil
}

// Run hosts servers until ctx is cancelled. It then drains: it stops idle servers, waits for running matches to end,
// deregisters the host and returns.
func (a *Agent) Run(ctx context.Context) error {
	ctx, a.beginShutdown = context.WithCancel(ctx)
	defer a.beginShutdown()

	// serviceCtx outlives ctx, because games need the relay and the heartbeats during the drain.
	serviceCtx, stopServices := context.WithCancel(context.WithoutCancel(ctx))
	var services sync.WaitGroup
	defer services.Wait()
	defer stopServices()

	if err := a.startUp(ctx, serviceCtx, &services); err != nil {
		if ctx.Err() != nil {
			return nil // Shutdown was requested during startup.
		}
		return err
	}

	heartbeatCtx, stopHeartbeats := context.WithCancel(serviceCtx)
	var heartbeatLoop sync.WaitGroup
	heartbeatLoop.Go(func() { a.runHeartbeatLoop(heartbeatCtx) })

	<-ctx.Done()
	a.drainServers(serviceCtx)
	stopHeartbeats()
	heartbeatLoop.Wait()

	a.stopAllServers()
	a.serverTasks.Wait()
	return a.deregisterHost(serviceCtx)
}

// startUp starts the listeners and watchers, which run until serviceCtx is cancelled, and registers the host.
// Cancelling ctx aborts the startup.
func (a *Agent) startUp(ctx, serviceCtx context.Context, services *sync.WaitGroup) error {
	for _, directory := range []string{portsDirectory, logsDirectory, serversDirectory} {
		if err := os.MkdirAll(filepath.Join(a.options.Dir, directory), 0o700); err != nil {
			return err
		}
	}

	if a.pod != nil {
		services.Go(func() { a.pod.sendHealthPings(serviceCtx) })
		if err := a.waitForPodAddress(ctx); err != nil {
			return err
		}
		services.Go(func() { a.watchPodDeletion(serviceCtx) })
	}
	a.removeUnstartedContainers(ctx)

	if err := a.startRelay(serviceCtx, services); err != nil {
		return err
	}
	if !a.options.NoProbe {
		if err := a.startProbe(serviceCtx, services); err != nil {
			return err
		}
	}
	if a.options.Unmodified {
		services.Go(func() { a.watchPorts(serviceCtx) })
	}
	return a.registerHost(ctx)
}

// drainServers asks Muster to drain the host, and waits until no server is left or Options.DrainTimeout has passed.
func (a *Agent) drainServers(ctx context.Context) {
	if a.options.DrainTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.options.DrainTimeout)
		defer cancel()
	}

	a.mu.Lock()
	a.draining = true
	hostID := a.host.HostID
	serverCount := len(a.servers)
	a.mu.Unlock()
	a.log.InfoContext(ctx, "draining", "servers", serverCount)

	// Muster retires the idle servers, because only it can distinguish them from servers that were just bound to a
	// match. If it is unreachable for requestTimeout, it is unlikely to be binding any, and the agent stops them
	// itself.
	idleStopTimer := time.AfterFunc(requestTimeout, a.stopIdleServers)
	defer idleStopTimer.Stop()

	requestDrain := func(ctx context.Context) error {
		_, err := a.muster.DrainHost(ctx, hostID)
		return err
	}
	needsDrainRequest := hostID != 0
	for len(a.listServers()) > 0 && ctx.Err() == nil {
		if needsDrainRequest {
			if err := callWithTimeout(ctx, requestDrain); err != nil {
				sleepContext(ctx, retryInterval)
			} else {
				needsDrainRequest = false
			}
		}
		sleepContext(ctx, drainPollInterval)
	}
}

// deregisterHost removes the host from Muster and, on Agones, shuts the pod down.
func (a *Agent) deregisterHost(ctx context.Context) error {
	if a.host.HostID != 0 {
		err := callWithTimeout(ctx, func(ctx context.Context) error { return a.muster.RemoveHost(ctx, a.host.HostID) })
		if err != nil {
			a.log.WarnContext(ctx, "could not deregister the host; it expires after heartbeat_timeout", "error", err)
		}
	}
	if a.pod != nil {
		return callWithTimeout(ctx, a.pod.shutDown)
	}
	return nil
}

// stopAllServers asks the supervisor of every server to stop its process.
func (a *Agent) stopAllServers() {
	for _, server := range a.listServers() {
		server.updateStatus(func(status *serverStatus) { status.stopRequested = true })
	}
}

// stopIdleServers asks the supervisor of every server without a match to stop its process.
func (a *Agent) stopIdleServers() {
	for _, server := range a.listServers() {
		server.updateStatus(func(status *serverStatus) {
			if status.Match == nil {
				status.stopRequested = true
			}
		})
	}
}

func (a *Agent) listServers() []*gameServer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.servers))
}

// getServer returns nil if the agent runs no server with this ID.
func (a *Agent) getServer(serverID api.ID) *gameServer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.servers[serverID]
}
