package store

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
)

func newRecordingTracker() *StallTracker {
	tracker := newStallTracker()
	tracker.startRecording()
	return tracker
}

func recordSnapshot(tracker *StallTracker, err error) *stallSnapshot {
	snapshot := tracker.takeSnapshot()
	tracker.finishSnapshot(snapshot, err)
	return snapshot
}

func TestStallTracker_PendingCallHoldsTheWatermarkUntilItIsRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := newRecordingTracker()
		arrivedAt := time.Now()
		call := tracker.BeginCall(7)
		time.Sleep(stallThreshold / 2)
		snapshot := recordSnapshot(tracker, nil)
		require.Empty(t, snapshot.subjectIDs)
		require.Equal(t, arrivedAt, snapshot.servedUntil)

		time.Sleep(stallThreshold)
		recordSnapshot(tracker, db.ErrUnavailable)
		require.Equal(t, arrivedAt, tracker.getWatermark())

		snapshot = recordSnapshot(tracker, nil)
		require.Equal(t, []int64{7}, snapshot.subjectIDs)
		require.Equal(t, time.Now(), snapshot.servedUntil)
		require.True(t, tracker.getWatermark().After(time.Now()))

		tracker.EndCall(call, nil)
		require.Equal(t, []int64{7}, recordSnapshot(tracker, nil).subjectIDs)
		require.Empty(t, recordSnapshot(tracker, nil).subjectIDs)
	})
}

func TestStallTracker_OnlyRetryableFailuresAreStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := newRecordingTracker()
		failedAt := time.Now()
		tracker.EndCall(tracker.BeginCall(1), nil)
		tracker.EndCall(tracker.BeginCall(2), errors.New("bad data"))
		tracker.EndCall(tracker.BeginCall(3), db.ErrUnavailable)
		tracker.EndCall(tracker.BeginCall(4), db.ErrOverloaded)
		time.Sleep(time.Second)

		snapshot := tracker.takeSnapshot()
		require.Equal(t, failedAt, tracker.getWatermark())
		tracker.finishSnapshot(snapshot, db.ErrUnavailable)
		require.Equal(t, failedAt, tracker.getWatermark())
		require.Equal(t, []int64{3, 4}, recordSnapshot(tracker, nil).subjectIDs)
	})
}

func TestStallTracker_GapInRecordsIsAStallOfAllSubjects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := newRecordingTracker()
		time.Sleep(2 * maxRecordGap)
		require.True(t, tracker.getWatermark().Before(time.Now()))
		require.Equal(t, []int64{AllSubjects}, recordSnapshot(tracker, nil).subjectIDs)
	})
}

func TestStallTracker_LateRecordIsAStallOfAllSubjects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := newRecordingTracker()
		time.Sleep(recordInterval)
		require.Empty(t, recordSnapshot(tracker, nil).subjectIDs)
		time.Sleep(recordInterval + stallThreshold + time.Millisecond)
		require.Equal(t, []int64{AllSubjects}, recordSnapshot(tracker, nil).subjectIDs)
	})
}

func TestStallTracker_OnlyLateNotificationsAreStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := newRecordingTracker()
		tracker.AddStallIfLate(stallThreshold-time.Millisecond, 7)
		tracker.AddStallIfLate(stallThreshold, 8)
		require.Equal(t, []int64{8}, recordSnapshot(tracker, nil).subjectIDs)
	})
}
