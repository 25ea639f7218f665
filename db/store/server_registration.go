package store

import (
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// Registration is a validated request to add a game server.
type Registration struct {
	Fleet      string
	Datacenter string
	Build      string
	Address    string
	// HostID is the host whose heartbeats cover the server, or 0 for a standalone server.
	HostID int64
	// Booting is true if the server becomes warm only when it reports that it is ready.
	Booting bool
	// Unmodified is true if the server does not report player connections.
	Unmodified bool
	// BootTime is the time that the server spent booting before it registered.
	BootTime time.Duration
	// Settings is the configuration of Fleet.
	Settings *config.Fleet
}

// RegisterServers inserts servers, and returns the ID or the error of each registration, in order.
func (s *Store) RegisterServers(ctx context.Context, registrations []Registration) ([]Result[int64], error) {
	return s.registrations.Submit(ctx, registrations)
}

func (s *Store) registerBatch(ctx context.Context, registrations []Registration) ([]Result[int64], error) {
	serverIDs, err := s.db.NewIDs(ctx, len(registrations))
	if err != nil {
		return nil, err
	}
	var results []Result[int64]
	err = s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		results, err = u.registerServers(ctx, registrations, serverIDs)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("register servers: %w", err)
	}
	return results, nil
}

// registerServers inserts the valid registrations. serverIDs has a new ID for each registration.
func (u *unitOfWork) registerServers(
	ctx context.Context,
	registrations []Registration,
	serverIDs []int64,
) ([]Result[int64], error) {
	u.tx.Defer(func(q *sqlc.Queries) error { return q.DrainsLockShared(ctx) })
	drains, err := ReadDrains(ctx, u.tx)
	if err != nil {
		return nil, err
	}
	hosts, err := u.lockRegistrationHosts(ctx, registrations)
	if err != nil {
		return nil, err
	}

	results := make([]Result[int64], len(registrations))
	var standaloneHosts sqlc.HostsInsertParams
	var servers sqlc.ServersInsertParams
	startDeltas := map[int64]int32{}
	for i := range registrations {
		registration := &registrations[i]
		host, isRegistered := hosts[registration.HostID]
		if registration.HostID == 0 {
			host = registration.newStandaloneHost(serverIDs[i])
		} else if !isRegistered {
			results[i].Err = ErrServerGone(registration.HostID)
			continue
		}
		host.PendingStarts += startDeltas[host.ID]
		if err := registration.checkHost(&host, drains); err != nil {
			results[i].Err = err
			continue
		}

		results[i].Value = serverIDs[i]
		registration.appendServerParams(&servers, serverIDs[i], host.ID)
		if host.Kind == model.HostAgent {
			startDeltas[host.ID]--
		}
		if host.IsStandalone() {
			appendHostParams(&standaloneHosts, &host)
		}
	}

	u.addPendingStarts(ctx, startDeltas)
	if len(standaloneHosts.IDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.HostsInsert(ctx, standaloneHosts) })
	}
	if len(servers.IDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.ServersInsert(ctx, servers) })
		u.queueNotification(notify.TopicDemand)
	}
	return results, nil
}

// lockRegistrationHosts renews and returns the hosts that registrations name. The renewal locks each host, so a
// concurrent removal of the host also removes the servers that this transaction adds.
func (u *unitOfWork) lockRegistrationHosts(
	ctx context.Context,
	registrations []Registration,
) (map[int64]model.Host, error) {
	hostIDs := make([]int64, len(registrations))
	for i := range registrations {
		hostIDs[i] = registrations[i].HostID
	}
	rows, err := u.tx.HostsRenew(ctx, hostIDs)
	if err != nil {
		return nil, err
	}
	return indexHostRows(rows), nil
}

func (r *Registration) newStandaloneHost(serverID int64) model.Host {
	return model.Host{
		ID:               serverID,
		Fleet:            r.Fleet,
		Datacenter:       r.Datacenter,
		Name:             r.Address,
		Build:            r.Build,
		HeartbeatTimeout: r.Settings.HeartbeatTimeout,
	}
}

// checkHost returns a *model.Error if host cannot accept the server.
func (r *Registration) checkHost(host *model.Host, drains model.Drains) error {
	isSameLocation := host.Fleet == r.Fleet && host.Datacenter == r.Datacenter
	switch {
	case r.HostID != 0 && (!isSameLocation || host.IsStandalone()):
		const format = "%d is not a host of fleet %q in datacenter %q"
		return model.NewError(model.CodeInvalid, format, r.HostID, r.Fleet, r.Datacenter).WithField("host_id")
	case host.Retiring || drains.CoversHost(r.Datacenter, host.Name):
		return model.NewError(model.CodeWrongState, "this host or its datacenter is drained")
	case host.Kind == model.HostAgent && host.PendingStarts == 0:
		return model.NewError(model.CodeWrongState, "host %d has no pending server start", host.ID)
	default:
		return nil
	}
}

func (r *Registration) appendServerParams(params *sqlc.ServersInsertParams, serverID, hostID int64) {
	state := model.ServerWarm
	var bootTimeout time.Duration
	if r.Booting {
		state = model.ServerBooting
		bootTimeout = r.Settings.BootTimeout
	}
	params.IDs = append(params.IDs, serverID)
	params.HostIDs = append(params.HostIDs, hostID)
	params.Fleets = append(params.Fleets, r.Fleet)
	params.Datacenters = append(params.Datacenters, r.Datacenter)
	params.Builds = append(params.Builds, r.Build)
	params.Addresses = append(params.Addresses, r.Address)
	params.Unmodified = append(params.Unmodified, r.Unmodified)
	params.States = append(params.States, string(state))
	params.BootTimeouts = append(params.BootTimeouts, bootTimeout)
	params.BootTimes = append(params.BootTimes, min(r.BootTime, r.Settings.BootTimeout))
}
