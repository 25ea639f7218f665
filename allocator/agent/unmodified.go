package agent

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	sockets "github.com/shirou/gopsutil/v4/net"

	"github.com/muster/muster/server/api"
)

// An unmodified server does not call the relay, so the agent reports its readiness and the end of its match.

const portPollInterval = 200 * time.Millisecond

// watchPorts calls reportBoundServers until ctx is cancelled.
func (a *Agent) watchPorts(ctx context.Context) {
	for ctx.Err() == nil {
		a.reportBoundServers(ctx)
		sleepContext(ctx, portPollInterval)
	}
}

// reportBoundServers reports each booting server whose port is bound as ready. It reads the operating system's socket
// table, because a test bind could take the port from the server, and not every game answers an unknown packet.
func (a *Agent) reportBoundServers(ctx context.Context) {
	bootingServers := slices.DeleteFunc(a.listServers(), func(server *gameServer) bool {
		return server.getStatus().State != api.ServerBooting
	})
	if len(bootingServers) == 0 {
		return
	}

	socketTable, err := sockets.ConnectionsWithContext(ctx, "inet")
	if err != nil && ctx.Err() == nil {
		a.reportFailure(ctx, bootingServers[0].startedAt, fmt.Errorf("list the bound ports: %w", err))
		sleepContext(ctx, minStartDelay)
	}

	for _, server := range bootingServers {
		if !isPortBound(socketTable, server.port.number) {
			continue
		}
		// If the report fails, the server is still booting at the next poll.
		_ = callWithTimeout(ctx, func(ctx context.Context) error {
			_, err := a.forwardReport(ctx, server, api.Report{Ready: true})
			return err
		})
	}
}

// isPortBound reports whether socketTable has a TCP listener or a UDP socket on the port.
func isPortBound(socketTable []sockets.ConnectionStat, portNumber int) bool {
	return slices.ContainsFunc(socketTable, func(socket sockets.ConnectionStat) bool {
		acceptsTraffic := socket.Status == "LISTEN" || socket.Type == syscall.SOCK_DGRAM
		return acceptsTraffic && int(socket.Laddr.Port) == portNumber
	})
}

// reportMatchEnd ends a match with an empty result, and retries for up to requestTimeout. If that fails, the server's
// deregistration ends the match.
func (a *Agent) reportMatchEnd(ctx context.Context, serverID, matchID api.ID) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	report := api.Report{ServerID: serverID, MatchID: matchID, Ended: &api.Result{}}
	_ = a.callWithRetries(ctx, "end a match", func(ctx context.Context) error {
		_, err := a.muster.Report(ctx, report)
		return err
	})
}
