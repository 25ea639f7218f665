package cpubudget

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// The tests run in virtual time, and an operation's sleep represents its CPU time.
const simulatedDuration = 2 * time.Minute

func newSimulatedBudget() *Budget {
	budget := New()
	budget.measure = func(operation func()) time.Duration {
		startTime := time.Now()
		operation()
		return time.Since(startTime)
	}
	return budget
}

// startLoad submits ten operations a second for each of callerCount callers. The returned function waits for the end
// of the load and returns the fraction of a core that it used.
func startLoad(t *testing.T, budget *Budget, callerCount int, cost time.Duration) func() float64 {
	var operationCount atomic.Int64
	var requests sync.WaitGroup
	operation := func() {
		operationCount.Add(1)
		time.Sleep(cost)
	}
	startTime := time.Now()
	requests.Go(func() {
		for time.Since(startTime) < simulatedDuration {
			for index := range callerCount {
				requests.Go(func() { _ = budget.Run(t.Context(), fmt.Sprint(index), operation) })
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	return func() float64 {
		requests.Wait()
		return float64(operationCount.Load()) * cost.Seconds() / time.Since(startTime).Seconds()
	}
}

func TestBudget_LimitsOneCaller(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		waitForLoad := startLoad(t, newSimulatedBudget(), 1, 100*time.Millisecond)
		require.InDelta(t, callerCoreFraction, waitForLoad(), 0.01)
	})
}

func TestBudget_LimitsAllCallers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		waitForLoad := startLoad(t, newSimulatedBudget(), 20, 20*time.Millisecond)
		require.InDelta(t, totalCoreFraction, waitForLoad(), 0.02)
	})
}

func TestBudget_HeavyCallersDoNotDelayOthers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		budget := newSimulatedBudget()
		waitForLoad := startLoad(t, budget, 3, 200*time.Millisecond)
		defer waitForLoad()
		const cost = 5 * time.Millisecond
		for range 100 {
			time.Sleep(time.Second)
			startTime := time.Now()
			require.NoError(t, budget.Run(t.Context(), "light", func() { time.Sleep(cost) }))
			require.Equal(t, cost, time.Since(startTime))
		}
	})
}

func TestBudget_RejectsImmediatelyIfTheWaitExceedsTheLimit(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		budget := newSimulatedBudget()
		require.NoError(t, budget.Run(t.Context(), "heavy", func() { time.Sleep(time.Second) }))
		startTime := time.Now()
		require.ErrorIs(t, budget.Run(t.Context(), "heavy", func() {}), ErrCallerLimit)
		require.Zero(t, time.Since(startTime))
	})
}

func TestMeasureCPUTime_CountsComputation(t *testing.T) {
	t.Parallel()
	var counter atomic.Int64
	cpuTime := measureCPUTime(func() {
		for range 1_000_000 {
			counter.Add(1)
		}
	})
	require.Positive(t, cpuTime)
}
