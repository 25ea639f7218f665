//go:build linux || darwin || freebsd

package cpubudget

import (
	"time"

	"golang.org/x/sys/unix"
)

func readThreadCPUTime() time.Duration {
	var cpuTime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &cpuTime) // fails only for an unknown clock
	return time.Duration(cpuTime.Nano())
}
