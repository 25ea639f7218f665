package db

import (
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// setTCPUserTimeout applies tcpTimeout to a connection with unacknowledged data. Keep-alive probes do not cover that
// case, and Linux would retransmit the data for 15 minutes.
func setTCPUserTimeout(network, _ string, conn syscall.RawConn) error {
	if !strings.HasPrefix(network, "tcp") {
		return nil
	}

	timeoutMilliseconds := int(tcpTimeout.Milliseconds())
	var setsockoptErr error
	err := conn.Control(func(fd uintptr) {
		setsockoptErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, timeoutMilliseconds)
	})
	if err != nil {
		return err
	}
	return setsockoptErr
}
