package push

import "time"

// timerWheel indexes watches by the tick at which a timer is due, so that a tick need not visit every watch. A watch
// whose timers are cleared or rescheduled stays in its old slot, where takeDue skips it.
type timerWheel struct {
	startedAt time.Time
	nextTick  int64 // the first tick that has not been taken; never 0, which marks an unscheduled watch
	slots     map[int64][]*watch
}

func newTimerWheel() timerWheel {
	return timerWheel{startedAt: time.Now(), nextTick: 1, slots: map[int64][]*watch{}}
}

func (w *timerWheel) getTick(instant time.Time) int64 {
	return int64(instant.Sub(w.startedAt) / tickInterval)
}

// schedule adds watch to the slot of its earliest timer, if it has any.
func (w *timerWheel) schedule(watch *watch) {
	timers := &watch.timers
	hasProgressTimer := !timers.nextProgressAt.IsZero()
	hasPingTimer := timers.disconnectGrace > 0
	if !hasProgressTimer && !hasPingTimer {
		return
	}

	dueAt := timers.nextProgressAt
	if hasPingTimer && (!hasProgressTimer || timers.nextPingAt.Before(dueAt)) {
		dueAt = timers.nextPingAt
	}
	timers.scheduledTick = max(w.nextTick, w.getTick(dueAt))
	w.slots[timers.scheduledTick] = append(w.slots[timers.scheduledTick], watch)
}

// takeDue removes and returns the watches of every tick up to now. A timer may be due later in the current tick.
func (w *timerWheel) takeDue(now time.Time) []*watch {
	var due []*watch
	for w.nextTick <= w.getTick(now) {
		for _, watch := range w.slots[w.nextTick] {
			if watch.timers.scheduledTick == w.nextTick {
				watch.timers.scheduledTick = 0
				due = append(due, watch)
			}
		}
		delete(w.slots, w.nextTick)
		w.nextTick++
	}
	return due
}
