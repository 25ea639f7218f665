package localpg

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// startProcess starts the program at postgresPath in a job object. Windows terminates the job when this process's
// handle to it is closed, including when this process dies.
func startProcess(_, postgresPath string, args []string, logFile *os.File) (*process, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	closeJob := func() { _ = windows.CloseHandle(job) }

	command := exec.Command(postgresPath, args...)
	command.Stdout = logFile
	command.Stderr = logFile
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := command.Start(); err != nil {
		closeJob()
		return nil, err
	}

	if err := assignToJob(job, command.Process); err != nil {
		killErr := command.Process.Kill()
		closeJob()
		return nil, errors.Join(err, killErr)
	}
	return watchProcess(command, closeJob), nil
}

// assignToJob adds child to job, and configures job to terminate its processes when it is closed.
func assignToJob(job windows.Handle, child *os.Process) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(
		job,
		windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)),
		uint32(unsafe.Sizeof(limits)),
	)
	if err != nil {
		return err
	}

	var assignErr error
	err = child.WithHandle(func(handle uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(handle))
	})
	if err != nil {
		return err
	}
	return assignErr
}

// sendShutdownSignal uses pg_ctl, because PostgreSQL emulates signals on Windows.
func (p *process) sendShutdownSignal(mode shutdownMode) error {
	signal := "INT"
	if mode == immediateShutdown {
		signal = "QUIT"
	}

	pgCtlPath := filepath.Join(filepath.Dir(p.command.Path), "pg_ctl")
	pid := strconv.Itoa(p.command.Process.Pid)
	return exec.Command(pgCtlPath, "kill", signal, pid).Run()
}
