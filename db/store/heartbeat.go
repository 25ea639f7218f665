package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// A heartbeat updates hosts.seen_at only if the renewal interval has elapsed, which limits the writes to the row of a
// busy host. The interval is HeartbeatTimeout / renewalsPerTimeout, and at most maxRenewalInterval.
const (
	renewalsPerTimeout = 10
	maxRenewalInterval = time.Second
)

// Heartbeat is a request for the changes to a host's servers.
//
// Changes are tracked by transaction ID. Every update that a host must learn of sets servers.changed_xid, and a cursor
// is the database snapshot of the previous read. A server is returned if its changed_xid is not visible in the cursor,
// so no change is missed, whatever the order in which transactions commit.
type Heartbeat struct {
	HostID int64
	// Cursor is the HostChanges.Cursor of the previous heartbeat. The zero value selects all of the host's servers.
	Cursor db.Snapshot
	// Renew is true if the request has just come from the host itself, which proves that the host is alive.
	Renew bool
}

// HostChanges is the result of a Heartbeat.
type HostChanges struct {
	Host model.Host
	// Cursor is the value for the next Heartbeat.
	Cursor db.Snapshot
	// Servers has the host's servers that changed since Heartbeat.Cursor.
	Servers []model.Server
}

// RecordHeartbeat renews the host if heartbeat.Renew is set, and returns its changes. It returns nil if the host is not
// registered.
func (s *Store) RecordHeartbeat(ctx context.Context, heartbeat Heartbeat) (*HostChanges, error) {
	call := s.stalls.BeginCall(heartbeat.HostID)
	changes, err := s.heartbeats.SubmitOne(ctx, heartbeat)
	if heartbeat.Renew && changes != nil && s.isRenewalOverdue(&changes.Host) {
		s.stalls.AddStall(heartbeat.HostID)
	}
	s.stalls.EndCall(call, err)
	return changes, err
}

// isRenewalOverdue reports whether host.SeenAt is too old for a host that has just sent a heartbeat. That happens
// when HostsRenewDue skips the row because it is locked.
func (s *Store) isRenewalOverdue(host *model.Host) bool {
	renewalInterval := min(host.HeartbeatTimeout/renewalsPerTimeout, maxRenewalInterval)
	return s.db.Now().Sub(host.SeenAt) > renewalInterval+stallThreshold
}

func (s *Store) recordHeartbeatBatch(ctx context.Context, heartbeats []Heartbeat) ([]*HostChanges, error) {
	if err := s.renewHosts(ctx, heartbeats); err != nil {
		return nil, fmt.Errorf("renew hosts: %w", err)
	}
	changes, err := readRows(ctx, s.db, func(ctx context.Context, tx *db.Tx) ([]*HostChanges, error) {
		return s.readHostChanges(ctx, tx, heartbeats)
	})
	if err != nil {
		return nil, fmt.Errorf("read host changes: %w", err)
	}
	return changes, nil
}

func (s *Store) renewHosts(ctx context.Context, heartbeats []Heartbeat) error {
	var hostIDs []int64
	for _, heartbeat := range heartbeats {
		if heartbeat.Renew {
			hostIDs = append(hostIDs, heartbeat.HostID)
		}
	}
	if len(hostIDs) == 0 {
		return nil
	}
	return s.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.HostsRenewDue(ctx, hostIDs, renewalsPerTimeout, maxRenewalInterval)
	})
}

// readHostChanges returns the changes for each heartbeat, or nil if its host is not registered.
func (s *Store) readHostChanges(ctx context.Context, tx *db.Tx, heartbeats []Heartbeat) ([]*HostChanges, error) {
	// A batch can have several heartbeats of one host. The query uses the oldest of their cursors.
	oldestXIDs := make(map[int64]int64, len(heartbeats))
	for _, heartbeat := range heartbeats {
		xid := heartbeat.Cursor.OldestUnseenXID()
		if oldest, ok := oldestXIDs[heartbeat.HostID]; !ok || xid < oldest {
			oldestXIDs[heartbeat.HostID] = xid
		}
	}
	hostIDs := slices.Collect(maps.Keys(oldestXIDs))

	snapshot, err := tx.GetSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	hostRows, err := tx.HostsRead(ctx, hostIDs)
	if err != nil {
		return nil, err
	}
	serversByHost, err := s.readChangedServers(ctx, tx, hostIDs, inOrder(hostIDs, oldestXIDs))
	if err != nil {
		return nil, err
	}

	hosts := indexHostRows(hostRows)
	changes := make([]*HostChanges, len(heartbeats))
	for i, heartbeat := range heartbeats {
		if host, ok := hosts[heartbeat.HostID]; ok {
			servers := filterUnseenServers(serversByHost[host.ID], heartbeat.Cursor, snapshot)
			changes[i] = &HostChanges{Host: host, Cursor: snapshot, Servers: servers}
		}
	}
	return changes, nil
}

// filterUnseenServers returns the servers that changed after cursor. snapshot is the one in which they were read.
func filterUnseenServers(servers []model.Server, cursor, snapshot db.Snapshot) []model.Server {
	isFirstHeartbeat := cursor.NextXid == 0
	return slices.DeleteFunc(slices.Clone(servers), func(server model.Server) bool {
		// A row that was restored from a dump keeps a transaction ID of the old cluster, which may never become
		// visible in this one. Such a row is sent only for the first heartbeat.
		isRestored := !snapshot.IsVisible(server.ChangedXID)
		return cursor.IsVisible(server.ChangedXID) || isRestored && !isFirstHeartbeat
	})
}

// readChangedServers returns, by host ID, the servers of hostIDs[i] whose changed_xid is at least minXIDs[i].
func (s *Store) readChangedServers(
	ctx context.Context,
	tx *db.Tx,
	hostIDs, minXIDs []int64,
) (map[int64][]model.Server, error) {
	rows, err := tx.ServersListChanged(ctx, hostIDs, minXIDs)
	if err != nil {
		return nil, err
	}
	var matchIDs []int64
	for _, row := range rows {
		if row.MatchID != nil {
			matchIDs = append(matchIDs, *row.MatchID)
		}
	}
	matches, err := s.seatCache.readLiveMatches(ctx, tx, matchIDs)
	if err != nil {
		return nil, err
	}

	serversByHost := map[int64][]model.Server{}
	for _, row := range rows {
		server := model.Server{
			ID:         row.ID,
			HostID:     row.HostID,
			State:      model.ServerState(row.State),
			Retiring:   row.Retiring,
			Match:      matches[orZero(row.MatchID)],
			ChangedXID: row.ChangedXid,
		}
		serversByHost[row.HostID] = append(serversByHost[row.HostID], server)
	}
	return serversByHost, nil
}
