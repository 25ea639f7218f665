// Package history maintains the history schema, which has every ticket, match and seat in daily partitions. It creates
// and drops the partitions, keeps the rollups behind the console's charts, and erases players.
//
// The rows themselves are written by db/store, in the transactions that change the live tables.
package history

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/sqlc"
)

const (
	// partitionDaysAhead is the number of future days that have partitions, so that no write has to wait for one.
	partitionDaysAhead = 2

	partitionInterval = 10 * time.Minute
	retentionInterval = time.Minute
	// fleetSampleInterval is half of the period of the samples, so that no minute is missed.
	fleetSampleInterval   = 30 * time.Second
	vacuumHorizonInterval = 15 * time.Second
)

var overduePartitions = promauto.NewGauge(prometheus.GaugeOpts{
	Name: "muster_history_overdue_partitions",
	Help: "Partitions that are past their retention, and cannot be dropped until a reader finishes.",
})

// Maintainer runs the periodic tasks of the history schema. Every node runs one: each task is safe to repeat, and to
// run on several nodes at once.
type Maintainer struct {
	db      *db.DB
	configs *configstore.Store
}

// NewMaintainer returns a Maintainer, and starts no goroutine.
func NewMaintainer(database *db.DB, configs *configstore.Store) *Maintainer {
	return &Maintainer{db: database, configs: configs}
}

// Run repeats each task in a goroutine of its own. It returns when ctx is done and all have stopped.
func (m *Maintainer) Run(ctx context.Context, log *slog.Logger) {
	var tasks sync.WaitGroup
	startTask := func(name string, interval time.Duration, runOnce func(context.Context) error) {
		taskLoop := loop.Loop{Name: name, Log: log, Interval: interval}
		tasks.Go(func() { taskLoop.Run(ctx, runOnce) })
	}

	// The names are label values of the loop metrics.
	startTask("partitions", partitionInterval, m.AddPartitions)
	startTask("retention", retentionInterval, m.PruneExpired)
	startTask("tallies", rollupInterval, m.UpdateRollups)
	startTask("samples", fleetSampleInterval, m.SampleFleet)
	startTask("vacuum horizon", vacuumHorizonInterval, m.RecordVacuumHorizon)
	tasks.Wait()
}

// RecordVacuumHorizon records when the oldest snapshot was first seen, so that its age is known after a node restarts.
func (m *Maintainer) RecordVacuumHorizon(ctx context.Context) error {
	if err := m.db.Autocommit().SnapshotsRecordHorizon(ctx); err != nil {
		return fmt.Errorf("record the vacuum horizon: %w", err)
	}
	return nil
}

// AddPartitions creates the missing partitions, up to partitionDaysAhead.
func (m *Maintainer) AddPartitions(ctx context.Context) error {
	if err := m.db.Autocommit().HistoryPartitionsAdd(ctx, partitionDaysAhead); err != nil {
		return fmt.Errorf("add history partitions: %w", err)
	}
	return nil
}

// SampleFleet records the server counts for analysts, unless a node has already done so in the current minute.
func (m *Maintainer) SampleFleet(ctx context.Context) error {
	if err := m.db.Autocommit().FleetSamplesAdd(ctx); err != nil {
		return fmt.Errorf("add fleet samples: %w", err)
	}
	return nil
}

// PruneExpired deletes old rollups, and the partitions and fleet samples that are older than history.retention_days. If
// retention_days is 0, it deletes only rollups.
func (m *Maintainer) PruneExpired(ctx context.Context) error {
	queries := m.db.Autocommit()
	if err := queries.RollupsPrune(ctx, retainedStepCount); err != nil {
		return fmt.Errorf("prune rollups: %w", err)
	}

	retentionDays := int32(m.configs.Current().History.RetentionDays)
	if retentionDays == 0 {
		overduePartitions.Set(0)
		return nil
	}
	if err := queries.FleetSamplesPrune(ctx, retentionDays); err != nil {
		return fmt.Errorf("prune fleet samples: %w", err)
	}
	return dropExpiredPartitions(ctx, queries, retentionDays)
}

// dropExpiredPartitions leaves the partitions of a table that is being read for a later call.
func dropExpiredPartitions(ctx context.Context, queries *sqlc.Queries, retentionDays int32) error {
	partitions, err := queries.HistoryPartitionsListExpired(ctx, retentionDays)
	if err != nil {
		return fmt.Errorf("list expired partitions: %w", err)
	}

	overdueCount := len(partitions)
	isTableInUse := map[string]bool{}
	for _, partition := range partitions {
		if isTableInUse[partition.Parent] {
			continue
		}
		isDropped, err := queries.HistoryPartitionsDrop(ctx, partition.Parent, partition.Day)
		if err != nil {
			return fmt.Errorf("drop a partition of history.%s: %w", partition.Parent, err)
		}
		if isDropped {
			overdueCount--
		} else {
			isTableInUse[partition.Parent] = true
		}
	}
	overduePartitions.Set(float64(overdueCount))
	return nil
}
