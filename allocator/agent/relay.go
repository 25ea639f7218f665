package agent

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/server/api"
)

// minHeartbeatsPerTimeout limits the relay's long polls to a fraction of heartbeat_timeout, so that a server that
// polls continuously never times out.
const minHeartbeatsPerTimeout = 4

// relayOperation handles the decoded request of an authenticated server.
type relayOperation[Request, Response any] func(context.Context, *gameServer, Request) (*Response, error)

// startRelay serves the two routes that game servers call, until ctx is cancelled. The agent answers heartbeats
// itself, and forwards reports to Muster.
func (a *Agent) startRelay(ctx context.Context, services *sync.WaitGroup) error {
	var listenConfig net.ListenConfig
	listener, err := listenConfig.Listen(ctx, "tcp", a.options.Relay)
	if err != nil {
		return fmt.Errorf("listen on --relay %s: %w", a.options.Relay, err)
	}
	a.relayURL = "http://" + listener.Addr().String()

	mux := http.NewServeMux()
	mux.Handle("POST /api/fleet/servers/{id}/heartbeat", newRelayHandler(a, a.answerHeartbeat))
	mux.Handle("POST /api/fleet/servers/{id}/report", newRelayHandler(a, a.forwardReport))
	services.Go(func() { serveHTTP(ctx, listener, mux) })
	return nil
}

// newRelayHandler returns a handler that authenticates the server, decodes the request and calls operation.
func newRelayHandler[Request, Response any](
	agent *Agent,
	operation relayOperation[Request, Response],
) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		server, err := agent.authenticateServer(r)
		if err != nil {
			writeProblem(w, err)
			return
		}
		server.updateStatus(func(status *serverStatus) { status.lastRequestAt = time.Now() })

		r.Body = http.MaxBytesReader(w, r.Body, api.MaxBodyBytes)
		body, err := io.ReadAll(r.Body)
		if err != nil {
			writeProblem(w, api.Refuse(api.CodeTooLarge, "%v", err).About("body"))
			return
		}
		var request Request
		if err := api.Decode(body, &request); err != nil {
			writeProblem(w, err)
			return
		}

		response, err := operation(r.Context(), server, request)
		if err != nil {
			writeProblem(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, response) // The server may have disconnected.
	}
}

// authenticateServer returns the server that the request's path names, if the request has that server's token.
func (a *Agent) authenticateServer(r *http.Request) (*gameServer, error) {
	var serverID api.ID
	_ = serverID.UnmarshalText([]byte(r.PathValue("id"))) // An invalid ID leaves 0, which no server has.
	server := a.getServer(serverID)
	if server != nil {
		actualHeader := []byte(r.Header.Get("Authorization"))
		expectedHeader := []byte("Bearer " + server.Token)
		if subtle.ConstantTimeCompare(actualHeader, expectedHeader) == 1 {
			return server, nil
		}
	}
	return nil, api.Refuse(
		api.CodeUnauthorized,
		"expected MUSTER_SERVER_ID in the path, and MUSTER_SERVER_TOKEN in an Authorization: Bearer header",
	)
}

// writeProblem sends err if it is an *api.Problem. Any other error means that an upstream request got no response.
func writeProblem(w http.ResponseWriter, err error) {
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok {
		problem = api.Refuse(api.CodeUnavailable, "Muster cannot be reached; retry the request")
	}
	w.Header().Set("Content-Type", problem.ContentType(""))
	w.WriteHeader(problem.Status)
	_ = json.MarshalWrite(w, problem) // The server may have disconnected.
}

// answerHeartbeat answers a server's long poll from the agent's copy of its status. It waits until the status differs
// from the version in heartbeat.Cursor, or the poll times out.
func (a *Agent) answerHeartbeat(
	ctx context.Context,
	server *gameServer,
	heartbeat api.Heartbeat,
) (*api.HeartbeatReply, error) {
	maxWait := min(heartbeat.Wait(), server.heartbeatTimeout/minHeartbeatsPerTimeout)
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()

	for {
		status, changed := server.watchStatus()
		reply := &api.HeartbeatReply{Cursor: strconv.Itoa(status.version)}
		isUpToDate := heartbeat.Cursor == reply.Cursor

		// A server that is gone first gets the update that it has missed, such as the start of its match.
		if status.gone && (heartbeat.Cursor == "" || isUpToDate) {
			return nil, api.Refuse(
				api.CodeGone,
				"this server is no longer registered; finish the current match and exit",
			)
		}
		if !isUpToDate {
			if status.hasBeenUsed() && !a.options.Reuse {
				status.Retiring = true
			}
			reply.Servers = []api.Server{status.Server}
			return reply, nil
		}

		select {
		case <-changed:
		case <-ctx.Done():
			return reply, nil
		}
	}
}

// forwardReport records a server's report and sends it to Muster. Without Options.Reuse, a server that has had a match
// cannot become ready again.
func (a *Agent) forwardReport(ctx context.Context, server *gameServer, report api.Report) (*api.ReportReply, error) {
	report.ServerID = server.ServerID
	previousStatus := server.getStatus()
	if previousStatus.hasBeenUsed() && !a.options.Reuse {
		report.Ready = false
	}
	if report.Ready && a.pod != nil {
		if err := a.pod.markReserved(ctx); err != nil {
			return nil, err
		}
	}

	// The status is updated first, because a heartbeat response may bring the next match before this request returns.
	server.updateStatus(func(status *serverStatus) {
		if report.Ready && !status.hasBeenReady() {
			status.readyAt = time.Now()
		}
		if report.Ended != nil && status.hasMatch(report.MatchID) {
			status.matchEnded = true
		}
	})

	// The server's own token stays valid if the fleet key is revoked.
	serverClient := *a.muster
	serverClient.Token = server.Token
	return serverClient.Report(ctx, report)
}
