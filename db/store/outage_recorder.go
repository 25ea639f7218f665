package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/sqlc"
)

const (
	// recordInterval is the interval at which a node records its watermark and its stalls.
	recordInterval = 500 * time.Millisecond
	// maxRecordGap is the longest time between a node's records that is not a stall of all subjects. A record that is
	// late by stallThreshold shows that the node or the database was not running, so requests waited unread as long.
	maxRecordGap = recordInterval + stallThreshold
	// maxHealthyRecordGap is the longest time between a node's records that does not reset healthySince.
	maxHealthyRecordGap = 2 * time.Second
	// restartGap replaces outageGap when this node has itself been down, and so knows that a gap was a real outage.
	restartGap = 1250 * time.Millisecond
	// uptimeInterval makes every second iteration of the recorder write the uptime.
	uptimeInterval = recordInterval * 3 / 2
)

// outageRecorder writes an API node's uptime, stalls and watermark. outages.go has the protocol.
type outageRecorder struct {
	store *Store
	// uptimeRecordedAt is zero if this node has been down since it last recorded the uptime.
	uptimeRecordedAt time.Time
	// watermarkRecordedAt is when the last watermark was committed.
	watermarkRecordedAt time.Time
	// healthySince is the start of this node's uninterrupted series of watermarks, or zero.
	healthySince time.Time
	// wasListening is true if the node was receiving notifications in the previous iteration.
	wasListening bool
}

func newOutageRecorder(store *Store) *outageRecorder {
	return &outageRecorder{store: store, wasListening: true}
}

// runLoop records until ctx ends, and then deregisters the node. It closes firstRecordDone after the first iteration.
func (r *outageRecorder) runLoop(ctx context.Context, log *slog.Logger, firstRecordDone chan<- struct{}) {
	r.store.stalls.startRecording()
	ctx = db.WithoutLockRetries(ctx)
	_ = r.recordOnce(ctx) // the loop repeats it, and logs a failure
	close(firstRecordDone)

	recordLoop := loop.Loop{Name: "outages", Log: log, Interval: recordInterval}
	recordLoop.Run(ctx, r.recordOnce)

	if r.healthySince.IsZero() {
		// The other nodes will find this one lost, which covers the stalls that it has not recorded.
		return
	}
	if err := r.writeSnapshot(ctx, r.deleteWatermark); err != nil {
		log.WarnContext(ctx, "could not deregister the node", "error", err)
	}
}

// recordOnce uses two transactions, so that a lock on one table does not prevent the other record.
func (r *outageRecorder) recordOnce(ctx context.Context) error {
	uptimeErr := r.recordUptime(ctx)
	watermarkErr := r.recordWatermark(ctx)
	return errors.Join(db.IgnoreLockTimeout(uptimeErr), db.IgnoreLockTimeout(watermarkErr))
}

func (r *outageRecorder) recordUptime(ctx context.Context) error {
	if time.Since(r.uptimeRecordedAt) < uptimeInterval {
		return nil
	}
	maxGap := outageGap
	if r.uptimeRecordedAt.IsZero() {
		maxGap = restartGap
	}

	startedAt := time.Now()
	err := r.store.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.UptimeRecord(ctx, maxGap)
	})
	if err != nil {
		if !db.IsLockTimeout(err) {
			r.uptimeRecordedAt = time.Time{}
		}
		return fmt.Errorf("record the uptime: %w", err)
	}
	r.uptimeRecordedAt = startedAt
	return nil
}

func (r *outageRecorder) recordWatermark(ctx context.Context) error {
	// A node that reaches the database but receives no notifications cannot push to its clients in time.
	isListening := r.store.notifier.IsListening()
	if !isListening && !r.wasListening && r.hasBeenHealthyFor(recordInterval) {
		r.store.stalls.AddStall(AllSubjects)
	}
	r.wasListening = isListening

	if time.Since(r.watermarkRecordedAt) > maxHealthyRecordGap {
		r.healthySince = time.Time{}
	}
	if err := r.writeSnapshot(ctx, r.saveWatermark); err != nil {
		r.healthySince = time.Time{}
		return fmt.Errorf("record the watermark: %w", err)
	}

	r.watermarkRecordedAt = time.Now()
	if r.healthySince.IsZero() {
		r.healthySince = r.watermarkRecordedAt
	}
	return nil
}

func (r *outageRecorder) hasBeenHealthyFor(duration time.Duration) bool {
	return !r.healthySince.IsZero() && time.Since(r.healthySince) > duration
}

// writeSnapshot commits the node's stalls together with the statements that writeWatermark defers.
func (r *outageRecorder) writeSnapshot(
	ctx context.Context,
	writeWatermark func(context.Context, *db.Tx, *stallSnapshot),
) error {
	snapshot := r.store.stalls.takeSnapshot()
	err := r.store.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		writeWatermark(ctx, tx, snapshot)
		if len(snapshot.subjectIDs) > 0 {
			tx.Defer(func(q *sqlc.Queries) error { return q.StallsRecord(ctx, snapshot.subjectIDs) })
		}
		return nil
	})
	r.store.stalls.finishSnapshot(snapshot, err)
	return err
}

// saveWatermark saves this node's watermark, and deletes those of the nodes that are lost.
func (r *outageRecorder) saveWatermark(ctx context.Context, tx *db.Tx, snapshot *stallSnapshot) {
	servedUntil := r.store.toDatabaseTime(snapshot.servedUntil)
	tx.Defer(func(q *sqlc.Queries) error { return q.NodeWatermarksSave(ctx, r.store.db.Node, servedUntil) })

	// Whatever kept this node from recording may have affected the others too, so they first get time to catch up.
	canTimeOutOthers := r.hasBeenHealthyFor(outageGap)
	tx.Defer(func(q *sqlc.Queries) error { return q.NodeWatermarksDeleteLost(ctx, canTimeOutOthers, outageGap) })
}

func (r *outageRecorder) deleteWatermark(ctx context.Context, tx *db.Tx, _ *stallSnapshot) {
	tx.Defer(func(q *sqlc.Queries) error { return q.NodeWatermarksDelete(ctx, r.store.db.Node) })
}
