package db

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/muster/muster/db/loop"
)

const (
	clockSyncInterval = 2 * time.Second
	// maxClockRoundTrip discards slow samples of the database clock. A sample's error is up to half its round trip.
	maxClockRoundTrip = time.Second
)

// Now estimates the database time from the offset that SyncClock last measured. All nodes therefore agree on it,
// whatever their local clocks say. Inside a transaction, Tx.Now is exact.
func (d *DB) Now() time.Time {
	offset := time.Duration(d.clockOffset.Load())
	return time.Now().Add(offset)
}

// SyncClock measures the offset between the database clock and the local clock.
func (d *DB) SyncClock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.connectTimeout)
	defer cancel()

	sentAt := time.Now()
	databaseTime, err := d.SessionQueries().SessionGetTime(ctx)
	if err != nil {
		return fmt.Errorf("read the database clock: %w", err)
	}
	roundTrip := time.Since(sentAt)
	if roundTrip >= maxClockRoundTrip {
		return nil
	}

	localTime := sentAt.Add(roundTrip / 2)
	offset := databaseTime.Sub(localTime)
	d.clockOffset.Store(int64(offset))
	return nil
}

// RunClockSync calls SyncClock every clockSyncInterval until ctx is cancelled.
func (d *DB) RunClockSync(ctx context.Context, log *slog.Logger) {
	syncLoop := loop.Loop{Name: "clock", Log: log, Interval: clockSyncInterval}
	syncLoop.Run(ctx, d.SyncClock)
}
