package matcher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/matcher/partition"
)

const (
	// maxTicketsPerRead bounds every query for tickets. The backlog scan finds the tickets that do not fit.
	maxTicketsPerRead = 20_000
	// remoteReadInterval is the minimum time between reads of remote tickets, so that one read covers several passes.
	remoteReadInterval = 200 * time.Millisecond
)

// queueReader synchronizes the ticketCache with the tickets table.
//
// It finds new tickets with a transaction-ID cursor. tickets.queued_xid is the transaction that queued the ticket, and
// cursor is the snapshot of the previous read. The tickets that this snapshot could not see are those whose queued_xid
// is at least cursor.NextXid, or is in cursor.RunningXids. A cursor on ticket IDs or times would miss a transaction
// that commits late, and a scan of the whole queue would visit every dead row that a long-running transaction retains.
//
// Invariants:
//
//   - A read takes its snapshot before it queries tickets. A ticket may therefore be read twice, which needsTicket
//     filters out, but it cannot fall between two reads.
//   - Every queued ticket that the cache needs is cached, or is not visible to cursor, or is in one of deferredRanges,
//     or will be found by a pending backlog scan. A read that reaches maxTicketsPerRead schedules such a scan.
//   - A zero cursor reads nothing. It is set only together with a backlog scan of all cached modes.
//   - Every error resets the cursor, because results may have been lost, and because a crash or a failover may reuse
//     transaction IDs.
//   - Tickets of leased pools are read immediately. Remote tickets, those of other nodes' pools, are read only if they
//     are still queued after partition.Lag. A pool boundary can thus delay a match by about that long, but not prevent
//     it.
//
// The cursor does not show tickets that leave the queue. invalidationSet handles those.
type queueReader struct {
	db      *db.DB
	configs *configcache.Cache
	store   *store.Store
	cache   *ticketCache

	cursor         db.Snapshot
	deferredRanges []xidRange // oldest first
	backlog        backlogScanner
	invalidations  invalidationSet

	// applyAssignment derives the following fields from the assignment.
	arrivalFilter     sqlc.TicketsListQueuedSinceParams // the cached modes, and the rating ranges of their remote pools
	cachesRemotePools bool
	regions           []string // all configured regions
	// isAssignmentStale is set when the pauses are found to differ from those of the assignment.
	isAssignmentStale bool

	openMatches []modeProposal // the matches that need backfill
	// openMatchesRetryAt is when readOpenMatches next queries after a lock timeout. It is zero after a successful read.
	openMatchesRetryAt time.Time

	syncedAt          time.Time // the local time of the latest synchronization
	syncDatabaseTime  time.Time // the database's time of the same
	reportedCacheSize int       // this reader's contribution to the cacheSize gauge
}

// xidRange is the transactions between two snapshots, whose remote tickets have not been read yet.
type xidRange struct {
	from       db.Snapshot
	until      db.Snapshot
	deferredAt time.Time
}

func newQueueReader(
	database *db.DB,
	notifier *notify.Notifier,
	configs *configcache.Cache,
	dataStore *store.Store,
	cache *ticketCache,
	onBacklogPageReady func(),
) *queueReader {
	r := &queueReader{
		db:      database,
		configs: configs,
		store:   dataStore,
		cache:   cache,
		backlog: backlogScanner{db: database, onPageReady: onBacklogPageReady},
	}
	notifier.Subscribe(notify.TopicTickets, r.invalidations.invalidateTickets, r.invalidations.invalidateAll)
	return r
}

// hasPendingWork reports whether syncCache must run even if no ticket has arrived.
func (r *queueReader) hasPendingWork() bool {
	if len(r.deferredRanges) > 0 || r.backlog.hasPendingScan() {
		return true
	}
	if r.cache.getTicketCount() == 0 {
		return false
	}
	mayHaveOpenMatches := len(r.openMatches) > 0 || !r.openMatchesRetryAt.IsZero()
	return mayHaveOpenMatches || !r.invalidations.isEmpty()
}

// estimateDatabaseTime returns the database's current time, or a slightly earlier time, without a query.
func (r *queueReader) estimateDatabaseTime() time.Time {
	return r.syncDatabaseTime.Add(time.Since(r.syncedAt))
}

// applyAssignment adapts the cache and the arrival filter to assignment, and schedules a scan for the missing tickets.
func (r *queueReader) applyAssignment(assignment *leaseAssignment) {
	modesToRead := r.cache.applyAssignment(assignment)
	r.backlog.restartScan(modesToRead)

	modes := slices.Collect(maps.Keys(r.cache.modeQueues))
	r.isAssignmentStale = false
	r.regions = assignment.config.ListRegionNames()
	r.arrivalFilter = sqlc.TicketsListQueuedSinceParams{GameModes: modes, MaxRows: maxTicketsPerRead}
	r.cachesRemotePools = false
	for _, modeName := range modes {
		for _, region := range r.regions {
			r.excludeRemotePools(assignment, modeRegionKey{modeName, region})
		}
	}

	if len(modes) == 0 {
		r.cursor = db.Snapshot{}
		r.deferredRanges = nil
		r.backlog.cancelScans()
	}
	r.updateCacheSizeGauge()
}

// excludeRemotePools adds to arrivalFilter the rating ranges of the queue's pools that this node does not lease.
func (r *queueReader) excludeRemotePools(assignment *leaseAssignment, key modeRegionKey) {
	filter := &r.arrivalFilter
	for partitionIndex := range assignment.getPartitionCount(key) {
		if assignment.isLeased(key, partitionIndex) {
			continue
		}
		low, high := assignment.boundaries[key].Bounds(partitionIndex)
		filter.OtherModes = append(filter.OtherModes, key.mode)
		filter.OtherRegions = append(filter.OtherRegions, key.region)
		filter.LowRatings = append(filter.LowRatings, low.Rating)
		filter.LowTiebreaks = append(filter.LowTiebreaks, low.Tiebreak)
		filter.HighRatings = append(filter.HighRatings, high.Rating)
		filter.HighTiebreaks = append(filter.HighTiebreaks, high.Tiebreak)
		if r.cache.regionQueues[key] != nil {
			r.cachesRemotePools = true
		}
	}
}

// syncCache adds the newly queued tickets to the cache, evicts those that have left the queue, and reads the open
// matches.
func (r *queueReader) syncCache(ctx context.Context) error {
	if err := r.readAndApplyChanges(ctx); err != nil {
		r.resetCursor()
		return fmt.Errorf("read the queue: %w", err)
	}
	r.updateCacheSizeGauge()
	return nil
}

func (r *queueReader) readAndApplyChanges(ctx context.Context) error {
	invalidatedIDs := r.invalidations.takePage(r.cache.queueByTicketID)
	delta, err := r.readDelta(ctx, invalidatedIDs, r.takeDueRange())
	if err != nil {
		return err
	}
	r.advanceCursor(delta.snapshot)
	if delta.isTruncated {
		r.backlog.nextScanModes = r.arrivalFilter.GameModes
	}
	r.evictDepartedTickets(invalidatedIDs, delta)

	backlogTickets, err := r.readBacklogPage(ctx)
	if err != nil {
		return err
	}
	if err := r.admitTickets(ctx, delta.arrivals, append(backlogTickets, delta.remoteTickets...)); err != nil {
		return err
	}

	r.syncedAt = time.Now()
	r.syncDatabaseTime = delta.databaseTime
	return nil
}

// advanceCursor moves the cursor to snapshot, and defers the remote tickets of the transactions in between.
func (r *queueReader) advanceCursor(snapshot db.Snapshot) {
	mayHaveNewCommits := snapshot.NextXid != r.cursor.NextXid || len(r.cursor.RunningXids) > 0
	if r.cachesRemotePools && r.hasCursor() && mayHaveNewCommits {
		r.deferredRanges = append(r.deferredRanges, xidRange{from: r.cursor, until: snapshot, deferredAt: time.Now()})
	}
	r.cursor = snapshot
}

func (r *queueReader) hasCursor() bool {
	return r.cursor.NextXid != 0
}

// resetCursor must be called after any failure. It schedules a scan of all queued tickets, and a check of all cached
// tickets.
func (r *queueReader) resetCursor() {
	r.cursor = db.Snapshot{}
	r.deferredRanges = nil
	r.invalidations.invalidateAll()
	r.backlog.restartScan(r.arrivalFilter.GameModes)
}

// takeDueRange removes the deferred ranges that are older than partition.Lag, and returns their union. It returns nil
// until the oldest has waited for an additional remoteReadInterval.
func (r *queueReader) takeDueRange() *xidRange {
	if len(r.deferredRanges) == 0 || time.Since(r.deferredRanges[0].deferredAt) < partition.Lag+remoteReadInterval {
		return nil
	}
	dueRange := r.deferredRanges[0]
	for len(r.deferredRanges) > 0 && time.Since(r.deferredRanges[0].deferredAt) >= partition.Lag {
		dueRange.until = r.deferredRanges[0].until
		r.deferredRanges = r.deferredRanges[1:]
	}
	return &dueRange
}

// evictDepartedTickets evicts those of invalidatedIDs that delta does not list as still queued.
func (r *queueReader) evictDepartedTickets(invalidatedIDs []int64, delta queueDelta) {
	slices.Sort(delta.stillQueuedIDs)
	for _, ticketID := range invalidatedIDs {
		if _, ok := slices.BinarySearch(delta.stillQueuedIDs, ticketID); ok {
			continue
		}
		ticket, leasedPool := r.cache.removeTicket(ticketID)
		if leasedPool != nil {
			leasedPool.recordDeparture(ticket, delta.databaseTime)
		}
	}
}

// needsTicket reports whether a queued ticket must be loaded. It must if it is missing from a cached regionQueue, or if
// its mode is cached and its region is no longer configured. In that case it is relocated or cancelled.
func (r *queueReader) needsTicket(ticketID int64, key modeRegionKey) bool {
	if r.cache.queueByTicketID[ticketID] != nil || r.cache.modeQueues[key.mode] == nil {
		return false
	}
	return r.cache.regionQueues[key] != nil || !slices.Contains(r.regions, key.region)
}

// updateCacheSizeGauge adds the change in size instead of setting the gauge, because a process may run several
// matchers.
func (r *queueReader) updateCacheSizeGauge() {
	size := r.cache.getTicketCount()
	cacheSize.Add(float64(size - r.reportedCacheSize))
	r.reportedCacheSize = size
}
