package loop

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runPasses runs passCount passes of subject, and returns the start time of each, relative to the first. It must be
// called in a synctest bubble.
func runPasses(t *testing.T, subject Loop, passCount int, runPass func(index int) error) []time.Duration {
	t.Helper()
	// The bubble's clock starts in the year 2000, before the real start of the process.
	realStartTime := processStartTime
	processStartTime = time.Now()
	defer func() { processStartTime = realStartTime }()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var startTimes []time.Duration
	subject.Run(ctx, func(context.Context) error {
		index := len(startTimes)
		startTimes = append(startTimes, time.Since(processStartTime))
		if len(startTimes) == passCount {
			cancel()
			return ctx.Err()
		}
		return runPass(index)
	})
	return startTimes
}

func TestLoop_AlignsTimedPassesToTheGrid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		startTimes := runPasses(t, Loop{Interval: time.Second}, 3, func(int) error {
			time.Sleep(30 * time.Millisecond)
			return nil
		})
		assert.Equal(t, []time.Duration{0, time.Second, 2 * time.Second}, startTimes)
	})
}

func TestLoop_CoalescesTriggersDuringAPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		subject := Loop{Interval: time.Hour, Trigger: NewTrigger()}
		startTimes := runPasses(t, subject, 3, func(index int) error {
			if index == 0 {
				subject.Trigger.Notify()
				subject.Trigger.Notify()
			}
			return nil
		})
		assert.Equal(t, []time.Duration{0, 0, time.Hour}, startTimes)
	})
}

func TestLoop_MinIntervalDelaysATriggeredPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		subject := Loop{
			Interval:    time.Hour,
			Trigger:     NewTrigger(),
			MinInterval: AdaptiveInterval(10*time.Second, 20*time.Second),
		}
		passDurations := []time.Duration{time.Second, 3 * time.Second, 8 * time.Second, 30 * time.Second}
		expectedIntervals := []time.Duration{10 * time.Second, 12 * time.Second, 20 * time.Second, 30 * time.Second}

		startTimes := runPasses(t, subject, len(passDurations)+1, func(index int) error {
			subject.Trigger.Notify()
			time.Sleep(passDurations[index])
			return nil
		})
		for index, expected := range expectedIntervals {
			assert.Equal(t, expected, startTimes[index+1]-startTimes[index], "after pass %d", index)
		}
	})
}

func TestLoop_RetriesAndLogsEachDistinctErrorOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var output strings.Builder
		subject := Loop{
			Name:     "test",
			Log:      slog.New(slog.NewTextHandler(&output, nil)),
			Interval: time.Hour,
			Trigger:  NewTrigger(),
		}
		errRefused := errors.New("refused")
		errTimeout := errors.New("timeout")
		results := []error{errRefused, errTimeout, errRefused, nil, nil, errRefused}

		startTimes := runPasses(t, subject, len(results)+1, func(index int) error {
			subject.Trigger.Notify()
			return results[index]
		})
		assert.Equal(t, RetryInterval, startTimes[1])

		expectedLines := []string{
			`msg="pass failed" loop=test error=refused`,
			`msg="pass failed" loop=test error=timeout`,
			`msg="loop recovered" loop=test`,
			`msg="pass failed" loop=test error=refused`,
		}
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		require.Len(t, lines, len(expectedLines), "the error of the cancelled pass must not be logged")
		for index, expected := range expectedLines {
			assert.Contains(t, lines[index], expected)
		}
	})
}
