//go:build !(linux || darwin || freebsd)

package cpubudget

import "time"

var processStartTime = time.Now()

// readThreadCPUTime returns elapsed time, an upper bound, because this platform has no precise thread clock.
func readThreadCPUTime() time.Duration {
	return time.Since(processStartTime)
}
