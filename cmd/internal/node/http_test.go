package node

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNewHTTPServer_IdleTimeoutExceedsBalancerKeepAlive(t *testing.T) {
	t.Parallel()
	const googleKeepAliveTimeout = 600 * time.Second
	n := &Node{log: slog.New(slog.DiscardHandler)}
	require.Greater(t, n.newHTTPServer(nil).IdleTimeout, googleKeepAliveTimeout)

	n.options.IdleTimeout = 2 * time.Hour
	require.Equal(t, 2*time.Hour, n.newHTTPServer(nil).IdleTimeout)
}
