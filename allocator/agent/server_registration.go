package agent

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/muster/muster/server/api"
)

// startServers registers up to serverCount servers as booting, and starts a supervisor for each that Muster accepts.
func (a *Agent) startServers(ctx context.Context, serverCount int) {
	startedAt := time.Now()
	var ports []*reservedPort
	var requests []api.ServerRequest
	for range serverCount {
		port, err := a.ports.reservePort()
		if err != nil {
			a.reportFailure(ctx, startedAt, err)
			break
		}
		ports = append(ports, port)
		requests = append(requests, a.newServerRequest(port.number))
	}

	// The registration is not retried. If the request is lost, the next heartbeat response requests the servers again.
	// If the response is lost, the next heartbeat response lists them, and they are deregistered as orphans.
	requestCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	results, err := a.muster.RegisterServers(requestCtx, requests)
	if err != nil {
		for _, port := range ports {
			port.releaseLock()
		}
		return
	}

	for i, port := range ports {
		result := results[i]
		if result.Server != nil {
			a.addServer(ctx, newGameServer(*result.Server, a.host, port, startedAt))
			continue
		}
		port.releaseLock()
		if result.Error.Code != api.CodeWrongState && !isGone(result.Error) {
			a.reportFailure(ctx, startedAt, fmt.Errorf("register a server: %w", result.Error))
		}
	}
}

func (a *Agent) newServerRequest(portNumber int) api.ServerRequest {
	request := api.ServerRequest{
		Fleet:      a.options.Fleet,
		Datacenter: a.options.Datacenter,
		Build:      a.options.Build,
		HostID:     a.host.HostID,
		Booting:    true,
		Unmodified: a.options.Unmodified,
		Address:    net.JoinHostPort(a.options.Host, strconv.Itoa(portNumber)),
	}
	if a.pod != nil {
		request.Address = a.pod.address
		request.BootSeconds = a.pod.startupTime.Seconds()
	}
	return request
}

// addServer assigns a slot to a registered server, and starts its supervisor.
func (a *Agent) addServer(ctx context.Context, server *gameServer) {
	a.mu.Lock()
	a.servers[server.ServerID] = server
	if a.pod != nil {
		a.pod.used = true
	}
	a.mu.Unlock()
	a.serverTasks.Go(func() { a.superviseServer(context.WithoutCancel(ctx), server) })
}

// deregisterServer makes one attempt to remove a server from Muster. After a failure, reconcileServers retries.
func (a *Agent) deregisterServer(ctx context.Context, serverID api.ID) {
	err := callWithTimeout(ctx, func(ctx context.Context) error { return a.muster.RemoveServer(ctx, serverID) })
	if err != nil {
		a.needsReconcile.Store(true)
	}
}
