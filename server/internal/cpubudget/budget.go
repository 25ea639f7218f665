// Package cpubudget limits the CPU time of an optional operation, for each caller and for all callers together.
//
// An operation's cost is known only afterwards, so each limit is an account that is charged after the operation and
// refills at a fixed rate. An operation starts when its caller's account and the shared account are not overdrawn.
// A caller with significant recent usage is heavy. Heavy callers run one at a time and leave half of the shared
// account unused, so they delay each other but no other caller.
package cpubudget

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// callerCoreFraction and totalCoreFraction are the sustained shares of one core.
	callerCoreFraction = 0.10
	totalCoreFraction  = 0.25
	// callerBurst and totalBurst are the CPU time that an unused account allows at once.
	callerBurst = 250 * time.Millisecond
	totalBurst  = time.Second
	// heavyUsage is the usage of a caller's account, or the cost of its last operation, above which the caller is heavy.
	heavyUsage = 25 * time.Millisecond

	maxConcurrency = 4
	maxWait        = 5 * time.Second
	maxCallers     = 10_000
)

var (
	// ErrCallerLimit means that the caller's own operations have used its share.
	ErrCallerLimit = errors.New("the caller's CPU budget is exhausted")
	// ErrTotalLimit means that the operations of all callers have used their share.
	ErrTotalLimit = errors.New("the shared CPU budget is exhausted")
)

// Budget admits operations. It is safe for concurrent use.
type Budget struct {
	callers    *lru.Cache[string, *callerState]
	total      account
	lightQueue semaphore
	heavyQueue semaphore
	running    semaphore
	// measure runs an operation and returns its CPU time.
	measure func(operation func()) time.Duration
}

type callerState struct {
	account account
	running semaphore
	// lastCPUTime is guarded by running. It keeps a caller heavy whose account drained while it was queued.
	lastCPUTime time.Duration
}

// New returns an unused budget.
func New() *Budget {
	callers, _ := lru.New[string, *callerState](maxCallers) // fails only for a size below 1
	return &Budget{
		callers:    callers,
		total:      account{coreFraction: totalCoreFraction},
		lightQueue: make(semaphore, maxConcurrency),
		heavyQueue: make(semaphore, 1),
		running:    make(semaphore, maxConcurrency),
		measure:    measureCPUTime,
	}
}

// Run calls operation when the budget allows, and charges the CPU time of the calling goroutine to callerID. If
// operation cannot start within maxWait, it returns ErrCallerLimit or ErrTotalLimit.
func (b *Budget) Run(ctx context.Context, callerID string, operation func()) error {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	caller := b.getCaller(callerID)
	if !caller.running.acquireSlot(ctx) {
		return ErrCallerLimit
	}
	defer caller.running.releaseSlot()
	if !caller.account.waitUntilUsageBelow(ctx, callerBurst) {
		return ErrCallerLimit
	}

	queue := b.lightQueue
	totalLimit := totalBurst
	if caller.lastCPUTime > heavyUsage || caller.account.getDelay(heavyUsage) > 0 {
		queue = b.heavyQueue
		totalLimit = totalBurst / 2
	}
	if !queue.acquireSlot(ctx) {
		return ErrTotalLimit
	}
	defer queue.releaseSlot()
	if !b.total.waitUntilUsageBelow(ctx, totalLimit) || !b.running.acquireSlot(ctx) {
		return ErrTotalLimit
	}
	defer b.running.releaseSlot()

	cpuTime := b.measure(operation)
	caller.lastCPUTime = cpuTime
	caller.account.chargeCPUTime(cpuTime)
	b.total.chargeCPUTime(cpuTime)
	return nil
}

func (b *Budget) getCaller(callerID string) *callerState {
	if caller, found := b.callers.Get(callerID); found {
		return caller
	}
	caller := &callerState{account: account{coreFraction: callerCoreFraction}, running: make(semaphore, 1)}
	if concurrent, found, _ := b.callers.PeekOrAdd(callerID, caller); found {
		return concurrent
	}
	return caller
}

// measureCPUTime excludes the time for which operation is blocked or descheduled, so a database lock or a busy
// machine is charged to nobody.
func measureCPUTime(operation func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	startTime := readThreadCPUTime()
	operation()
	return readThreadCPUTime() - startTime
}

// account is a leaky bucket of CPU time, which drains at coreFraction seconds a second.
type account struct {
	coreFraction float64

	mu      sync.Mutex
	emptyAt time.Time
}

func (a *account) chargeCPUTime(cpuTime time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if a.emptyAt.Before(now) {
		a.emptyAt = now
	}
	a.emptyAt = a.emptyAt.Add(a.getDrainTime(cpuTime))
}

func (a *account) getDrainTime(cpuTime time.Duration) time.Duration {
	return time.Duration(float64(cpuTime) / a.coreFraction)
}

// getDelay returns the time until the account's usage has drained to limit.
func (a *account) getDelay(limit time.Duration) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return max(0, time.Until(a.emptyAt.Add(-a.getDrainTime(limit))))
}

// waitUntilUsageBelow returns false immediately if the usage cannot drain to limit before the deadline of ctx.
func (a *account) waitUntilUsageBelow(ctx context.Context, limit time.Duration) bool {
	deadline, _ := ctx.Deadline()
	for {
		delay := a.getDelay(limit)
		if delay == 0 {
			return true
		}
		if delay > time.Until(deadline) {
			return false
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return false
		}
	}
}

// semaphore admits waiters in order of arrival.
type semaphore chan struct{}

// acquireSlot returns false if ctx ends while the semaphore is full.
func (s semaphore) acquireSlot(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	default:
	}
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s semaphore) releaseSlot() {
	<-s
}
