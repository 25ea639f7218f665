package allocator

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/allocator/scaler"
	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/server/apiview"
)

const (
	scaleInterval = 250 * time.Millisecond
	// snapshotIntervalFactor is the minimum time between fleet snapshots, as a multiple of the time that one takes.
	// That time grows with the fleet, and with the dead rows that a long-running transaction retains.
	snapshotIntervalFactor = 40
	maxSnapshotInterval    = 30 * time.Second
	// shortageIntervalDivisor shortens the time between snapshots while matches lack servers.
	shortageIntervalDivisor = 10
)

// fleetScaler keeps each server group at its warm target. A pass decides from one snapshot of the tables, and from the
// arrivals that the binding loop has counted since the previous pass.
type fleetScaler struct {
	db        *db.DB
	configs   *configcache.Cache
	store     *store.Store
	healthLog healthLog

	// Only the scaling loop uses the following fields.
	inputsChanged    *notify.DirtyFlag
	pendingReader    pendingMatchReader
	sizers           map[groupKey]*scaler.Sizer // nil while another node holds the lease
	snapshotInterval time.Duration
	lastSnapshotAt   time.Time

	// The following fields are shared with the binding loop.
	hasShortage atomic.Bool // the latest binding pass found no server for some match
	ranking     atomic.Pointer[hostRanking]
	unconfirmed *unconfirmedMatches
	arrivalsMu  sync.Mutex
	arrivals    []pendingMatch // the matches that have become pending since the previous scaling pass
}

// scalingInputs is what one scaling pass reads from the database.
type scalingInputs struct {
	snapshot       model.FleetSnapshot
	pendingMatches []pendingMatch
	queues         []sqlc.PoolsCountWaitingPlayersRow
}

func newFleetScaler(
	database *db.DB,
	notifier *notify.Notifier,
	configs *configcache.Cache,
	dataStore *store.Store,
	log *slog.Logger,
) *fleetScaler {
	topics := []notify.Topic{notify.TopicDemand, notify.TopicArrivals, notify.TopicHosts, notify.TopicSettings}
	s := &fleetScaler{
		db:            database,
		configs:       configs,
		store:         dataStore,
		healthLog:     healthLog{log: log},
		inputsChanged: notifier.SubscribeDirtyFlag(topics...),
		pendingReader: newPendingMatchReader(database),
		unconfirmed:   &unconfirmedMatches{byHost: map[int64][]unconfirmedMatch{}},
	}
	s.ranking.Store(&hostRanking{})
	return s
}

// recordDemand stores the new matches of a binding pass for the next scaling pass.
func (s *fleetScaler) recordDemand(pendingMatches []pendingMatch, hasShortage bool) {
	s.hasShortage.Store(hasShortage)
	s.arrivalsMu.Lock()
	defer s.arrivalsMu.Unlock()
	for _, match := range pendingMatches {
		if match.isNew {
			s.arrivals = append(s.arrivals, match)
		}
	}
}

// takeArrivals returns and clears the matches that recordDemand has stored.
func (s *fleetScaler) takeArrivals() []pendingMatch {
	s.arrivalsMu.Lock()
	defer s.arrivalsMu.Unlock()
	arrivals := s.arrivals
	s.arrivals = nil
	return arrivals
}

// enterStandby discards the sizers and stops exporting the fleet gauges, because this node does not hold the lease.
func (s *fleetScaler) enterStandby() {
	if s.sizers != nil {
		s.sizers = nil
		fleetGauges.setStatus(nil)
	}
}

// runOnce runs one scaling pass, if one is due. The package comment lists its steps.
func (s *fleetScaler) runOnce(ctx context.Context) error {
	if !s.hasSnapshotIntervalElapsed() {
		return nil
	}
	if !s.inputsChanged.IsDue() && !s.pendingReader.hasPendingMatches() {
		return nil
	}

	startedAt := time.Now()
	inputs, err := s.readInputs(ctx)
	arrivals := s.takeArrivals() // They are dropped after an error, so that they cannot accumulate.
	if err != nil {
		s.inputsChanged.Set()
		return fmt.Errorf("read the fleet snapshot: %w", err)
	}
	now := time.Now()
	// The interval grows by at most scaleInterval per pass, so that one slow read on a busy machine delays nothing.
	proportionalInterval := snapshotIntervalFactor * now.Sub(startedAt)
	s.snapshotInterval = min(proportionalInterval, s.snapshotInterval+scaleInterval, maxSnapshotInterval)
	s.lastSnapshotAt = now

	capacity := buildCapacityModel(s.configs.Current(), inputs.snapshot)
	s.ranking.Store(capacity.rankHosts(inputs.snapshot))
	capacity.markSuspectHosts(s.unconfirmed)
	capacity.forecastDemand(arrivals, inputs.pendingMatches, inputs.queues)
	targets := s.updateTargets(now, capacity)

	plan := capacity.planScaling()
	if !plan.isEmpty() {
		if err := s.store.ScaleHosts(ctx, plan.startDeltas, plan.retireCounts); err != nil {
			return err
		}
	}

	s.reportStatus(ctx, capacity, inputs.snapshot, targets)
	return s.saveTargets(ctx, inputs.snapshot.Targets, targets)
}

func (s *fleetScaler) hasSnapshotIntervalElapsed() bool {
	interval := s.snapshotInterval
	if s.hasShortage.Load() {
		interval /= shortageIntervalDivisor
	}
	return time.Since(s.lastSnapshotAt) >= interval
}

func (s *fleetScaler) readInputs(ctx context.Context) (scalingInputs, error) {
	var inputs scalingInputs
	err := s.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		inputs.snapshot, err = store.ReadFleetSnapshot(ctx, tx)
		if err != nil {
			return err
		}
		inputs.pendingMatches, err = s.pendingReader.readMatches(ctx, tx)
		if err != nil {
			return err
		}
		inputs.queues, err = tx.PoolsCountWaitingPlayers(ctx)
		return err
	})
	return inputs, err
}

// reportStatus logs changes in host health, and updates the fleet gauges from snapshot and the new targets.
func (s *fleetScaler) reportStatus(
	ctx context.Context,
	capacity *capacityModel,
	snapshot model.FleetSnapshot,
	targets []model.WarmTarget,
) {
	snapshot.Targets = targets
	status := apiview.NewFleetStatus(&snapshot)
	s.healthLog.logChanges(ctx, status.Hosts)
	fleetGauges.setStatus(capacity.mergeUnknownLabels(status))
}
