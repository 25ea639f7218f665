package server

import (
	"sync"

	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
)

// hostSubscriptions wakes the heartbeat long polls of a host when TopicHosts names it. It is safe for concurrent use.
type hostSubscriptions struct {
	mu             sync.Mutex
	triggersByHost map[int64]map[loop.Trigger]struct{}
}

func newHostSubscriptions(notifier *notify.Notifier) *hostSubscriptions {
	h := &hostSubscriptions{triggersByHost: map[int64]map[loop.Trigger]struct{}{}}
	notifier.Subscribe(notify.TopicHosts, h.notifyHosts, h.notifyAllHosts)
	return h
}

// addTrigger returns a trigger that fires when hostID may have changed. The caller must pass it to removeTrigger.
func (h *hostSubscriptions) addTrigger(hostID int64) loop.Trigger {
	trigger := loop.NewTrigger()

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.triggersByHost[hostID] == nil {
		h.triggersByHost[hostID] = map[loop.Trigger]struct{}{}
	}
	h.triggersByHost[hostID][trigger] = struct{}{}
	return trigger
}

func (h *hostSubscriptions) removeTrigger(hostID int64, trigger loop.Trigger) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.triggersByHost[hostID], trigger)
	if len(h.triggersByHost[hostID]) == 0 {
		delete(h.triggersByHost, hostID)
	}
}

func (h *hostSubscriptions) notifyHosts(hostIDs []int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, hostID := range hostIDs {
		for trigger := range h.triggersByHost[hostID] {
			trigger.Notify()
		}
	}
}

func (h *hostSubscriptions) notifyAllHosts() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, triggers := range h.triggersByHost {
		for trigger := range triggers {
			trigger.Notify()
		}
	}
}
