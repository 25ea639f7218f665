package bench

import (
	"cmp"
	"flag"
	"time"
)

var (
	binaryFlag     = flag.String("muster", "", "the binary to measure, instead of one built from this source")
	rateFlag       = flag.Float64("rate", 0, "players per second, instead of each benchmark's default")
	lengthFlag     = flag.Duration("length", 20*time.Second, "the duration of the measured load")
	warmFlag       = flag.Duration("warm", 5*time.Second, "the duration of the unmeasured warm-up load")
	drainFlag      = flag.Duration("drain", 2*time.Second, "how long to wait for results after the last arrival")
	roundsFlag     = flag.Int("rounds", 1, "the number of loads in BenchmarkAnalyst and BenchmarkNoAnalyst")
	nodesFlag      = flag.Int("nodes", 1, "the number of nodes")
	duringFlag     = flag.String("during", "", "a shell command, such as a profiler, to start with the measurement")
	statementsFlag = flag.Bool("statements", false, "list the SQL statements with the highest total time")
	worldFlag      = flag.String("world", "testdata/world.yaml", "a configuration with ranked_5v5 and conquest_32")
	tracesFlag     = flag.String("traces", "", "a directory of MODE.jsonl traces, instead of generated players")
	outageFlag     = flag.Duration("outage", 10*time.Minute, "the receiver's downtime in BenchmarkWebhookOutage")
)

// getRate returns -rate if it is set, and defaultRate otherwise.
func getRate(defaultRate float64) float64 {
	return cmp.Or(*rateFlag, defaultRate)
}
