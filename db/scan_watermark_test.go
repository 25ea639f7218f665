package db

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestScanWatermark_UsesLongLookbackPeriodically(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		database := &DB{}
		var watermark ScanWatermark
		assert.Zero(t, watermark.GetScanStart(database))
		scannedUntil := time.Now()
		watermark.Advance(scannedUntil)
		assert.Equal(t, scannedUntil.Add(-shortLookback), watermark.GetScanStart(database))

		time.Sleep(longLookbackInterval + time.Millisecond)
		assert.Equal(t, scannedUntil.Add(-shortLookback-maxCommitDelay), watermark.GetScanStart(database))
		watermark.Advance(scannedUntil)
		assert.Equal(t, scannedUntil.Add(-shortLookback), watermark.GetScanStart(database))
	})
}

func TestScanWatermark_RepeatsFailedRescanUnlessItTimedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		database := &DB{}
		floor := time.Now().Add(-time.Hour)
		database.scanFloors.setFloor(IndexMatchDeadlines, floor)
		watermark := ScanWatermark{Index: IndexMatchDeadlines}
		assert.Equal(t, floor, watermark.GetScanStart(database))
		assert.Equal(t, floor, watermark.GetScanStart(database), "Advance was not called, so the rescan failed")

		time.Sleep(rescanTimeout + time.Millisecond)
		assert.Equal(t, time.Now().Add(-maxCommitDelay-shortLookback), watermark.GetScanStart(database))
		assert.True(t, database.scanFloors.hasAbandonedRescan.Load())
	})
}
