package db

import (
	"context"
	"math/rand/v2"
	"time"
)

// A transaction that waits for a lock keeps its connection and its other locks, and delays the rest of its batch. So:
//
//   - No transaction waits long. SessionPrepare sets a lock_timeout of 100 ms, after which it is rolled back.
//   - Between retries, the caller holds no connection.
//   - Retries use the shorter lock_timeout of SessionShortenLockTimeout, and each needs one of DB.retrySlots. Any
//     number of blocked callers therefore leaves connections for the others.
const (
	// lockRetryInterval is the mean delay between the retries of blocked work.
	lockRetryInterval = 50 * time.Millisecond
	// lockRetryPoolDivisor limits concurrent retries to a quarter of the pool.
	lockRetryPoolDivisor = 4
)

// LockPolicy determines what a transaction does after a lock timeout. It is carried by the context.
type LockPolicy int

const (
	// LockPolicyRetry retries the transaction until TxTimeout has passed. It is the default.
	LockPolicyRetry LockPolicy = iota
	// LockPolicyFail makes one attempt.
	LockPolicyFail
	// LockPolicyProbe makes one attempt with the short lock_timeout.
	LockPolicyProbe
	// LockPolicyProbeInSlot is LockPolicyProbe for work that is known to be blocked. It acquires a retry slot first.
	LockPolicyProbeInSlot
)

type lockPolicyKey struct{}

// WithLockPolicy returns a context under which transactions follow policy.
func WithLockPolicy(ctx context.Context, policy LockPolicy) context.Context {
	return context.WithValue(ctx, lockPolicyKey{}, policy)
}

// WithoutLockRetries returns a context under which a blocked transaction or batch.Batcher call is not retried, and
// fails with an error that satisfies IsLockTimeout. Use it in a loop that has other work to do.
func WithoutLockRetries(ctx context.Context) context.Context {
	return WithLockPolicy(ctx, LockPolicyFail)
}

// GetLockPolicy returns the policy of ctx.
func GetLockPolicy(ctx context.Context) LockPolicy {
	if policy, ok := ctx.Value(lockPolicyKey{}).(LockPolicy); ok {
		return policy
	}
	return LockPolicyRetry
}

// runWithLockPolicy calls attempt as often as the LockPolicy of ctx allows.
func (d *DB) runWithLockPolicy(ctx context.Context, attempt func(useShortLockTimeout bool) error) error {
	policy := GetLockPolicy(ctx)
	if policy == LockPolicyProbeInSlot {
		return d.runInRetrySlot(attempt)
	}

	startedAt := time.Now()
	// If every retry slot is in use, many callers are blocked, and their first attempts could occupy the whole pool.
	areSlotsFull := len(d.retrySlots) == cap(d.retrySlots)
	err := attempt(policy == LockPolicyProbe || areSlotsFull)
	for policy == LockPolicyRetry && IsLockTimeout(err) && time.Since(startedAt) < TxTimeout {
		SleepBeforeLockRetry()
		err = d.runInRetrySlot(attempt)
	}
	return err
}

// runInRetrySlot calls attempt once a retry slot is free. It returns ErrOverloaded if that takes TxTimeout.
func (d *DB) runInRetrySlot(attempt func(useShortLockTimeout bool) error) error {
	select {
	case d.retrySlots <- struct{}{}:
	case <-time.After(TxTimeout):
		return ErrOverloaded
	}
	defer func() { <-d.retrySlots }()

	return attempt(true)
}

// SleepBeforeLockRetry sleeps for about lockRetryInterval. The jitter keeps two transactions that blocked each other
// from colliding again.
func SleepBeforeLockRetry() {
	time.Sleep(lockRetryInterval/2 + rand.N(lockRetryInterval))
}
