package db

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// tcpTimeout closes a connection whose peer has acknowledged no packet for this long. A server that is only slow
	// still acknowledges packets.
	tcpTimeout = 4 * time.Second

	// keepAliveInterval is the idle time before the first keep-alive probe, and the interval between probes.
	keepAliveInterval = time.Second
	// keepAliveProbeCount makes an idle connection fail after tcpTimeout.
	keepAliveProbeCount = int(tcpTimeout/keepAliveInterval) - 1

	// A server that has failed gets one connection attempt in each backoff period. Other attempts fail immediately with
	// its last error. Each attempt costs the server a process, so unlimited retries would slow the recovery or the
	// promotion that they wait for.
	backoffAfterRefusal = 100 * time.Millisecond
	backoffAfterTimeout = 2 * time.Second
)

// dialer makes all of a node's database connections, and backs off from servers that fail.
type dialer struct {
	netDialer net.Dialer

	mutex            sync.Mutex
	failureByAddress map[string]dialFailure
}

// dialFailure is the latest error of a server that has not accepted a connection since.
type dialFailure struct {
	err           error
	lastAttemptAt time.Time
}

func (f dialFailure) isBackingOff() bool {
	backoff := backoffAfterRefusal
	if isNetworkTimeout(f.err) {
		backoff = backoffAfterTimeout
	}
	return time.Since(f.lastAttemptAt) < backoff
}

func isNetworkTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

func newDialer(timeout time.Duration) *dialer {
	keepAlive := net.KeepAliveConfig{
		Enable:   true,
		Idle:     keepAliveInterval,
		Interval: keepAliveInterval,
		Count:    keepAliveProbeCount,
	}
	return &dialer{
		netDialer:        net.Dialer{Timeout: timeout, Control: setTCPUserTimeout, KeepAliveConfig: keepAlive},
		failureByAddress: map[string]dialFailure{},
	}
}

// dial is the DialFunc of pgx.
func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := d.beginAttempt(address); err != nil {
		return nil, err
	}

	startedAt := time.Now()
	conn, err := d.netDialer.DialContext(ctx, network, address)
	if err != nil {
		// A cancellation, or an early deadline of the caller, says nothing about the server.
		isCallerDeadline := isNetworkTimeout(err) && time.Since(startedAt) < d.netDialer.Timeout/2
		if !isCallerDeadline && !errors.Is(err, context.Canceled) {
			d.recordResult(address, err)
		}
		return nil, err
	}

	// validateConnection records the result under the remote address, so it cannot clear a failure under another name.
	if conn.RemoteAddr().String() != address {
		d.recordResult(address, nil)
	}
	return conn, nil
}

// validateConnection is the ValidateConnect hook of pgx. It rejects a standby, whose advisory locks would not exclude
// the nodes that are connected to the primary.
func (d *dialer) validateConnection(ctx context.Context, conn *pgconn.PgConn) error {
	err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
	if ctx.Err() == nil {
		d.recordResult(conn.Conn().RemoteAddr().String(), err)
	}
	return err
}

// beginAttempt returns the last error of address during its backoff period. Otherwise it returns nil and, if address
// is failing, starts the next backoff period.
func (d *dialer) beginAttempt(address string) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	failure, isFailing := d.failureByAddress[address]
	if !isFailing {
		return nil
	}
	if failure.isBackingOff() {
		return failure.err
	}
	failure.lastAttemptAt = time.Now()
	d.failureByAddress[address] = failure
	return nil
}

// recordResult starts a backoff period for address, or clears its failure if err is nil.
func (d *dialer) recordResult(address string, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	if err == nil {
		delete(d.failureByAddress, address)
		return
	}
	d.failureByAddress[address] = dialFailure{err: err, lastAttemptAt: time.Now()}
}
