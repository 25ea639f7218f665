package push

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTimerWheel_ReturnsEachWatchOnceAtItsLatestSchedule(t *testing.T) {
	t.Parallel()
	wheel := newTimerWheel()
	getTime := func(tick int) time.Time { return wheel.startedAt.Add(time.Duration(tick) * tickInterval) }
	overdue := &watch{timers: watchTimers{nextProgressAt: getTime(-8)}}
	progressOnly := &watch{timers: watchTimers{nextProgressAt: getTime(3), nextPingAt: getTime(1)}}
	pinged := &watch{
		timers: watchTimers{nextProgressAt: getTime(9), disconnectGrace: time.Minute, nextPingAt: getTime(2)},
	}
	rescheduled := &watch{timers: watchTimers{nextProgressAt: getTime(2)}}
	cleared := &watch{timers: watchTimers{nextProgressAt: getTime(2)}}
	for _, watch := range []*watch{overdue, progressOnly, progressOnly, pinged, rescheduled, cleared, {}} {
		wheel.schedule(watch)
	}
	cleared.timers = watchTimers{}
	rescheduled.timers.nextProgressAt = getTime(6)
	wheel.schedule(rescheduled)

	require.Equal(t, []*watch{overdue}, wheel.takeDue(getTime(1)))
	require.Equal(t, []*watch{pinged, progressOnly}, wheel.takeDue(getTime(5)), "a late call includes skipped ticks")
	require.Equal(t, []*watch{rescheduled}, wheel.takeDue(getTime(100)))
	require.Empty(t, wheel.slots)
}
