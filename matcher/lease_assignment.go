package matcher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/lease"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/partition"
	"github.com/muster/muster/matcher/rules"
)

// leaseAssignment is the set of pools that this node leases, with the configuration and the settings that define them.
//
// Invariants:
//
//   - An assignment is immutable once the cache uses it. renewLeases builds a new one, and applies it if it differs.
//   - Every key of leasedPartitions is a mode and a region of config. Its value has len(boundaries[key])+1 elements, of
//     which at least one is true.
//   - An assignment only divides the work. It may be stale: two nodes may plan the same tickets, and then one loses its
//     claim. A pool that nobody leases waits until a node's next renewal.
type leaseAssignment struct {
	config     *rules.CompiledConfig // nil before the first renewal
	boundaries map[modeRegionKey]partition.Boundaries
	// leasedPartitions says, by partition index, which pools of a queue this node leases.
	leasedPartitions map[modeRegionKey][]bool
	// closedModes are the paused modes whose queued tickets must be cancelled.
	closedModes map[string]bool
}

// modeRegionKey identifies the queue of one mode in one region.
type modeRegionKey struct {
	mode   string
	region string
}

func (a *leaseAssignment) isEqual(other *leaseAssignment) bool {
	return a.config == other.config &&
		maps.Equal(a.closedModes, other.closedModes) &&
		maps.EqualFunc(a.boundaries, other.boundaries, slices.Equal) &&
		maps.EqualFunc(a.leasedPartitions, other.leasedPartitions, slices.Equal)
}

func (a *leaseAssignment) getPartitionCount(key modeRegionKey) int {
	return len(a.boundaries[key]) + 1
}

func (a *leaseAssignment) isLeased(key modeRegionKey, partitionIndex int) bool {
	leased := a.leasedPartitions[key]
	return leased != nil && leased[partitionIndex]
}

// getRequiredQueues returns the queues to cache: those whose tickets can be matched with the tickets of a leased pool.
func (a *leaseAssignment) getRequiredQueues() map[modeRegionKey]bool {
	required := map[modeRegionKey]bool{}
	for key := range a.leasedPartitions {
		for _, region := range a.config.Modes[key.mode].ListReachableRegions(key.region) {
			required[modeRegionKey{key.mode, region}] = true
		}
	}
	return required
}

// renewLeases renews and rebalances the leases if that is due, and applies the resulting assignment. After an error the
// node may hold no lease. It keeps its cached tickets, because it will probably get the same pools again.
func (m *Matcher) renewLeases(ctx context.Context) error {
	currentConfig := m.configs.Current()
	isAssignmentValid := currentConfig == m.cache.assignment.config && !m.reader.isAssignmentStale
	if isAssignmentValid && time.Since(m.leasesRenewedAt) < lease.RenewalInterval {
		return nil
	}

	if err := m.updateAssignment(ctx, currentConfig); err != nil {
		m.reader.resetCursor()
		return err
	}
	return nil
}

func (m *Matcher) updateAssignment(ctx context.Context, currentConfig *rules.CompiledConfig) error {
	previous := m.cache.assignment
	assignment := &leaseAssignment{
		config:      currentConfig,
		boundaries:  previous.boundaries,
		closedModes: previous.closedModes,
	}
	if m.settingsChanged.IsDue() || m.reader.isAssignmentStale || m.reader.hasPendingWork() {
		isFirstRead := previous.config == nil
		if err := m.readSettings(ctx, assignment, isFirstRead); err != nil {
			return err
		}
	}

	if err := m.rebalanceLeases(ctx, assignment); err != nil {
		return err
	}
	m.leasesRenewedAt = time.Now()
	if m.reader.isAssignmentStale || !assignment.isEqual(previous) {
		m.reader.applyAssignment(assignment)
	}

	err := m.prunePools(db.WithoutLockRetries(ctx))
	return db.IgnoreLockTimeout(err)
}

// rebalanceLeases acquires this node's share of the pools, releases the others, and sets assignment.leasedPartitions.
func (m *Matcher) rebalanceLeases(ctx context.Context, assignment *leaseAssignment) error {
	var keys []modeRegionKey
	var leaseNames []string
	var partitionCounts []int
	regions := assignment.config.ListRegionNames()
	for modeName := range assignment.config.Modes {
		for _, region := range regions {
			key := modeRegionKey{modeName, region}
			keys = append(keys, key)
			leaseNames = append(leaseNames, modeName+"/"+region)
			partitionCounts = append(partitionCounts, assignment.getPartitionCount(key))
		}
	}

	leased, err := m.leases.RebalancePartitions(ctx, leaseNames, partitionCounts)
	if err != nil {
		return err
	}
	assignment.leasedPartitions = map[modeRegionKey][]bool{}
	for i, key := range keys {
		if slices.Contains(leased[i], true) {
			assignment.leasedPartitions[key] = leased[i]
		}
	}
	return nil
}

// readSettings reads the boundaries and the closed modes into assignment. While one of their tables is locked,
// assignment keeps its previous values. With isFirstRead it has none, so a lock timeout is an error.
func (m *Matcher) readSettings(ctx context.Context, assignment *leaseAssignment, isFirstRead bool) error {
	if !isFirstRead {
		ctx = db.WithoutLockRetries(ctx)
	}

	var boundaries map[modeRegionKey]partition.Boundaries
	var closedModes map[string]bool
	err := m.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		boundaries, err = readBoundaries(ctx, tx.Queries)
		if err != nil {
			return err
		}
		closedModes, err = readClosedModes(ctx, tx.Queries)
		return err
	})
	if err != nil {
		m.settingsChanged.Set() // The next renewal reads them again.
		if isFirstRead {
			return err
		}
		return db.IgnoreLockTimeout(err)
	}

	assignment.boundaries = boundaries
	assignment.closedModes = closedModes
	return nil
}

func readBoundaries(ctx context.Context, queries *sqlc.Queries) (map[modeRegionKey]partition.Boundaries, error) {
	rows, err := queries.PoolBoundariesRead(ctx)
	if err != nil {
		return nil, fmt.Errorf("read pool boundaries: %w", err)
	}
	boundaries := map[modeRegionKey]partition.Boundaries{}
	for _, row := range rows {
		key := modeRegionKey{row.GameMode, row.Region}
		for i, rating := range row.Ratings {
			boundaries[key] = append(boundaries[key], partition.Boundary{Rating: rating, Tiebreak: row.Tiebreaks[i]})
		}
	}
	return boundaries, nil
}

func readClosedModes(ctx context.Context, queries *sqlc.Queries) (map[string]bool, error) {
	pauses, err := queries.PausesRead(ctx)
	if err != nil {
		return nil, fmt.Errorf("read paused modes: %w", err)
	}
	closedModes := map[string]bool{}
	for _, pause := range pauses {
		if !pause.KeepWaiting {
			closedModes[pause.GameMode] = true
		}
	}
	return closedModes, nil
}
