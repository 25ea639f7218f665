package lease

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
)

// RenewalInterval is the interval at which a member must call Rebalance or RebalancePartitions.
const RenewalInterval = 500 * time.Millisecond

// leaseTimeout is the time without a renewal after which a member loses its leases.
const leaseTimeout = 5 * time.Second

// NodesGroup is the group that every running node is a member of. notify.Notifier maintains the membership.
const NodesGroup = "nodes"

// Manager is one node's membership of a group, and the leases that it holds. It is not safe for concurrent use.
type Manager struct {
	db       *db.DB
	groupKey int32

	// conn is the dedicated session that holds the locks. It is nil until the first rebalance, and after an error.
	conn *pgx.Conn
	// pid is the backend process id of conn, which identifies this member.
	pid int32
	// memberPIDs is sorted.
	memberPIDs []int32
	heldKeys   map[int64]bool
}

// NewManager returns a Manager for group. It joins the group at its first rebalance.
func NewManager(database *db.DB, group string) *Manager {
	return &Manager{db: database, groupKey: getGroupKey(group)}
}

// getGroupKey returns the key of the group's shared lock. It is not negative, because pg_locks shows keys as unsigned.
func getGroupKey(group string) int32 {
	return int32(db.HashName(group)) & math.MaxInt32
}

// Rebalance renews the session, acquires this node's share of names and releases every other lease. It returns, for
// each name, whether this node holds its lease. After an error it holds none.
func (m *Manager) Rebalance(ctx context.Context, names []string) ([]bool, error) {
	partitionCounts := slices.Repeat([]int{1}, len(names))
	isHeld, err := m.RebalancePartitions(ctx, names, partitionCounts)
	return slices.Concat(isHeld...), err
}

// RebalancePartitions is Rebalance for work in which names[i] has partitionCounts[i] partitions, each with its own
// lease. The partitions of a name go to different nodes if there are enough. The result is indexed by name and then by
// partition, and has that shape even after an error.
func (m *Manager) RebalancePartitions(ctx context.Context, names []string, partitionCounts []int) ([][]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()

	baseKeys := make([]int64, len(names))
	for i, name := range names {
		baseKeys[i] = db.HashName(name) ^ int64(m.groupKey)
	}

	err := m.rebalanceKeys(ctx, baseKeys, partitionCounts)
	if err != nil {
		m.Close(ctx)
		err = fmt.Errorf("rebalance leases: %w", err)
	}

	isHeld := make([][]bool, len(names))
	for i, baseKey := range baseKeys {
		for partition := range partitionCounts[i] {
			key := getPartitionKey(baseKey, partition)
			isHeld[i] = append(isHeld[i], m.heldKeys[key])
		}
	}
	return isHeld, err
}

// MemberCount returns the number of members of the group at the last rebalance.
func (m *Manager) MemberCount() int {
	return len(m.memberPIDs)
}

// MemberPIDs returns the backend process ids of the members of the group at the last rebalance.
func (m *Manager) MemberPIDs() []int32 {
	return m.memberPIDs
}

// Close leaves the group and releases every lease. A later rebalance joins the group again.
func (m *Manager) Close(ctx context.Context) {
	if m.conn != nil {
		_ = m.conn.Close(ctx) // the locks are released however the session ends
	}
	m.conn = nil
	m.heldKeys = nil
}

func (m *Manager) rebalanceKeys(ctx context.Context, baseKeys []int64, partitionCounts []int) error {
	if m.conn == nil {
		if err := m.joinGroup(ctx); err != nil {
			return err
		}
	}

	memberPIDs, err := sqlc.New(m.conn).LeasesListMembers(ctx, m.groupKey)
	if err != nil {
		return err
	}
	m.memberPIDs = memberPIDs
	if !slices.Contains(memberPIDs, m.pid) {
		return fmt.Errorf("the session with process id %d no longer holds the lock of its group", m.pid)
	}

	assignedKeys := listAssignedKeys(baseKeys, partitionCounts, memberPIDs, m.pid)
	if err := m.releaseUnassignedKeys(ctx, assignedKeys); err != nil {
		return err
	}
	return m.acquireAssignedKeys(ctx, assignedKeys)
}

func (m *Manager) joinGroup(ctx context.Context) error {
	conn, err := m.db.ConnectDirect(ctx)
	if err != nil {
		return err
	}
	m.conn = conn
	m.heldKeys = map[int64]bool{}

	queries := sqlc.New(conn)
	if err := queries.SessionLimitIdle(ctx, leaseTimeout.String()); err != nil {
		return err
	}
	m.pid, err = queries.LeasesJoin(ctx, m.groupKey)
	return err
}

func (m *Manager) releaseUnassignedKeys(ctx context.Context, assignedKeys map[int64]bool) error {
	var keysToRelease []int64
	for key := range m.heldKeys {
		if !assignedKeys[key] {
			keysToRelease = append(keysToRelease, key)
			delete(m.heldKeys, key)
		}
	}
	if len(keysToRelease) == 0 {
		return nil
	}
	return sqlc.New(m.conn).LeasesRelease(ctx, keysToRelease)
}

// acquireAssignedKeys skips a key that its previous holder has not released yet. The next rebalance tries it again.
func (m *Manager) acquireAssignedKeys(ctx context.Context, assignedKeys map[int64]bool) error {
	var keysToAcquire []int64
	for key := range assignedKeys {
		if !m.heldKeys[key] {
			keysToAcquire = append(keysToAcquire, key)
		}
	}
	if len(keysToAcquire) == 0 {
		return nil
	}

	acquiredKeys, err := sqlc.New(m.conn).LeasesTryAcquire(ctx, keysToAcquire)
	if err != nil {
		return err
	}
	for _, key := range acquiredKeys {
		m.heldKeys[key] = true
	}
	return nil
}
