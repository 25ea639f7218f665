package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const (
	maxServersPerHost = 500
	firstServerPort   = 7000
	// reportInterval is the period of sending reports, and the pause between a host's heartbeats.
	reportInterval       = 50 * time.Millisecond
	heartbeatWaitSeconds = 10
)

// simulatedFleet simulates the game servers of every fleet. Each server verifies join tokens, reports connected
// players, and ends its match after GameLength.
type simulatedFleet struct {
	runner   *runner
	scaleUps sync.WaitGroup
	// reportsInFlight keeps shutDown from removing a host before the ends of its matches are reported. It is added to
	// only under mu, and only while isShutDown is false.
	reportsInFlight sync.WaitGroup

	// mu guards the fields below, and the mutable fields of every serverGroup and simulatedServer.
	mu              sync.Mutex
	isShutDown      bool
	groups          []*serverGroup
	hostIDs         []api.ID
	serverByAddress map[string]*simulatedServer
	activeServers   []*simulatedServer // those with something to report, now or later
}

// serverGroup is the servers of one fleet in one datacenter.
type serverGroup struct {
	fleet       string
	datacenter  string
	warmCount   int
	isScalingUp bool
}

func newSimulatedFleet(r *runner) *simulatedFleet {
	return &simulatedFleet{runner: r, serverByAddress: map[string]*simulatedServer{}}
}

// startServers registers the initial servers, and keeps reporting and scaling in the background until ctx is cancelled.
func (f *simulatedFleet) startServers(ctx context.Context) error {
	settings := f.runner.Config.Config
	for fleetName := range settings.Fleets {
		for _, datacenter := range settings.ListDatacenters() {
			if slices.Contains(f.runner.RealDatacenters, datacenter) {
				continue
			}
			group := &serverGroup{fleet: fleetName, datacenter: datacenter}
			f.groups = append(f.groups, group)
			if err := f.addServers(ctx, group); err != nil {
				return err
			}
		}
	}

	f.runner.goroutines.Go(func() {
		for sleepUnlessCancelled(ctx, reportInterval) {
			f.sendDueReports(ctx)
			f.scaleUpGroups(ctx)
		}
	})
	return nil
}

// scaleUpGroups adds servers to each group that has fewer than half of Options.Servers warm.
func (f *simulatedFleet) scaleUpGroups(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()

	minWarmCount := (f.runner.Servers + 1) / 2
	for _, group := range f.groups {
		if f.isShutDown || group.isScalingUp || group.warmCount >= minWarmCount {
			continue
		}
		group.isScalingUp = true
		f.scaleUps.Go(func() {
			_ = f.addServers(ctx, group) // retried after reportInterval

			f.mu.Lock()
			defer f.mu.Unlock()
			group.isScalingUp = false
		})
	}
}

// addServers registers Options.Servers more servers in group.
func (f *simulatedFleet) addServers(ctx context.Context, group *serverGroup) error {
	for remaining := f.runner.Servers; remaining > 0; remaining -= maxServersPerHost {
		if err := f.addHost(ctx, group, min(remaining, maxServersPerHost)); err != nil {
			return err
		}
	}
	return nil
}

// addHost registers a host with serverCount servers. They register as booting and report ready afterwards, so that
// none is assigned a match before its signing key is stored in serverByAddress.
func (f *simulatedFleet) addHost(ctx context.Context, group *serverGroup, serverCount int) error {
	node := f.runner.selectNode()
	hostName := fmt.Sprintf("load-%x.invalid", rand.Uint64())
	hostRequest := api.HostRequest{Fleet: group.fleet, Datacenter: group.datacenter, Name: hostName, Slots: serverCount}
	host, err := node.RegisterHost(ctx, hostRequest)
	if err != nil {
		return err
	}
	f.mu.Lock()
	f.hostIDs = append(f.hostIDs, host.HostID)
	f.mu.Unlock()

	requests := make([]api.ServerRequest, serverCount)
	for i := range requests {
		requests[i] = api.ServerRequest{
			Fleet:      group.fleet,
			Datacenter: group.datacenter,
			Address:    fmt.Sprintf("%s:%d", hostName, firstServerPort+i),
			HostID:     host.HostID,
			Booting:    true,
		}
	}
	results, err := node.RegisterServers(ctx, requests)
	if err != nil {
		return err
	}

	serverByID := map[api.ID]*simulatedServer{}
	readyReports := make([]api.Report, serverCount)
	for i, result := range results {
		if result.Error != nil {
			return result.Error
		}
		id := result.Server.ServerID
		serverByID[id] = &simulatedServer{group: group, id: id, signingKey: []byte(result.Server.Token), isWarm: true}
		readyReports[i] = api.Report{ServerID: id, Ready: true}
	}

	f.mu.Lock()
	for i, request := range requests {
		f.serverByAddress[request.Address] = serverByID[readyReports[i].ServerID]
	}
	group.warmCount += serverCount
	f.mu.Unlock()

	f.sendReports(ctx, readyReports)
	f.runner.goroutines.Go(func() { f.runHeartbeatLoop(ctx, host.HostID, serverByID) })
	return nil
}

// runHeartbeatLoop long-polls for changes to a host's servers, until the host is removed or ctx is cancelled.
func (f *simulatedFleet) runHeartbeatLoop(ctx context.Context, hostID api.ID, serverByID map[api.ID]*simulatedServer) {
	heartbeat := api.Heartbeat{WaitSeconds: heartbeatWaitSeconds}
	for {
		var reply *api.HeartbeatReply
		err := f.runner.callWithRetry(ctx, func(node *client.Client) error {
			var err error
			reply, err = node.HostHeartbeat(ctx, hostID, heartbeat)
			return err
		})
		if err != nil {
			return
		}
		heartbeat.Cursor = reply.Cursor

		f.mu.Lock()
		for _, update := range reply.Servers {
			f.applyServerUpdateLocked(serverByID[update.ServerID], update)
		}
		f.mu.Unlock()

		sleepUnlessCancelled(ctx, reportInterval)
	}
}

// shutDown ends the running matches and removes every host, so that real players cannot be sent to a simulated server.
func (f *simulatedFleet) shutDown(ctx context.Context) {
	f.mu.Lock()
	f.isShutDown = true
	reports := f.takeDueReportsLocked()
	f.mu.Unlock()

	f.scaleUps.Wait()
	f.sendReports(ctx, reports)
	f.reportsInFlight.Wait()

	for _, hostID := range f.hostIDs {
		// If this fails, Muster removes the host after heartbeat_timeout.
		_ = f.runner.callWithRetry(ctx, func(node *client.Client) error {
			return node.RemoveHost(ctx, hostID)
		})
	}
}
