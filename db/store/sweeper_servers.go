package store

import (
	"context"
	"time"

	"github.com/muster/muster/db/sqlc"
)

// sweepHosts removes the hosts that have sent no heartbeat for their whole timeout while Muster was serving them.
func sweepHosts(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	if err := u.readUptime(ctx); err != nil {
		return err
	}
	hostIDs, err := u.tx.HostsLockExpired(ctx, u.outages.UpSince, current.maxRows)
	if err != nil {
		return err
	}
	hostIDs = selectRows(current, hostIDs, func(id int64) int64 { return id })
	if len(hostIDs) == 0 {
		return nil
	}

	hosts, err := u.tx.HostsRead(ctx, hostIDs)
	if err != nil {
		return err
	}
	if err := u.readStalls(ctx, hostIDs); err != nil {
		return err
	}

	var lostHostIDs []int64
	for _, host := range hosts {
		silentSince := getLatest(host.SeenAt, u.outages.GetServedSince(host.ID))
		if u.outages.IsEnforceable(silentSince.Add(host.Timeout)) {
			lostHostIDs = append(lostHostIDs, host.ID)
		} else {
			current.postponedCount++
		}
	}
	return u.removeHosts(ctx, lostHostIDs)
}

// sweepServers removes the servers that have not finished booting or draining in time. A server whose timeout
// overlapped an outage gets the whole timeout again.
func sweepServers(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	if err := u.readUptime(ctx); err != nil {
		return err
	}
	rows, err := u.tx.ServersLockDue(ctx, u.outages.UpSince, current.since, current.maxRows)
	if err != nil {
		return err
	}
	rows = selectRows(current, rows, func(row sqlc.ServersLockDueRow) int64 { return row.ID })

	var overdueIDs, interruptedIDs []int64
	for _, row := range rows {
		if row.WasInterrupted {
			interruptedIDs = append(interruptedIDs, row.ID)
		} else {
			overdueIDs = append(overdueIDs, row.ID)
		}
	}
	if len(interruptedIDs) > 0 {
		u.restartServerTimeouts(ctx, u.outages.UpSince, interruptedIDs)
	}
	return u.removeOverdueServers(ctx, current, overdueIDs)
}

// removeOverdueServers removes locked servers whose deadline has passed, except those for which a stall of the server
// or of its host overlapped the timeout.
func (u *unitOfWork) removeOverdueServers(ctx context.Context, current *sweepBatch, serverIDs []int64) error {
	if len(serverIDs) == 0 {
		return nil
	}
	servers, err := u.tx.ServersRead(ctx, serverIDs)
	if err != nil {
		return err
	}
	if err := u.readStallsWithServers(ctx, nil, servers); err != nil {
		return err
	}

	var lostServerIDs []int64
	for _, server := range servers {
		deadline := orZero(server.Deadline)
		timeout := deadline.Sub(server.StateSince)
		servedSince := u.outages.GetServedSince(server.ID)
		switch {
		case servedSince.After(server.StateSince) && !u.outages.IsEnforceable(servedSince.Add(timeout)):
			u.restartServerTimeouts(ctx, servedSince, []int64{server.ID})
			current.postponedCount++
		case u.outages.IsEnforceable(deadline):
			lostServerIDs = append(lostServerIDs, server.ID)
		default:
			current.postponedCount++
		}
	}
	return u.removeServers(ctx, lostServerIDs)
}

// restartServerTimeouts gives each of serverIDs its whole timeout again, counted from startedAt.
func (u *unitOfWork) restartServerTimeouts(ctx context.Context, startedAt time.Time, serverIDs []int64) {
	u.tx.Defer(func(q *sqlc.Queries) error { return q.ServersExtendDeadline(ctx, startedAt, serverIDs) })
}
