package agent

import (
	"os"
	"syscall"
)

// newProcessAttributes starts the server in its own process group, so that it does not receive a console's Ctrl-C.
func newProcessAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// terminateProcessGroup kills leader immediately, because Windows has no SIGTERM.
func terminateProcessGroup(leader *os.Process) error {
	return killProcessGroup(leader)
}

// killProcessGroup kills only leader. The processes that it started keep running.
func killProcessGroup(leader *os.Process) error {
	return leader.Kill()
}
