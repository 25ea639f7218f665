package allocator

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/sqlc"
)

// warmHost holds the cached warm servers of one host and build.
type warmHost struct {
	warmHostKey
	// machine is the host part of a server's address. It keeps the standalone servers and the pods of one machine
	// adjacent.
	machine   string
	priority  int
	serverIDs []int64 // longest warm first

	// The remaining fields are set by selector.
	health    hostHealth
	recheckAt time.Time // until this time, the host is assumed to remain not preferred
}

type warmHostKey struct {
	groupKey
	hostID int64
}

// warmCache lists the hosts with warm servers for each groupKey, in packing order: the host with the most matches
// first.
//
// Invariants:
//
//   - Every server that was warm in snapshot, and still is, is either cached or in suspendedServers. loadNewServers
//     reads the warm servers whose changed_xid the previous snapshot could not see, so commit order does not matter.
//   - The cache may contain servers that are no longer warm. selector verifies each candidate, and removes those.
//   - Each slice of hostsByGroup is sorted by compareWarmHosts, and each host in it has at least one server.
//
// A database index in packing order would be rewritten by every binding, and a scan of it would visit every dead entry
// that a long-running transaction retains.
type warmCache struct {
	db             *db.DB
	snapshot       db.Snapshot
	reloadSchedule db.ScanWatermark // used only to decide when all warm servers are read again
	needsReload    atomic.Bool      // set after a reconnect, because a failover may reuse transaction IDs

	hostsByGroup     map[groupKey][]*warmHost
	hostByKey        map[warmHostKey]*warmHost
	hostByServer     map[int64]*warmHost
	priorities       map[int64]int // by host id
	suspendedServers []sqlc.ServersListWarmSinceRow
}

func newWarmCache(database *db.DB) *warmCache {
	return &warmCache{
		db:           database,
		hostsByGroup: map[groupKey][]*warmHost{},
		hostByKey:    map[warmHostKey]*warmHost{},
		hostByServer: map[int64]*warmHost{},
	}
}

// loadNewServers adds the servers that became warm since the previous call, or reloads the cache if that is due.
func (c *warmCache) loadNewServers(ctx context.Context, tx *db.Tx) error {
	snapshot, err := tx.GetSnapshot(ctx)
	if err != nil {
		return err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}

	isReloadScheduled := c.reloadSchedule.GetScanStart(c.db).IsZero()
	isReloadRequested := c.needsReload.Swap(false)
	hasXIDDecreased := snapshot.NextXid < c.snapshot.NextXid
	reload := isReloadScheduled || isReloadRequested || hasXIDDecreased
	since := c.snapshot
	if reload {
		since = db.Snapshot{}
	}
	servers, err := tx.ServersListWarmSince(ctx, since.NextXid, since.RunningXids)
	if err != nil {
		return err
	}

	if reload {
		clear(c.hostsByGroup)
		clear(c.hostByKey)
		clear(c.hostByServer)
	}
	for _, server := range servers {
		c.addServer(server, !reload)
	}
	if reload {
		c.sortHosts()
	}
	c.snapshot = snapshot
	c.reloadSchedule.Advance(now)
	return nil
}

// setPriorities reorders the hosts. A host that is missing from priorities has priority 0.
func (c *warmCache) setPriorities(priorities map[int64]int) {
	c.priorities = priorities
	for _, host := range c.hostByKey {
		host.priority = priorities[host.hostID]
	}
	c.sortHosts()
}

func (c *warmCache) sortHosts() {
	for _, hosts := range c.hostsByGroup {
		slices.SortFunc(hosts, compareWarmHosts)
	}
}

// addServer caches a server. Without keepSorted, the caller must call sortHosts afterwards.
func (c *warmCache) addServer(server sqlc.ServersListWarmSinceRow, keepSorted bool) {
	if c.hostByServer[server.ID] != nil {
		return
	}
	key := warmHostKey{groupKey: groupKey{server.Fleet, server.Datacenter, server.Build}, hostID: server.HostID}
	host := c.hostByKey[key]
	if host == nil {
		machine, _, _ := net.SplitHostPort(server.Address) // an address without a port sorts first
		host = &warmHost{warmHostKey: key, machine: machine, priority: c.priorities[key.hostID]}
		c.hostByKey[key] = host
		for _, option := range host.listGroupKeys() {
			hosts := c.hostsByGroup[option]
			index := len(hosts)
			if keepSorted {
				index, _ = slices.BinarySearchFunc(hosts, host, compareWarmHosts)
			}
			c.hostsByGroup[option] = slices.Insert(hosts, index, host)
		}
	}

	host.serverIDs = append(host.serverIDs, server.ID)
	c.hostByServer[server.ID] = host
}

// removeServer removes a server that is no longer warm, and its host if that has no other.
func (c *warmCache) removeServer(serverID int64) {
	host := c.hostByServer[serverID]
	if host == nil {
		return
	}
	delete(c.hostByServer, serverID)
	host.serverIDs = slices.DeleteFunc(host.serverIDs, func(id int64) bool { return id == serverID })
	if len(host.serverIDs) > 0 {
		return
	}
	delete(c.hostByKey, host.warmHostKey)
	for _, option := range host.listGroupKeys() {
		hosts := c.hostsByGroup[option]
		index, _ := slices.BinarySearchFunc(hosts, host, compareWarmHosts)
		c.hostsByGroup[option] = slices.Delete(hosts, index, index+1)
	}
}

// suspendServer removes a cached server that is warm but excluded, until restoreServers adds it again.
func (c *warmCache) suspendServer(serverID int64) {
	host := c.hostByServer[serverID]
	c.suspendedServers = append(c.suspendedServers, sqlc.ServersListWarmSinceRow{
		ID:         serverID,
		HostID:     host.hostID,
		Fleet:      host.fleet,
		Datacenter: host.datacenter,
		Build:      host.build,
		Address:    net.JoinHostPort(host.machine, "0"),
	})
	c.removeServer(serverID)
}

// restoreServers adds the suspended servers that are no longer in excludedServers.
func (c *warmCache) restoreServers(excludedServers *batch.Exclusions) {
	suspended := c.suspendedServers
	c.suspendedServers = nil
	for _, server := range suspended {
		if excludedServers.Contains(server.ID) {
			c.suspendedServers = append(c.suspendedServers, server)
		} else {
			c.addServer(server, true)
		}
	}
}

// listGroupKeys returns every option that accepts the host's servers.
func (h *warmHost) listGroupKeys() []groupKey {
	keys := []groupKey{{h.fleet, h.datacenter, ""}, {h.fleet, "", ""}}
	if h.build != "" {
		keys = append(keys, h.groupKey, groupKey{h.fleet, "", h.build})
	}
	return keys
}

// compareWarmHosts defines the packing order: the highest priority first, and the hosts of one machine adjacent.
func compareWarmHosts(a, b *warmHost) int {
	if a.priority != b.priority {
		return cmp.Compare(b.priority, a.priority)
	}
	return cmp.Or(cmp.Compare(a.machine, b.machine), cmp.Compare(a.hostID, b.hostID), cmp.Compare(a.build, b.build))
}
