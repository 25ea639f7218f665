package notify

import (
	"sync/atomic"
	"time"
)

// fallbackPollInterval is the maximum time between database reads when no notification arrives. It bounds the delay
// that a lost NOTIFY causes.
const fallbackPollInterval = 2 * time.Second

// DirtyFlag records that a notification has arrived. It lets a loop that runs frequently for other reasons skip its
// database read while nothing has changed. Any goroutine may call Set, but only one may call IsDue.
type DirtyFlag struct {
	isSet     atomic.Bool
	lastDueAt time.Time
}

// SubscribeDirtyFlag returns a flag that is set by each notification on any of topics, and by each resync.
func (n *Notifier) SubscribeDirtyFlag(topics ...Topic) *DirtyFlag {
	flag := &DirtyFlag{}
	for _, topic := range topics {
		n.Subscribe(topic, func([]int64) { flag.Set() }, flag.Set)
	}
	return flag
}

// Set sets the flag, as a notification does.
func (f *DirtyFlag) Set() {
	f.isSet.Store(true)
}

// TestAndClear clears the flag, and reports whether it was set.
func (f *DirtyFlag) TestAndClear() bool {
	return f.isSet.Swap(false)
}

// IsDue is TestAndClear, but also returns true if it has not done so for fallbackPollInterval.
func (f *DirtyFlag) IsDue() bool {
	wasSet := f.TestAndClear()
	if !wasSet && time.Since(f.lastDueAt) < fallbackPollInterval {
		return false
	}
	f.lastDueAt = time.Now()
	return true
}
