package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const readinessTimeout = 2 * time.Second

func (n *Node) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if err := n.checkReadiness(r.Context()); err != nil {
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// checkReadiness returns the reason that the node cannot serve. It omits the driver's error, which names the database's
// host and user, because /readyz needs no key.
func (n *Node) checkReadiness(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readinessTimeout)
	defer cancel()

	if n.isStopping.Load() {
		return errors.New("the node is shutting down")
	}
	if err := n.DB.Pool().Ping(ctx); err != nil {
		return fmt.Errorf("the database ping failed or took over %s", readinessTimeout)
	}
	if !n.Notifier.IsListening() {
		return errors.New("the LISTEN connection for database notifications is not established")
	}
	return nil
}
