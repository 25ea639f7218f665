//go:build extra && linux

// Package faults runs real nodes under load, injects a fault, removes it, and then checks Muster's invariants against
// both the clients' observations and the tables.
//
// The default run checks only what holds on any machine. With -long each fault is repeated, the load is higher, fsync
// is on, and recovery times are checked against their bounds, which requires an otherwise idle machine.
package faults

import (
	"flag"
	"math/rand/v2"
	"testing"
)

var (
	isLongRun = flag.Bool("long", false, "repeat each fault, and check the recovery times")
	killCount = flag.Int("kills", 200, "the number of nodes that a long run kills")
	seed      = flag.Uint64("seed", rand.Uint64(), "the seed of the arrivals, victims and delays between faults")
)

// selectByRunLength returns longValue with -long, and shortValue otherwise.
func selectByRunLength[T any](shortValue, longValue T) T {
	if *isLongRun {
		return longValue
	}
	return shortValue
}

// markParallelUnlessLong is for tests that measure a recovery time, which must run alone with -long.
func markParallelUnlessLong(t *testing.T) {
	if !*isLongRun {
		t.Parallel()
	}
}
