package node

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The GC controller works in terms of headroom: the bytes that the heap may grow by between two collections.
const (
	gcTuningInterval = 500 * time.Millisecond
	// targetGCInterval is the time between collections that the controller aims for.
	targetGCInterval = 2 * time.Second

	minHeadroomBytes = 64 << 20
	// baseMaxHeadroomBytes caps the headroom that the allocation rate asks for. The cap rises by
	// headroomBytesPerGoroutine, because every socket adds a stack that each collection must scan.
	baseMaxHeadroomBytes      = 160 << 20
	headroomBytesPerGoroutine = 16 << 10
	// minHeadroomPercent is the lowest GOGC. It applies to large heaps.
	minHeadroomPercent = 20
	// minLiveBytes bounds GOGC while the heap is nearly empty.
	minLiveBytes = 16 << 20
	// headroomDecayDivisor makes the headroom fall by at most 1/16 in each interval, so that a short lull does not
	// release pages that the next burst needs.
	headroomDecayDivisor = 16
)

// TuneGCPercent adjusts GOGC to the allocation rate until ctx is cancelled.
//
// No fixed GOGC suits a node: a small heap that allocates quickly would be collected dozens of times a second, and a
// deep queue would use twice its size in memory. Without this controller a node uses 14 to 33% more CPU for a ticket.
func TuneGCPercent(ctx context.Context) {
	ticker := time.NewTicker(gcTuningInterval)
	defer ticker.Stop()

	var controller gcController
	currentPercent := 0
	for {
		percent := controller.computePercent(readHeapStats())
		if percent != currentPercent { // SetGCPercent stops the world
			debug.SetGCPercent(percent)
			currentPercent = percent
		}

		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

type heapStats struct {
	liveBytes           uint64 // the live heap and the goroutine stacks, on which GOGC is based
	totalAllocatedBytes uint64
	goroutineCount      uint64
}

func readHeapStats() heapStats {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/scan/stack:bytes"},
		{Name: "/gc/heap/allocs:bytes"},
		{Name: "/sched/goroutines:goroutines"},
	}
	metrics.Read(samples)
	return heapStats{
		liveBytes:           samples[0].Value.Uint64() + samples[1].Value.Uint64(),
		totalAllocatedBytes: samples[2].Value.Uint64(),
		goroutineCount:      samples[3].Value.Uint64(),
	}
}

type gcController struct {
	previousAllocatedBytes uint64
	desiredHeadroomBytes   uint64 // the decaying peak of the bytes allocated in targetGCInterval
}

// computePercent returns the GOGC for the next interval. It must be called once every gcTuningInterval.
func (c *gcController) computePercent(stats heapStats) int {
	allocatedBytes := stats.totalAllocatedBytes - c.previousAllocatedBytes
	c.previousAllocatedBytes = stats.totalAllocatedBytes

	projectedBytes := allocatedBytes * uint64(targetGCInterval/gcTuningInterval)
	decayedBytes := c.desiredHeadroomBytes / headroomDecayDivisor * (headroomDecayDivisor - 1)
	c.desiredHeadroomBytes = max(projectedBytes, decayedBytes)

	maxHeadroomBytes := baseMaxHeadroomBytes + headroomBytesPerGoroutine*stats.goroutineCount
	headroomBytes := max(minHeadroomBytes, min(c.desiredHeadroomBytes, maxHeadroomBytes))
	liveBytes := max(stats.liveBytes, minLiveBytes)
	return max(minHeadroomPercent, int(100*headroomBytes/liveBytes))
}
