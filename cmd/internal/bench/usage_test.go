package bench

import (
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// clockTicksPerSecond is USER_HZ, the unit of the CPU times in /proc.
const clockTicksPerSecond = 100

// resourceUsage is a snapshot of cumulative CPU time and WAL, and of the nodes' current memory.
type resourceUsage struct {
	takenAt time.Time

	musterCPUSeconds   float64
	postgresCPUSeconds float64
	loadCPUSeconds     float64 // of this process, which generates the load

	walBytes            float64
	musterResidentBytes float64
}

func (env *benchmarkEnv) readUsage() resourceUsage {
	usage := resourceUsage{
		takenAt:            time.Now(),
		loadCPUSeconds:     env.readProcessStat(os.Getpid()).CPUTime(),
		walBytes:           queryValue[float64](env, "SELECT (pg_current_wal_lsn() - '0/0')::float8"),
		postgresCPUSeconds: env.readPostgresCPUSeconds(),
	}
	for _, pid := range env.nodePIDs {
		stat := env.readProcessStat(pid)
		usage.musterCPUSeconds += stat.CPUTime()
		usage.musterResidentBytes += float64(stat.ResidentMemory())
	}
	return usage
}

// readPostgresCPUSeconds sums the CPU time of the postmaster, of its exited children and of its running children.
func (env *benchmarkEnv) readPostgresCPUSeconds() float64 {
	postmaster := env.readProcessStat(env.postmasterPID)
	seconds := postmaster.CPUTime() + float64(postmaster.CUTime+postmaster.CSTime)/clockTicksPerSecond

	processes, err := procfs.AllProcs()
	require.NoError(env.b, err)
	for _, process := range processes {
		stat, err := process.Stat()
		if err == nil && stat.PPID == env.postmasterPID {
			seconds += stat.CPUTime()
		}
	}
	return seconds
}

func (env *benchmarkEnv) readProcessStat(pid int) procfs.ProcStat {
	process, err := procfs.NewProc(pid)
	require.NoError(env.b, err)
	stat, err := process.Stat()
	require.NoError(env.b, err)
	return stat
}

// measureIdleCPU reports the percentage of a core that Muster and PostgreSQL use together without load, and returns
// the final usage.
func (env *benchmarkEnv) measureIdleCPU() resourceUsage {
	// settleDuration lets arrival rates and wait estimates decay.
	const settleDuration = time.Minute
	// measuredDuration covers three rounds of socket pings, and the garbage collection that Go forces every 2 minutes.
	const measuredDuration = 135 * time.Second

	time.Sleep(settleDuration)
	env.startProfiler()
	before := env.readUsage()
	time.Sleep(measuredDuration)
	after := env.readUsage()

	musterSeconds := after.musterCPUSeconds - before.musterCPUSeconds
	postgresSeconds := after.postgresCPUSeconds - before.postgresCPUSeconds
	elapsedSeconds := after.takenAt.Sub(before.takenAt).Seconds()
	env.reportMetrics(map[string]float64{"idle-%core": 100 * (musterSeconds + postgresSeconds) / elapsedSeconds})
	return after
}

// startProfiler starts the command in -during, if there is one.
func (env *benchmarkEnv) startProfiler() {
	if *duringFlag == "" {
		return
	}
	profiler := exec.Command("sh", "-c", *duringFlag)
	require.NoError(env.b, profiler.Start())
	env.b.Cleanup(func() { assert.NoError(env.b, profiler.Wait()) })
}
