package agent

import "syscall"

// newProcessAttributes starts the server in its own process group, so that it does not receive a terminal's Ctrl-C.
// The server receives SIGTERM if the agent is killed.
func newProcessAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
