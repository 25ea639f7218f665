package db

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/sqlc"
)

const (
	// monitorInterval is short enough that a transaction which outlasts maxCommitDelay appears in two samples.
	monitorInterval = TxTimeout / 2
	// oldSnapshotAge is the age from which a snapshot makes a scan of a whole index expensive.
	oldSnapshotAge = time.Minute
	// rescanInterval is the interval between periodic rescans while there is no old snapshot. They find rows that a
	// crashing node had locked, and deadlines that were edited manually.
	rescanInterval = 10 * time.Minute
	// maxRescanInterval is the interval between periodic rescans while there is an old snapshot.
	maxRescanInterval = time.Hour
	// rescanRetryInterval is the minimum time between a rescan that timed out and the next.
	rescanRetryInterval = time.Minute
)

var oldestSnapshotSeconds = promauto.NewGauge(prometheus.GaugeOpts{
	Name: "muster_oldest_snapshot_seconds",
	Help: "Time for which a transaction, a standby or a replication slot has prevented vacuum from removing dead rows.",
})

// LongTransactionMonitor samples the transactions that stay open, such as those of analytics queries. It exports the
// age of the oldest snapshot, and decides when every ScanWatermark rescans its index: as soon as a long write
// transaction has ended, and otherwise periodically.
type LongTransactionMonitor struct {
	db        *DB
	timeline  xidTimeline
	rescanner *rescanner
	// sampleCountByWriter maps the xid of each open write transaction to the number of samples that contained it.
	sampleCountByWriter map[string]int
	lastOldSnapshotAt   time.Time
	lastRescanAt        time.Time
}

// NewLongTransactionMonitor returns a monitor, and starts no goroutine. From this call until Run has found the floor of
// an index, scans of that index cover only recent rows: under an old snapshot, a scan of the whole index would time
// out.
func NewLongTransactionMonitor(database *DB) *LongTransactionMonitor {
	database.scanFloors.markPending(database.Now().Add(-maxCommitDelay))
	rescanner := &rescanner{db: database, trigger: loop.NewTrigger()}
	rescanner.requestRescan()
	return &LongTransactionMonitor{db: database, rescanner: rescanner, lastRescanAt: time.Now()}
}

// Run calls RunOnce every monitorInterval, and searches for the floors that rescans need, until ctx is cancelled.
func (m *LongTransactionMonitor) Run(ctx context.Context, log *slog.Logger) {
	var waitGroup sync.WaitGroup
	waitGroup.Go(func() { m.rescanner.runRescans(ctx, log) })

	monitorLoop := loop.Loop{Name: "snapshots", Log: log, Interval: monitorInterval}
	monitorLoop.Run(ctx, m.RunOnce)
	waitGroup.Wait()
}

// RunOnce takes one sample, and requests a rescan if one is due.
func (m *LongTransactionMonitor) RunOnce(ctx context.Context) error {
	holders, err := m.db.Autocommit().SnapshotsList(ctx)
	if err != nil {
		return fmt.Errorf("list the open snapshots: %w", err)
	}

	oldestAge := m.measureOldestSnapshotAge(holders)
	oldestSnapshotSeconds.Set(oldestAge.Seconds())
	if oldestAge > oldSnapshotAge {
		m.lastOldSnapshotAt = time.Now()
	}

	hasLongWriterEnded := m.recordWriters(holders)
	isRetryDue := false
	if time.Since(m.lastRescanAt) > rescanRetryInterval {
		isRetryDue = m.db.scanFloors.hasAbandonedRescan.Swap(false)
	}
	if hasLongWriterEnded || isRetryDue || m.isPeriodicRescanDue() {
		m.lastRescanAt = time.Now()
		m.rescanner.requestRescan()
	}
	return nil
}

func (m *LongTransactionMonitor) isPeriodicRescanDue() bool {
	interval := rescanInterval
	if time.Since(m.lastOldSnapshotAt) <= rescanInterval {
		interval = maxRescanInterval
	}
	return time.Since(m.lastRescanAt) > interval
}

// measureOldestSnapshotAge returns the time for which any of holders has blocked vacuum. The first holder has the
// oldest xmin horizon.
func (m *LongTransactionMonitor) measureOldestSnapshotAge(holders []sqlc.SnapshotsListRow) time.Duration {
	if len(holders) == 0 {
		return 0
	}
	oldest := holders[0]
	age := m.timeline.measureAge(uint32(oldest.Horizon), oldest.NextXid, oldest.Now)
	for _, holder := range holders {
		age = max(age, holder.Now.Sub(holder.Since))
	}
	return age
}

// recordWriters updates sampleCountByWriter. It reports whether a write transaction that was in more than one sample
// has ended, and so may have committed or unlocked rows below a watermark.
func (m *LongTransactionMonitor) recordWriters(holders []sqlc.SnapshotsListRow) bool {
	previousCounts := m.sampleCountByWriter
	m.sampleCountByWriter = map[string]int{}
	for _, holder := range holders {
		if holder.WritingXid != "" {
			m.sampleCountByWriter[holder.WritingXid] = previousCounts[holder.WritingXid] + 1
		}
	}

	for xid, sampleCount := range previousCounts {
		_, isOpen := m.sampleCountByWriter[xid]
		if sampleCount > 1 && !isOpen {
			return true
		}
	}
	return false
}
