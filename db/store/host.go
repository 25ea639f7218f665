package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// RegisterHost inserts a host, and returns its new ID. It uses the fields of host from Fleet to HeartbeatTimeout.
func (s *Store) RegisterHost(ctx context.Context, host model.Host) (int64, error) {
	ids, err := s.db.NewIDs(ctx, 1)
	if err != nil {
		return 0, err
	}
	host.ID = ids[0]

	var params sqlc.HostsInsertParams
	appendHostParams(&params, &host)
	err = s.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.HostsInsert(ctx, params)
	})
	if err != nil {
		return 0, fmt.Errorf("register a host: %w", err)
	}
	s.notifier.Publish(notify.TopicDemand)
	return host.ID, nil
}

// SetHostCondition records whether a host is unable to start servers, and the error that it reports.
func (s *Store) SetHostCondition(ctx context.Context, hostID int64, paused bool, errorMessage string) error {
	err := s.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.HostsSetCondition(ctx, paused, errorMessage, hostID)
	})
	if err != nil {
		return fmt.Errorf("set the condition of host %d: %w", hostID, err)
	}
	return nil
}

// ListHostServerIDs returns the IDs of a host's servers.
func (s *Store) ListHostServerIDs(ctx context.Context, hostID int64) ([]int64, error) {
	serverIDs, err := readRows(ctx, s.db, func(ctx context.Context, tx *db.Tx) ([]int64, error) {
		return tx.ServersListByHost(ctx, []int64{hostID})
	})
	if err != nil {
		return nil, fmt.Errorf("list the servers of host %d: %w", hostID, err)
	}
	return serverIDs, nil
}

// ScaleHosts adds startDeltas to the hosts' PendingStarts, and retires up to surplusCounts warm servers of each host.
// Both maps are keyed by host ID.
func (s *Store) ScaleHosts(ctx context.Context, startDeltas, surplusCounts map[int64]int32) error {
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		u.addPendingStarts(ctx, startDeltas)
		if len(surplusCounts) == 0 {
			return nil
		}
		hostIDs := slices.Sorted(maps.Keys(surplusCounts))
		serverIDs, err := u.tx.ServersLockSurplus(ctx, hostIDs, inOrder(hostIDs, surplusCounts))
		if err != nil {
			return err
		}
		_, err = u.retireServers(ctx, serverIDs)
		return err
	})
	if err != nil {
		return fmt.Errorf("scale hosts: %w", err)
	}
	return nil
}

// addPendingStarts adds deltas, which is keyed by host ID, to PendingStarts. It notifies the hosts whose count grows.
func (u *unitOfWork) addPendingStarts(ctx context.Context, deltas map[int64]int32) {
	if len(deltas) == 0 {
		return
	}
	hostIDs := slices.Sorted(maps.Keys(deltas))
	for _, hostID := range hostIDs {
		if deltas[hostID] > 0 {
			u.queueNotification(notify.TopicHosts, hostID)
		}
	}
	u.tx.Defer(func(q *sqlc.Queries) error { return q.HostsAddPendingStarts(ctx, inOrder(hostIDs, deltas), hostIDs) })
}

// RemoveHosts deletes hosts, and removes their servers as RemoveServers does.
func (s *Store) RemoveHosts(ctx context.Context, hostIDs []int64) error {
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		return u.removeHosts(ctx, hostIDs)
	})
	if err != nil {
		return fmt.Errorf("remove hosts: %w", err)
	}
	return nil
}

func (u *unitOfWork) removeHosts(ctx context.Context, hostIDs []int64) error {
	if len(hostIDs) == 0 {
		return nil
	}
	u.tx.Defer(func(q *sqlc.Queries) error { return q.HostsDelete(ctx, hostIDs) })
	u.queueNotification(notify.TopicHosts, hostIDs...)

	serverIDs, err := u.tx.ServersListByHost(ctx, hostIDs)
	if err != nil {
		return err
	}
	return u.removeServers(ctx, serverIDs)
}

func appendHostParams(params *sqlc.HostsInsertParams, host *model.Host) {
	params.IDs = append(params.IDs, host.ID)
	params.Fleets = append(params.Fleets, host.Fleet)
	params.Datacenters = append(params.Datacenters, host.Datacenter)
	params.Names = append(params.Names, host.Name)
	params.Builds = append(params.Builds, host.Build)
	params.Slots = append(params.Slots, host.Slots)
	params.Timeouts = append(params.Timeouts, host.HeartbeatTimeout)
	params.Kinds = append(params.Kinds, string(host.Kind))
	params.UdpProbes = append(params.UdpProbes, host.ProbeUDP)
	params.HttpProbes = append(params.HttpProbes, host.ProbeHTTP)
}

func newHostFromRow(row *sqlc.Host) model.Host {
	return model.Host{
		ID:               row.ID,
		Fleet:            row.Fleet,
		Datacenter:       row.Datacenter,
		Name:             row.Name,
		Build:            row.Build,
		Kind:             model.HostKind(row.Kind),
		Slots:            row.Slots,
		ProbeUDP:         row.ProbeUdp,
		ProbeHTTP:        row.ProbeHttp,
		HeartbeatTimeout: row.Timeout,
		SeenAt:           row.SeenAt,
		DisconnectedAt:   row.DisconnectedAt,
		PendingStarts:    row.Ordered,
		PendingStartsXID: row.OrderedXid,
		Retiring:         row.Retiring,
		Paused:           row.Paused,
		Error:            row.Error,
		HealthKey:        row.HealthKey,
	}
}

// indexHostRows converts rows, and indexes them by host ID.
func indexHostRows(rows []sqlc.Host) map[int64]model.Host {
	hosts := make(map[int64]model.Host, len(rows))
	for i := range rows {
		hosts[rows[i].ID] = newHostFromRow(&rows[i])
	}
	return hosts
}

// GetServerHostID returns the ID of a server's host, or ErrServerGone.
func (s *Store) GetServerHostID(ctx context.Context, serverID int64) (int64, error) {
	rows, err := readRows(ctx, s.db, func(ctx context.Context, tx *db.Tx) ([]sqlc.Server, error) {
		return tx.ServersRead(ctx, []int64{serverID})
	})
	if err != nil {
		return 0, fmt.Errorf("read server %d: %w", serverID, err)
	}
	if len(rows) == 0 {
		return 0, ErrServerGone(serverID)
	}
	return rows[0].HostID, nil
}
