package allocator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/lease"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
)

const (
	// bindInterval is the time between binding passes when no notification arrives.
	bindInterval = 250 * time.Millisecond
	// minBindInterval is the minimum time between binding passes. Under load, it lets one pass bind many matches.
	minBindInterval = 15 * time.Millisecond
	// maxBindBatchSize is the maximum number of matches that one transaction binds or dissolves.
	maxBindBatchSize = 200
)

// Allocator runs the binding and scaling loops of one node.
type Allocator struct {
	db            *db.DB
	log           *slog.Logger
	trigger       loop.Trigger
	demandChanged *notify.DirtyFlag

	leases         *lease.Manager
	isLeader       atomic.Bool
	leaseRenewedAt time.Time

	pendingReader pendingMatchReader
	selector      *selector
	binder        binder
	scaler        *fleetScaler
}

// New returns an allocator. It starts nothing.
func New(
	database *db.DB,
	notifier *notify.Notifier,
	configs *configcache.Cache,
	dataStore *store.Store,
	log *slog.Logger,
) *Allocator {
	scaler := newFleetScaler(database, notifier, configs, dataStore, log)
	cache := newWarmCache(database)
	ignoreNotification := func([]int64) {}
	reloadAfterReconnect := func() { cache.needsReload.Store(true) }
	notifier.Subscribe(notify.TopicDemand, ignoreNotification, reloadAfterReconnect)

	return &Allocator{
		db:            database,
		log:           log,
		demandChanged: notifier.SubscribeDirtyFlag(notify.TopicDemand),
		trigger:       notifier.SubscribeTrigger(notify.TopicDemand),
		leases:        lease.NewManager(database, "allocators"),
		pendingReader: newPendingMatchReader(database),
		selector:      &selector{cache: cache, unconfirmed: scaler.unconfirmed, latestRanking: &scaler.ranking},
		binder:        binder{configs: configs, store: dataStore},
		scaler:        scaler,
	}
}

// Run runs both loops until ctx is cancelled, and then releases the lease.
func (a *Allocator) Run(ctx context.Context) {
	defer a.leases.Close(ctx)
	defer a.scaler.enterStandby()

	scalingLoop := loop.Loop{Name: "scale", Log: a.log, Interval: scaleInterval}
	bindingLoop := loop.Loop{
		Name:        "allocate",
		Log:         a.log,
		Trigger:     a.trigger,
		Interval:    bindInterval,
		MinInterval: loop.AdaptiveInterval(minBindInterval, 2*minBindInterval),
	}

	var scalingTask sync.WaitGroup
	scalingTask.Go(func() { scalingLoop.Run(ctx, a.scaleIfLeader) })
	bindingLoop.Run(ctx, a.RunOnce)
	scalingTask.Wait()
}

func (a *Allocator) scaleIfLeader(ctx context.Context) error {
	if !a.isLeader.Load() {
		a.scaler.enterStandby()
		return nil
	}
	return a.scaler.runOnce(ctx)
}

// RunOnce runs one binding pass. The package comment lists its steps.
func (a *Allocator) RunOnce(ctx context.Context) error {
	if err := a.renewLeaseIfDue(ctx); err != nil {
		return err
	}
	if !a.isLeader.Load() {
		return nil
	}
	if !a.demandChanged.IsDue() && !a.pendingReader.hasPendingMatches() {
		return nil
	}

	a.binder.removeExpiredExclusions()
	pendingMatches, serverByMatch, err := a.proposeBindings(ctx)
	if err != nil {
		a.demandChanged.Set()
		return fmt.Errorf("select servers for pending matches: %w", err)
	}
	hasShortage := len(serverByMatch) < min(len(pendingMatches), maxBindBatchSize)
	a.scaler.recordDemand(pendingMatches, hasShortage)

	// A failure to dissolve some matches must not delay the binding of the others.
	dissolveErr := a.binder.dissolveObsoleteMatches(ctx, pendingMatches, serverByMatch)
	if len(serverByMatch) == 0 {
		return dissolveErr
	}
	if len(serverByMatch) == maxBindBatchSize {
		a.trigger.Notify() // More matches may be ready to bind.
	}

	boundMatches, bindErr := a.binder.bindServers(ctx, serverByMatch)
	a.selector.recordBindings(boundMatches)
	observeServerWaits(pendingMatches, boundMatches)
	return errors.Join(dissolveErr, bindErr)
}

// renewLeaseIfDue renews or tries to acquire the allocator lease once per lease.RenewalInterval, and updates isLeader.
func (a *Allocator) renewLeaseIfDue(ctx context.Context) error {
	if time.Since(a.leaseRenewedAt) < lease.RenewalInterval {
		return nil
	}
	isHeld, err := a.leases.Rebalance(ctx, []string{"allocator"})
	a.isLeader.Store(isHeld[0]) // isHeld is valid after an error too.
	if err != nil {
		return err
	}
	a.leaseRenewedAt = time.Now()
	return nil
}

// proposeBindings returns all pending matches, and the ID of the selected server for each match ID that has one.
func (a *Allocator) proposeBindings(ctx context.Context) ([]pendingMatch, map[int64]int64, error) {
	var pendingMatches []pendingMatch
	var serverByMatch map[int64]int64
	err := a.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		pendingMatches, err = a.pendingReader.readMatches(ctx, tx)
		if err != nil || len(pendingMatches) == 0 {
			return err
		}
		eligibleMatches := a.binder.filterExcludedMatches(pendingMatches)
		serverByMatch, err = a.selector.selectServers(ctx, tx, eligibleMatches, &a.binder.excludedServers)
		return err
	})
	return pendingMatches, serverByMatch, err
}
