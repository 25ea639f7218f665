//go:build unix

package agent

import (
	"os"
	"syscall"
)

// terminateProcessGroup sends SIGTERM to leader and the processes that it started.
func terminateProcessGroup(leader *os.Process) error {
	return syscall.Kill(-leader.Pid, syscall.SIGTERM)
}

// killProcessGroup sends SIGKILL to leader and the processes that it started.
func killProcessGroup(leader *os.Process) error {
	return syscall.Kill(-leader.Pid, syscall.SIGKILL)
}
