package agent

import (
	"context"
	"net"
	"net/http"
	"time"
)

// Limits of the relay and the probe. They bound what a slow or idle client can hold.
const (
	httpReadHeaderTimeout = 5 * time.Second
	httpIdleTimeout       = 30 * time.Second
	maxHTTPHeaderBytes    = 16 << 10
)

// serveHTTP serves handler on listener until ctx is cancelled.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: httpReadHeaderTimeout,
		IdleTimeout:       httpIdleTimeout,
		MaxHeaderBytes:    maxHTTPHeaderBytes,
	}
	cancelClose := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer cancelClose()
	_ = server.Serve(listener) // Serve returns only after Close.
}
