package server

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/server/api"
)

// sheddingDuration is how long a mode rejects tickets after a TopicOverload notification. It exceeds one iteration of
// a matcher, so shedding continues for as long as the matcher reports overload.
const sheddingDuration = 700 * time.Millisecond

// backpressure rejects the tickets of a mode whose matcher is overloaded. Enqueueing is cheaper than matching, so an
// overloaded service would otherwise spend its capacity on a queue that only grows.
type backpressure struct {
	mu            sync.Mutex
	sheddingUntil map[int64]time.Time // by db.HashName of the mode
}

func newBackpressure(notifier *notify.Notifier) *backpressure {
	b := &backpressure{sheddingUntil: map[int64]time.Time{}}
	notifier.Subscribe(notify.TopicOverload, b.handleOverload, func() {})
	return b
}

func (b *backpressure) handleOverload(modeHashes []int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, modeHash := range modeHashes {
		b.sheddingUntil[modeHash] = time.Now().Add(sheddingDuration)
	}
}

// shedLoad sets db.ErrOverloaded on each valid item of batch whose mode is overloaded. If that rejects every item, it
// also returns the error.
func (b *backpressure) shedLoad(batch api.Batch[api.TicketRequest]) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.sheddingUntil) == 0 || len(batch) == 0 {
		return nil
	}
	now := time.Now()
	maps.DeleteFunc(b.sheddingUntil, func(_ int64, until time.Time) bool { return now.After(until) })

	rejectedCount := 0
	for i := range batch {
		item := &batch[i]
		_, isOverloaded := b.sheddingUntil[db.HashName(item.Value.GameMode)]
		if isOverloaded && item.Err == nil {
			item.Err = db.ErrOverloaded
		}
		if errors.Is(item.Err, db.ErrOverloaded) {
			rejectedCount++
		}
	}
	if rejectedCount == len(batch) {
		return db.ErrOverloaded
	}
	return nil
}
