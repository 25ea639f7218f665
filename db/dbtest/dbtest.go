// Package dbtest gives each test its own database on a real PostgreSQL server, with the real migrations. It also starts
// private servers and replicated pairs for tests that stop or reconfigure PostgreSQL.
package dbtest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// goroutineExitTimeout is how long goroutines may take to exit after the last test. goleak by itself waits less than
// half a second, and those of pgx can take longer.
const goroutineExitTimeout = 20 * time.Second

// cleanups release the resources that all tests of a binary share. Main calls them in reverse order.
var cleanups []func() error

// Main must be the TestMain of every package that creates a database. It runs the tests, removes the shared server and
// template, and fails the run if a goroutine has leaked.
func Main(m *testing.M) {
	exitCode := m.Run()
	err := runCleanups()
	if exitCode == 0 && err == nil {
		err = findLeakedGoroutines()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dbtest:", err)
		exitCode = 1
	}
	os.Exit(exitCode)
}

func runCleanups() error {
	var errs []error
	for _, cleanup := range slices.Backward(cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}

func findLeakedGoroutines() error {
	ignoredGoroutines := []goleak.Option{
		// Idle HTTP connections are kept open on purpose.
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
		// The fuzzing engine starts this one.
		goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"),
	}

	deadline := time.Now().Add(goroutineExitTimeout)
	for {
		err := goleak.Find(ignoredGoroutines...)
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
