package matcher

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/lease"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
)

const (
	// passInterval is the time between passes when no notification arrives.
	passInterval = 100 * time.Millisecond

	// The minimum time between the passes of all nodes together grows with the load from minClusterPassDelay to
	// maxClusterPassDelay. A transaction costs the database as much as dozens of tickets, so adding nodes must not
	// result in more and smaller transactions.
	minClusterPassDelay = 20 * time.Millisecond
	maxClusterPassDelay = 60 * time.Millisecond
	// maxNodePassDelay bounds the minimum time between the passes of one node.
	maxNodePassDelay = 200 * time.Millisecond

	// planningDelayFactor is the minimum time between passes as a multiple of the planning time, up to passInterval.
	// Planning large matches costs about the same however few tickets have arrived, so it gets a small share of the
	// time.
	planningDelayFactor = 20
	// idlePlanningDelayFactor replaces planningDelayFactor after a pass that read nothing, up to maxNodePassDelay.
	idlePlanningDelayFactor = 2
)

// Matcher runs the matching loop of one node. It is not safe for concurrent use: call either Run, or RunOnce from one
// goroutine.
type Matcher struct {
	db       *db.DB
	notifier *notify.Notifier
	configs  *configcache.Cache
	store    *store.Store
	log      *slog.Logger
	leases   *lease.Manager
	cache    *ticketCache
	reader   *queueReader
	blocked  blockedRows

	trigger         loop.Trigger
	queueChanged    *notify.DirtyFlag // tickets may have arrived
	settingsChanged *notify.DirtyFlag // pool boundaries or pauses may have changed

	wasIdle           bool          // the latest pass did not read the queue
	planningStartedAt time.Time     // of the latest pass
	planningTime      time.Duration // of the latest pass
	overloadedSince   time.Time     // zero while each pass claims all its proposals

	leasesRenewedAt   time.Time
	statisticsSavedAt time.Time
	prunedAssignment  *leaseAssignment // the latest for which prunePools has succeeded
}

// New returns a matcher. It starts nothing.
func New(
	database *db.DB,
	notifier *notify.Notifier,
	configs *configcache.Cache,
	dataStore *store.Store,
	log *slog.Logger,
) *Matcher {
	m := &Matcher{
		db:              database,
		notifier:        notifier,
		configs:         configs,
		store:           dataStore,
		log:             log,
		leases:          lease.NewManager(database, "matchers"),
		cache:           newTicketCache(log),
		queueChanged:    notifier.SubscribeDirtyFlag(notify.TopicArrivals),
		settingsChanged: notifier.SubscribeDirtyFlag(notify.TopicArrivals, notify.TopicSettings),
		trigger:         notifier.SubscribeTrigger(notify.TopicArrivals),
	}
	m.reader = newQueueReader(database, notifier, configs, dataStore, m.cache, m.wakeLoop)
	return m
}

// Run runs passes until ctx is cancelled, and then releases the leases.
func (m *Matcher) Run(ctx context.Context) {
	defer m.Close(ctx)
	matchLoop := loop.Loop{
		Name:        "match",
		Log:         m.log,
		Trigger:     m.trigger,
		Interval:    passInterval,
		MinInterval: m.getPassDelay,
	}
	matchLoop.Run(ctx, m.runScheduledPass)
}

// Close releases the leases, empties the cache and waits for background reads. Run calls it itself.
func (m *Matcher) Close(ctx context.Context) {
	m.leases.Close(ctx)
	m.reader.applyAssignment(&leaseAssignment{config: m.configs.Current()})
	m.reader.backlog.reads.Wait()
}

// RunOnce runs one complete pass. The package comment lists its steps. A failure of one mode is logged and counted in
// muster_mode_failures_total, and is not returned.
func (m *Matcher) RunOnce(ctx context.Context) error {
	if err := m.renewLeases(ctx); err != nil {
		return err
	}
	if len(m.cache.modeQueues) == 0 {
		return nil
	}
	if err := m.reader.syncCache(ctx); err != nil {
		return err
	}
	return m.matchCachedTickets(ctx)
}

// runScheduledPass is RunOnce, except that it does not read the queue while no notification arrives. It still plans the
// cached tickets, because their limits widen as they wait.
func (m *Matcher) runScheduledPass(ctx context.Context) error {
	m.wasIdle = true
	m.planningTime = 0
	if err := m.renewLeases(ctx); err != nil {
		return err
	}

	if m.queueChanged.IsDue() || m.reader.hasPendingWork() {
		m.wasIdle = false
		return m.RunOnce(ctx)
	}
	if m.cache.getTicketCount() == 0 {
		return nil
	}
	return m.matchCachedTickets(ctx)
}

// wakeLoop schedules a pass that reads the queue. It is safe for concurrent use.
func (m *Matcher) wakeLoop() {
	m.queueChanged.Set()
	m.trigger.Notify()
}

// getPassDelay returns the minimum interval between passes, after one that took passTime.
func (m *Matcher) getPassDelay(passTime time.Duration) time.Duration {
	if m.wasIdle {
		return min(maxNodePassDelay, idlePlanningDelayFactor*m.planningTime)
	}

	getClusterDelay := loop.AdaptiveInterval(minClusterPassDelay, maxClusterPassDelay)
	nodeDelay := min(maxNodePassDelay, getClusterDelay(passTime)*time.Duration(m.leases.MemberCount()))
	planningDelay := min(passInterval, planningDelayFactor*m.planningTime)
	return max(nodeDelay, planningDelay)
}

// matchCachedTickets runs steps 3 to 5 of a pass.
func (m *Matcher) matchCachedTickets(ctx context.Context) error {
	now := m.reader.estimateDatabaseTime()
	m.planningStartedAt = time.Now()
	m.restoreBlockedRows()
	openMatches := m.getOpenMatches()

	var proposalsByMode [][]modeProposal
	for _, queue := range m.cache.modeQueues {
		proposals := queue.planMatches(now, openMatches)
		if len(proposals) > 0 {
			proposalsByMode = append(proposalsByMode, proposals)
		}
	}
	m.planningTime = time.Since(m.planningStartedAt)

	claimErr := m.claimProposals(ctx, proposalsByMode, now)
	// Statistics are not worth waiting for a lock, because the next publication replaces them.
	publishErr := m.publishStatistics(db.WithoutLockRetries(ctx), now)
	return errors.Join(claimErr, db.IgnoreLockTimeout(publishErr))
}
