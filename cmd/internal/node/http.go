package node

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// defaultIdleTimeout exceeds the keep-alive timeouts of load balancers, such as Google's 600 s. If the node closed an
// idle connection first, a request that the balancer sent at that moment would get a 502.
const defaultIdleTimeout = 16 * time.Minute

// These limits bound what a slow or oversized request can hold.
const (
	readHeaderTimeout = 10 * time.Second
	readTimeout       = 30 * time.Second
	maxHeaderBytes    = 64 << 10
)

func (n *Node) newHTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: readHeaderTimeout,
		ReadTimeout:       readTimeout,
		IdleTimeout:       cmp.Or(n.options.IdleTimeout, defaultIdleTimeout),
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
	}
}

// newProbeMux returns a mux with the liveness and readiness routes.
func (n *Node) newProbeMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", n.serveReadiness)
	return mux
}

// servePublicRequest asks each client of a draining node to send its next request on a new connection.
func (n *Node) servePublicRequest(w http.ResponseWriter, r *http.Request) {
	if n.isStopping.Load() {
		w.Header().Set("Connection", "close")
	}
	n.mux.ServeHTTP(w, r)
}

// serveMetrics serves the probes and /metrics without authentication on Options.MetricsListener, until ctx is done.
func (n *Node) serveMetrics(ctx context.Context) {
	mux := n.newProbeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	metricsServer := n.newHTTPServer(mux)
	context.AfterFunc(ctx, func() { _ = metricsServer.Close() })

	err := metricsServer.Serve(n.options.MetricsListener)
	if ctx.Err() == nil {
		n.log.ErrorContext(ctx, "serve the metrics listener", "error", err)
	}
}

// drainTraffic fails the readiness probe and keeps serving for Options.DrainDelay, so that a load balancer stops
// routing to the node before its listener closes. A node without the api role has no traffic to drain.
func (n *Node) drainTraffic(ctx context.Context) {
	n.isStopping.Store(true)
	if n.api == nil || n.options.DrainDelay <= 0 {
		return
	}

	delay := n.options.DrainDelay
	n.log.InfoContext(ctx, "draining before shutdown; a second signal exits immediately", "drain_delay", delay.String())
	time.Sleep(delay)
}
