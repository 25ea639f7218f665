package db

import "time"

const (
	// maxCommitDelay bounds the time between the timestamp that a node writes in a row and the commit of that row.
	maxCommitDelay = 2 * TxTimeout
	// shortLookback is how far before the watermark every scan starts. It covers ordinary commit latency.
	shortLookback = time.Second
	// longLookbackInterval is the interval between scans that start a further maxCommitDelay earlier.
	longLookbackInterval = TxTimeout
	// rescanTimeout is the time without a successful scan after which a rescan counts as timed out. It is below
	// TxTimeout, because the start of a scan may be requested after its transaction has begun.
	rescanTimeout = TxTimeout * 3 / 4
)

// ScanWatermark tracks the key at which the next scan of a time-ordered index, such as an index of deadlines, starts.
//
// While any session holds an old snapshot, vacuum cannot remove dead index entries, and a scan from the start of the
// index would visit them all. So a loop starts each scan near the watermark, which is the key up to which it has
// processed every row. A row can still appear below the watermark. Each cause has a scan that finds such a row:
//
//   - Its commit took up to shortLookback: the next scan.
//   - Its commit took up to maxCommitDelay: the scan with the long lookback, once in longLookbackInterval.
//   - A long transaction wrote or locked it, or it was edited manually: a rescan, which starts at the floor of Index
//     (see scanFloor). The first scan is a rescan, and LongTransactionMonitor requests the later ones.
//
// The zero value is ready to use. A ScanWatermark is not safe for concurrent use.
type ScanWatermark struct {
	Index ScanIndex

	// watermark is a database time. It is zero until the first call of Advance.
	watermark          time.Time
	lastLongLookbackAt time.Time
	// floorGeneration is the scanFloor.generation of the latest rescan.
	floorGeneration int64
	// rescanStartedAt is when the latest attempt at a rescan started, and zero once an attempt has succeeded.
	rescanStartedAt time.Time
}

// GetScanStart returns the key at which the next scan starts. The zero time means the start of the index. Call Advance once
// the scan has succeeded.
func (w *ScanWatermark) GetScanStart(database *DB) time.Time {
	floor := database.scanFloors.getFloor(w.Index)
	now := time.Now()
	isRescanning := !w.rescanStartedAt.IsZero()

	switch {
	case isRescanning && now.Sub(w.rescanStartedAt) > rescanTimeout:
		w.abandonRescan(database)
	case isRescanning || w.watermark.IsZero() || w.floorGeneration != floor.generation:
		w.floorGeneration = floor.generation
		w.rescanStartedAt = now
		w.lastLongLookbackAt = now
		return floor.startTime
	case now.Sub(w.lastLongLookbackAt) > longLookbackInterval:
		w.watermark = w.watermark.Add(-maxCommitDelay)
		w.lastLongLookbackAt = now
	}
	return w.watermark.Add(-shortLookback)
}

// Advance records that a scan has processed every row before watermark, which is a database time.
func (w *ScanWatermark) Advance(watermark time.Time) {
	w.watermark = watermark
	w.rescanStartedAt = time.Time{}
}

// abandonRescan returns to ordinary scans, because repeating a rescan that timed out would delay every newer row.
// LongTransactionMonitor requests the rescan again, with a new floor.
func (w *ScanWatermark) abandonRescan(database *DB) {
	database.scanFloors.hasAbandonedRescan.Store(true)
	w.rescanStartedAt = time.Time{}
	if w.watermark.IsZero() {
		w.watermark = database.Now().Add(-maxCommitDelay)
	}
}
