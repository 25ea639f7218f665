package matcher

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
)

// firstPageTimeout is how long a pass waits for the first page of a scan, so that tickets which were already waiting
// are planned before new arrivals.
const firstPageTimeout = 500 * time.Millisecond

// backlogScanner lists all queued tickets of some modes in ID order, one page per pass. It finds the tickets that the
// transaction-ID cursor of queueReader does not cover.
//
// Pages are read on a background goroutine, because a long-running transaction can make one read visit millions of dead
// rows. Only the matching loop may call the methods.
type backlogScanner struct {
	db          *db.DB
	onPageReady func() // called on the background goroutine
	reads       sync.WaitGroup

	modes         []string // of the current scan; empty if there is none
	nextScanModes []string // scanned when the current scan has finished
	// hasScannedRecent is set once the recent tickets of modes have been scanned ahead of the older ones.
	hasScannedRecent bool

	pendingPage chan backlogPage   // receives the result of the current read; nil if there is none
	cancelRead  context.CancelFunc // cancels the latest read; nil before the first
}

type backlogPage struct {
	rows []sqlc.TicketsListQueuedPageRow
	err  error
}

func (s *backlogScanner) hasPendingScan() bool {
	return len(s.modes) > 0 || len(s.nextScanModes) > 0
}

// restartScan adds modes to the current scan, and restarts it from the oldest ticket. It does nothing if modes is
// empty.
func (s *backlogScanner) restartScan(modes []string) {
	if len(modes) == 0 {
		return
	}
	s.abandonRead()
	s.modes = mergeModes(s.modes, modes)
	s.hasScannedRecent = false
}

// cancelScans cancels the current scan and the next.
func (s *backlogScanner) cancelScans() {
	s.abandonRead()
	s.modes = nil
	s.nextScanModes = nil
}

func (s *backlogScanner) abandonRead() {
	if s.cancelRead != nil {
		s.cancelRead()
	}
	s.pendingPage = nil
}

// takePage returns the next page and starts to read the following one. It returns no rows if no scan is pending, or the
// page is not ready. It waits only for the first page of a scan, and at most firstPageTimeout.
func (s *backlogScanner) takePage(ctx context.Context) ([]sqlc.TicketsListQueuedPageRow, error) {
	if !s.hasPendingScan() {
		return nil, nil
	}
	if len(s.modes) == 0 {
		s.modes = s.nextScanModes
		s.nextScanModes = nil
	}

	if s.pendingPage == nil {
		s.startFirstRead(ctx)
	} else if len(s.pendingPage) == 0 {
		return nil, nil
	}

	var page backlogPage
	select {
	case page = <-s.pendingPage:
		s.pendingPage = nil
	case <-time.After(firstPageTimeout):
		return nil, nil
	}
	if page.err != nil {
		return nil, fmt.Errorf("list queued tickets: %w", page.err)
	}

	if len(page.rows) < maxTicketsPerRead {
		s.modes = nil
	} else {
		lastRow := page.rows[len(page.rows)-1]
		s.startRead(ctx, lastRow.ID)
	}
	return page.rows, nil
}

// startFirstRead starts a scan at the oldest ticket. If a long-running transaction makes that slow, it first scans the
// recent tickets, and schedules the complete scan after them.
func (s *backlogScanner) startFirstRead(ctx context.Context) {
	var afterID int64
	if !s.hasScannedRecent {
		afterID = s.db.GetTicketScanStart()
	}
	s.hasScannedRecent = afterID > 0
	if s.hasScannedRecent {
		s.nextScanModes = mergeModes(s.nextScanModes, s.modes)
	}
	s.startRead(ctx, afterID)
}

// startRead reads the page after afterID in the background. The read outlives the pass that starts it.
func (s *backlogScanner) startRead(ctx context.Context, afterID int64) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	result := make(chan backlogPage, 1)
	s.cancelRead = cancel
	s.pendingPage = result

	modes := s.modes
	s.reads.Go(func() {
		defer cancel()
		var page backlogPage
		page.err = s.db.ReadWithoutTimeout(ctx, func(ctx context.Context, tx *db.Tx) error {
			var err error
			page.rows, err = tx.TicketsListQueuedPage(ctx, afterID, modes, maxTicketsPerRead)
			return err
		})
		result <- page
		s.onPageReady()
	})
}

// mergeModes returns the sorted union of two lists of mode names in a new slice.
func mergeModes(first, second []string) []string {
	merged := slices.Concat(first, second)
	slices.Sort(merged)
	return slices.Compact(merged)
}
