package localpg

import (
	"fmt"
	"os/exec"
)

// shutdownMode is one of PostgreSQL's shutdown modes.
type shutdownMode int

const (
	fastShutdown shutdownMode = iota
	immediateShutdown
)

// process is a running postmaster.
type process struct {
	command *exec.Cmd
	// exited is closed once the postmaster has exited.
	exited chan struct{}
}

// watchProcess returns the process of a started command, and calls onExit when it exits.
func watchProcess(command *exec.Cmd, onExit func()) *process {
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = command.Wait() // the log is more informative than the exit status
		onExit()
	}()
	return &process{command: command, exited: exited}
}

// stop shuts the postmaster down, unless it has exited already, and waits until it exits.
func (p *process) stop(mode shutdownMode) error {
	select {
	case <-p.exited:
		return nil
	default:
	}

	if err := p.sendShutdownSignal(mode); err != nil {
		return fmt.Errorf("stop PostgreSQL: %w", err)
	}
	<-p.exited
	return nil
}
