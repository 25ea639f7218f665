package batch

import "time"

// BlockedRowTimeout is how long a loop excludes a row that it found blocked by a lock.
const BlockedRowTimeout = time.Second

// Exclusions are the ids of rows that a loop temporarily omits from its batches, so that they delay no other row.
// The zero value is empty. It is not safe for concurrent use.
type Exclusions struct {
	expiresAt map[int64]time.Time
}

// Add excludes ids for timeout.
func (e *Exclusions) Add(timeout time.Duration, ids ...int64) {
	if e.expiresAt == nil {
		e.expiresAt = map[int64]time.Time{}
	}
	expiresAt := time.Now().Add(timeout)
	for _, id := range ids {
		e.expiresAt[id] = expiresAt
	}
}

// Contains reports whether id was added, and RemoveExpired has not removed it.
func (e *Exclusions) Contains(id int64) bool {
	_, found := e.expiresAt[id]
	return found
}

// Len returns the number of excluded ids.
func (e *Exclusions) Len() int {
	return len(e.expiresAt)
}

// RemoveExpired removes the ids whose timeout has passed, and returns them.
func (e *Exclusions) RemoveExpired() []int64 {
	var expiredIDs []int64
	now := time.Now()
	for id, expiresAt := range e.expiresAt {
		if !now.Before(expiresAt) {
			expiredIDs = append(expiredIDs, id)
			delete(e.expiresAt, id)
		}
	}
	return expiredIDs
}
