package store

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/db"
)

const (
	// stallThreshold is the duration from which a call is a stall.
	stallThreshold = 500 * time.Millisecond
	// maxStallSubjects is the number of subjects above which a stall is recorded for AllSubjects instead.
	maxStallSubjects = 2000
)

// AllSubjects is the subject of a stall that may concern any match, ticket, server or host.
const AllSubjects int64 = 0

// StallTracker tracks this node's calls on which a deadline depends. outages.go has the protocol.
type StallTracker struct {
	mu      sync.Mutex
	pending map[*TrackedCall]struct{}
	// unrecorded has, for each subject, the start of the earliest stall that has ended and is not yet in the database.
	unrecorded map[int64]time.Time
	// recordingSince is the start of the earliest ended stall that the recorder is writing, or zero.
	recordingSince time.Time
	// recordedAt is when the last snapshot that was recorded was taken. It is zero on a node that has no recorder.
	recordedAt time.Time
}

// TrackedCall is a call between BeginCall and EndCall.
type TrackedCall struct {
	subjectIDs []int64
	startedAt  time.Time
	// isRecorded is true if the last recorded snapshot has the call as a stall.
	isRecorded bool
}

// stallSnapshot is what the recorder writes in one transaction.
type stallSnapshot struct {
	takenAt time.Time
	// servedUntil is the node's watermark: the start of the earliest pending call that is not yet a stall.
	servedUntil time.Time
	// subjectIDs are the subjects of slowCalls and endedStalls, sorted and distinct.
	subjectIDs []int64
	// slowCalls are the pending calls that have exceeded stallThreshold.
	slowCalls []*TrackedCall
	// endedStalls is the tracker's unrecorded map at takenAt.
	endedStalls map[int64]time.Time
}

func newStallTracker() *StallTracker {
	return &StallTracker{pending: map[*TrackedCall]struct{}{}, unrecorded: map[int64]time.Time{}}
}

// BeginCall records that a call about subjectIDs has reached this node. The slice must not change until EndCall.
func (t *StallTracker) BeginCall(subjectIDs ...int64) *TrackedCall {
	return t.beginCallAt(time.Now(), subjectIDs...)
}

func (t *StallTracker) beginCallAt(startedAt time.Time, subjectIDs ...int64) *TrackedCall {
	call := &TrackedCall{subjectIDs: subjectIDs, startedAt: startedAt}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending[call] = struct{}{}
	return call
}

// EndCall records the outcome of call. It was a stall if it was slow, or if err makes the client try again.
func (t *StallTracker) EndCall(call *TrackedCall, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pending, call)
	if time.Since(call.startedAt) >= stallThreshold || isTransient(err) {
		t.addUnrecorded(call.startedAt, call.subjectIDs...)
	}
}

// AddStall records that this node is not serving subjectIDs now.
func (t *StallTracker) AddStall(subjectIDs ...int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addUnrecorded(time.Now(), subjectIDs...)
}

// AddStallIfLate records a stall of subjectID if delay, the time that Muster took to notify its client, is at least
// stallThreshold.
func (t *StallTracker) AddStallIfLate(delay time.Duration, subjectID int64) {
	if delay >= stallThreshold {
		t.AddStall(subjectID)
	}
}

// isTransient reports whether the client is expected to repeat a call that returned err.
func isTransient(err error) bool {
	return err != nil && (db.IsUnavailable(err) || errors.Is(err, db.ErrOverloaded) || errors.Is(err, db.ErrRetry))
}

// addUnrecorded adds stalls for the next snapshot, unless the node has no recorder. The caller must hold t.mu.
func (t *StallTracker) addUnrecorded(startedAt time.Time, subjectIDs ...int64) {
	if t.recordedAt.IsZero() {
		return
	}
	for _, id := range subjectIDs {
		if len(t.unrecorded) >= maxStallSubjects {
			id = AllSubjects
		}
		t.unrecorded[id] = getEarliest(startedAt, t.unrecorded[id])
	}
}

// getWatermark returns the time, by this node's clock, before which every call is served or recorded as a stall. It
// returns zero on a node that has no recorder.
func (t *StallTracker) getWatermark() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.recordedAt.IsZero() {
		return time.Time{}
	}

	// A process that was suspended has calls in its socket buffers, which the recorder has yet to account for.
	watermark := getEarliest(t.recordedAt.Add(maxRecordGap), t.recordingSince)
	for call := range t.pending {
		if !call.isRecorded {
			watermark = getEarliest(watermark, call.startedAt)
		}
	}
	for _, startedAt := range t.unrecorded {
		watermark = getEarliest(watermark, startedAt)
	}
	return watermark
}

// startRecording makes the tracker keep stalls, and bound its watermark.
func (t *StallTracker) startRecording() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recordedAt = time.Now()
}

// takeSnapshot returns what to record now. The caller must pass it to finishSnapshot before it takes another.
func (t *StallTracker) takeSnapshot() *stallSnapshot {
	t.mu.Lock()
	defer t.mu.Unlock()

	now := time.Now()
	if now.Sub(t.recordedAt) > maxRecordGap {
		t.addUnrecorded(t.recordedAt, AllSubjects)
	}

	snapshot := &stallSnapshot{takenAt: now, servedUntil: now, endedStalls: t.unrecorded}
	t.unrecorded = map[int64]time.Time{}
	for _, startedAt := range snapshot.endedStalls {
		t.recordingSince = getEarliest(startedAt, t.recordingSince)
	}

	subjectIDs := slices.Collect(maps.Keys(snapshot.endedStalls))
	for call := range t.pending {
		if now.Sub(call.startedAt) < stallThreshold {
			snapshot.servedUntil = getEarliest(snapshot.servedUntil, call.startedAt)
			continue
		}
		snapshot.slowCalls = append(snapshot.slowCalls, call)
		subjectIDs = append(subjectIDs, call.subjectIDs...)
	}

	slices.Sort(subjectIDs)
	subjectIDs = slices.Compact(subjectIDs)
	if len(subjectIDs) > maxStallSubjects {
		subjectIDs = []int64{AllSubjects}
	}
	snapshot.subjectIDs = subjectIDs
	return snapshot
}

// finishSnapshot releases the watermark from the stalls of snapshot, or keeps them for the next one if err is not nil.
func (t *StallTracker) finishSnapshot(snapshot *stallSnapshot, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recordingSince = time.Time{}
	if err != nil {
		for id, startedAt := range snapshot.endedStalls {
			t.addUnrecorded(startedAt, id)
		}
		return
	}

	t.recordedAt = snapshot.takenAt
	for _, call := range snapshot.slowCalls {
		call.isRecorded = true
	}
}
