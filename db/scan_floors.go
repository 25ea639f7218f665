package db

import (
	"sync"
	"sync/atomic"
	"time"
)

// ScanIndex identifies a time-ordered index that is scanned with a ScanWatermark.
type ScanIndex int

// The indexes, in the order in which the rescanner searches for their floors. IndexOther has no floor, so its rescans
// always cover the whole index.
const (
	IndexOther ScanIndex = iota
	IndexWaitingMatches
	IndexMatchDeadlines
	IndexServerDeadlines
	IndexTicketDeadlines
	IndexTicketIDs
	IndexPartyDeadlines
	IndexIdempotencyKeys
	scanIndexCount
)

const (
	// expensiveScanDuration is how long the search for a floor may take before rescans stop covering the whole index.
	expensiveScanDuration = time.Second
	// pendingFloorPollInterval is the interval at which scanFloors.getFloor checks a pending floor.
	pendingFloorPollInterval = 2 * time.Millisecond
)

// scanFloor is the key at which a rescan of an index starts. The rescanner searches for it in the background, without
// a timeout, so that no loop has to skip a long run of dead index entries within TxTimeout.
type scanFloor struct {
	// startTime is zero while a scan of the whole index is cheap. Otherwise it is shortly before the first live row.
	startTime time.Time
	// generation increases whenever every ScanWatermark on the index must rescan.
	generation int64
	// isPending is set from the start of a node until its first search for this floor has ended.
	isPending bool
}

// scanFloors holds a node's floors. With the zero value, every first scan covers its whole index.
type scanFloors struct {
	mutex  sync.Mutex
	floors [scanIndexCount]scanFloor
	// pendingDeadline is the time until which getFloor waits for a pending floor.
	pendingDeadline time.Time
	// hasAbandonedRescan is set by a ScanWatermark whose rescan timed out.
	hasAbandonedRescan atomic.Bool
}

// markPending limits scans to the rows from startTime on, until setFloor is called for their index.
func (f *scanFloors) markPending(startTime time.Time) {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	f.pendingDeadline = time.Now().Add(expensiveScanDuration)
	for index := range f.floors {
		f.floors[index].startTime = startTime
		f.floors[index].isPending = true
	}
}

// setFloor stores the floor of index, which makes every ScanWatermark on that index rescan.
func (f *scanFloors) setFloor(index ScanIndex, startTime time.Time) {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	f.floors[index] = scanFloor{startTime: startTime, generation: f.floors[index].generation + 1}
}

// getFloor returns the floor of index. It waits for a pending floor until pendingDeadline, so that a node's first scans
// process the oldest rows first unless an old snapshot slows the search.
func (f *scanFloors) getFloor(index ScanIndex) scanFloor {
	for {
		f.mutex.Lock()
		floor := f.floors[index]
		deadline := f.pendingDeadline
		f.mutex.Unlock()

		if !floor.isPending || time.Now().After(deadline) {
			return floor
		}
		time.Sleep(pendingFloorPollInterval)
	}
}

// GetTicketScanStart returns the id after which to scan the queued tickets: 0, unless an old snapshot makes that
// expensive. A higher id can omit requeued tickets and, until the floor has been found, those older than the node.
func (d *DB) GetTicketScanStart() int64 {
	floor := d.scanFloors.getFloor(IndexTicketIDs)
	if floor.startTime.IsZero() {
		return 0
	}
	return getMinIDAt(floor.startTime.Add(-maxIDBlockAge))
}
