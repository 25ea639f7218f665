//go:build !linux

package db

import "syscall"

// setTCPUserTimeout does nothing, because only Linux has TCP_USER_TIMEOUT. The operating system's own retransmission
// timeout applies to unacknowledged data.
func setTCPUserTimeout(string, string, syscall.RawConn) error {
	return nil
}
