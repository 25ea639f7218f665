package store

import (
	"context"
	"fmt"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// GetFleetSnapshot is ReadFleetSnapshot in a transaction of its own.
func (s *Store) GetFleetSnapshot(ctx context.Context) (*model.FleetSnapshot, error) {
	var snapshot model.FleetSnapshot
	err := s.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		snapshot, err = ReadFleetSnapshot(ctx, tx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the fleet snapshot: %w", err)
	}
	return &snapshot, nil
}

// ReadFleetSnapshot reads all hosts, targets and drains, and counts every server. Its cost grows with the fleet.
func ReadFleetSnapshot(ctx context.Context, tx *db.Tx) (model.FleetSnapshot, error) {
	hosts, err := readHostStatuses(ctx, tx)
	if err != nil {
		return model.FleetSnapshot{}, err
	}
	failures, err := readHostFailures(ctx, tx)
	if err != nil {
		return model.FleetSnapshot{}, err
	}
	servers, err := countServers(ctx, tx, failures)
	if err != nil {
		return model.FleetSnapshot{}, err
	}
	targets, err := ReadWarmTargets(ctx, tx)
	if err != nil {
		return model.FleetSnapshot{}, err
	}
	drains, err := ReadDrains(ctx, tx)
	if err != nil {
		return model.FleetSnapshot{}, err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return model.FleetSnapshot{}, err
	}
	return model.FleetSnapshot{
		Hosts:    hosts,
		Failures: failures,
		Servers:  servers,
		Targets:  targets,
		Drains:   drains,
		ReadAt:   now,
	}, nil
}

// ReadWarmTargets returns the allocator's last targets, ordered by fleet, datacenter and build.
func ReadWarmTargets(ctx context.Context, tx *db.Tx) ([]model.WarmTarget, error) {
	rows, err := tx.WarmTargetsRead(ctx)
	if err != nil {
		return nil, fmt.Errorf("read warm targets: %w", err)
	}
	var targets []model.WarmTarget
	for _, row := range rows {
		targets = append(targets, model.WarmTarget(row))
	}
	return targets, nil
}

func readHostStatuses(ctx context.Context, tx *db.Tx) ([]model.HostStatus, error) {
	rows, err := tx.HostsList(ctx)
	if err != nil {
		return nil, fmt.Errorf("list hosts: %w", err)
	}
	hosts := make([]model.HostStatus, len(rows))
	for i, row := range rows {
		hosts[i] = model.HostStatus{Host: newHostFromRow(&row.Host), Silent: row.Silent, FailureCount: row.FailureCount}
	}
	return hosts, nil
}

func readHostFailures(ctx context.Context, tx *db.Tx) ([]model.HostFailure, error) {
	rows, err := tx.HostFailuresList(ctx)
	if err != nil {
		return nil, fmt.Errorf("list host failures: %w", err)
	}
	failures := make([]model.HostFailure, len(rows))
	for i, row := range rows {
		status := model.HostStatus{Host: newHostFromRow(&row.Host), Silent: row.Silent, FailureCount: row.FailureCount}
		failures[i] = model.HostFailure{HostStatus: status, TrialCount: row.TrialCount, FailedAt: row.FailedAt}
	}
	return failures, nil
}

// countServers counts all servers. It uses failures to mark the servers of quarantined hosts as unavailable.
func countServers(ctx context.Context, tx *db.Tx, failures []model.HostFailure) ([]model.ServerCount, error) {
	var quarantinedHostIDs []int64
	for _, failure := range failures {
		if failure.IsQuarantined() {
			quarantinedHostIDs = append(quarantinedHostIDs, failure.Host.ID)
		}
	}

	// Disabling sorts makes PostgreSQL group the servers with a hash aggregate.
	tx.Defer(func(q *sqlc.Queries) error { return q.SessionAllowSort(ctx, false) })
	rows, err := tx.ServersCountByState(ctx, quarantinedHostIDs)
	if err != nil {
		return nil, fmt.Errorf("count servers: %w", err)
	}
	tx.Defer(func(q *sqlc.Queries) error { return q.SessionAllowSort(ctx, true) })

	counts := make([]model.ServerCount, len(rows))
	for i, row := range rows {
		counts[i] = model.ServerCount{
			Fleet:           row.Fleet,
			Datacenter:      row.Datacenter,
			Build:           row.Build,
			HostID:          row.Host,
			State:           model.ServerState(row.State),
			Retiring:        row.Retiring,
			Unavailable:     row.Unavailable,
			Count:           row.Servers,
			BootSampleCount: row.Timed,
			TotalBootTime:   row.BootTime,
		}
	}
	return counts, nil
}
