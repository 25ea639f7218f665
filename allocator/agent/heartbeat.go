package agent

import (
	"context"
	"time"

	"github.com/muster/muster/server/api"
)

const (
	// reconcileInterval is how often a heartbeat requests the IDs of all the servers registered for this host.
	reconcileInterval = 30 * time.Second
	// rejectedHeartbeatDelay is the delay after Muster has rejected a heartbeat with a permanent error.
	rejectedHeartbeatDelay = time.Second
)

// registerHost registers this machine with Muster, and retries during an outage.
func (a *Agent) registerHost(ctx context.Context) error {
	request := api.HostRequest{
		Fleet:      a.options.Fleet,
		Datacenter: a.options.Datacenter,
		Name:       a.options.Name,
		Build:      a.options.Build,
		Slots:      a.options.Slots,
		Kind:       api.HostAgent,
		Probe:      a.probe,
	}
	if a.pod != nil {
		request.Kind = api.HostAgones
	}

	return a.callWithRetries(ctx, "register", func(ctx context.Context) error {
		host, err := a.muster.RegisterHost(ctx, request)
		if err != nil {
			return err
		}
		a.mu.Lock()
		a.host = *host
		a.mu.Unlock()
		a.log.InfoContext(ctx, "registered", "host_id", host.HostID,
			"fleet", request.Fleet, "datacenter", request.Datacenter, "logs", a.getLogDirectory())
		return nil
	})
}

// runHeartbeatLoop sends heartbeats and applies their responses until ctx is cancelled. It does both on one goroutine,
// so it never reads the number of servers to start while it is still registering those of the previous response.
func (a *Agent) runHeartbeatLoop(ctx context.Context) {
	var cursor string
	var lastLoggedError string
	var reconciledAt time.Time
	for ctx.Err() == nil {
		maxWait := api.LongestPoll
		if a.needsReconcile.Swap(false) {
			reconciledAt = time.Time{}
			maxWait = 0
		}
		isReconcileDue := time.Since(reconciledAt) > reconcileInterval

		reply, err := a.sendHeartbeat(ctx, api.Heartbeat{Cursor: cursor, RollCall: isReconcileDue}, maxWait)
		if isGone(err) {
			cursor = ""
			err = a.reregisterHost(ctx)
		}

		switch {
		case reply != nil:
			cursor = reply.Cursor
			lastLoggedError = ""
			if isReconcileDue {
				reconciledAt = time.Now()
				a.reconcileServers(ctx, reply.Registered)
			}
			a.applyServerUpdates(ctx, reply.Servers)
			a.startRequestedServers(ctx, reply.Start)
		case err != nil && ctx.Err() == nil:
			if err.Error() != lastLoggedError {
				lastLoggedError = err.Error()
				a.log.ErrorContext(ctx, "Muster rejected the agent's request; running matches continue", "error", err)
			}
			sleepContext(ctx, rejectedHeartbeatDelay)
		}
	}
}

// sendHeartbeat adds the host's state to heartbeat, and sends it as a long poll that waits at most maxWait. It returns
// neither a reply nor an error if interruptPoll or ctx cancelled the poll.
func (a *Agent) sendHeartbeat(
	ctx context.Context,
	heartbeat api.Heartbeat,
	maxWait time.Duration,
) (*api.HeartbeatReply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	a.mu.Lock()
	a.interruptPoll = cancel
	recheckDelay := a.backoff.resetIfRecovered(time.Now(), a.servers)
	heartbeat.Error = a.backoff.lastError
	heartbeat.Paused = a.getCapacityLocked() == 0
	hostID := a.host.HostID
	a.mu.Unlock()

	if recheckDelay > 0 {
		maxWait = min(maxWait, recheckDelay)
	}
	if a.pod != nil && !heartbeat.Paused {
		maxWait = retryInterval // Muster never requests a pod's server, so there is no request to wait for.
	}
	heartbeat.WaitSeconds = maxWait.Seconds()

	var reply *api.HeartbeatReply
	err := a.callWithRetries(ctx, "send a heartbeat", func(ctx context.Context) error {
		var err error
		reply, err = a.muster.HostHeartbeat(ctx, hostID, heartbeat)
		// A retry requests the full state immediately: after an outage, the cursor may be from another database.
		heartbeat.WaitSeconds = 0
		heartbeat.Cursor = ""
		return err
	})
	if ctx.Err() != nil {
		return reply, nil
	}
	return reply, err
}

// getCapacityLocked returns the number of servers that may start now. The caller holds a.mu.
func (a *Agent) getCapacityLocked() int {
	if a.hasStoppedStartingLocked() || time.Now().Before(a.backoff.resumeAt) {
		return 0
	}
	return a.options.Slots - len(a.servers)
}

// hasStoppedStartingLocked reports whether the agent will never start another server. The caller holds a.mu.
func (a *Agent) hasStoppedStartingLocked() bool {
	return a.draining || (a.pod != nil && a.pod.used)
}

// applyServerUpdates stores the server states of a heartbeat response, and deregisters the orphans among them.
func (a *Agent) applyServerUpdates(ctx context.Context, updates []api.Server) {
	for _, update := range updates {
		isOrphan := true
		server := a.getServer(update.ServerID)
		if server != nil {
			server.updateStatus(func(status *serverStatus) {
				status.applyUpdate(update)
				isOrphan = status.gone
			})
		}
		if isOrphan {
			a.deregisterOrphan(ctx, update.ServerID)
		}
	}
}

// startRequestedServers starts as many of requestedCount servers as the host has capacity for.
func (a *Agent) startRequestedServers(ctx context.Context, requestedCount int) {
	if a.pod != nil {
		requestedCount = 1 // A pod starts its server without a request.
	}
	a.mu.Lock()
	startCount := min(requestedCount, a.getCapacityLocked(), api.MaxBatch)
	a.mu.Unlock()
	if startCount > 0 {
		a.startServers(ctx, startCount)
	}
}

// reconcileServers compares the agent's servers with those that Muster has registered for this host. It deregisters
// the servers that only Muster has, and marks those that only the agent has as gone.
func (a *Agent) reconcileServers(ctx context.Context, registeredIDs []api.ID) {
	isRegistered := map[api.ID]bool{}
	for _, serverID := range registeredIDs {
		isRegistered[serverID] = true
		if a.getServer(serverID) == nil {
			a.deregisterOrphan(ctx, serverID)
		}
	}
	for _, server := range a.listServers() {
		if !isRegistered[server.ServerID] {
			server.markGone()
		}
	}
}

// deregisterOrphan deregisters, in the background, a server that is registered but cannot take a match. That happens
// when the response to its registration, its deregistration or its binding was lost.
func (a *Agent) deregisterOrphan(ctx context.Context, serverID api.ID) {
	a.serverTasks.Go(func() { a.deregisterServer(context.WithoutCancel(ctx), serverID) })
}

// reregisterHost registers the host again after Muster has removed it. Running matches continue, and keep their slots.
// If the agent will start no more servers, reregisterHost only waits until ctx is cancelled.
func (a *Agent) reregisterHost(ctx context.Context) error {
	for _, server := range a.listServers() {
		server.markGone()
	}

	a.mu.Lock()
	hasStoppedStarting := a.hasStoppedStartingLocked()
	a.mu.Unlock()
	if hasStoppedStarting {
		<-ctx.Done()
		return nil
	}

	a.log.WarnContext(ctx, "the host was removed or exceeded heartbeat_timeout; registering again")
	return a.registerHost(ctx)
}
