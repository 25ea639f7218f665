package localpg

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

const (
	minPort   = 15000
	portCount = 10000
	// portStride is coprime with portCount, so the sequence of candidates visits every port.
	portStride      = 37
	maxPortAttempts = 100
)

// A caller may leave its port unbound for a while, so a process tries every other port before it returns one again.
var (
	firstPortOffset  = rand.IntN(portCount)
	portAttemptCount atomic.Int32
)

// FindFreePort returns a loopback port on which nothing listens. It is below the range of ephemeral ports, so no outgoing
// connection takes it while its server is stopped.
func FindFreePort(ctx context.Context) (int, error) {
	var listenConfig net.ListenConfig
	var lastErr error
	for range maxPortAttempts {
		attempt := int(portAttemptCount.Add(1))
		port := minPort + (firstPortOffset+portStride*attempt)%portCount

		listener, err := listenConfig.Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			return port, listener.Close()
		}
		lastErr = err
	}
	return 0, fmt.Errorf("find a free port: %w", lastErr)
}
