package matcher

import (
	"log/slog"
	"maps"

	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

// ticketCache holds the queued tickets of this node's pools, and those of other nodes' pools that can be matched with
// them. It has a modeQueue for each mode, which has a regionQueue for each region, which has a pool for each leased
// rating range. Only the matching loop uses it.
//
// Invariants:
//
//   - regionQueues has exactly the keys of assignment.getRequiredQueues(), and modeQueues exactly their modes.
//   - A cached ticket is in queueByTicketID, in the tickets of that regionQueue, and in the histogram of its pool if
//     this node leases that. It is also in its mode's planner, unless blockedRows or a versionBackfiller has withheld
//     it.
//   - Every cached ticket was admitted under assignment.config. A new configuration empties the cache.
//   - The cache may lack queued tickets, and may contain tickets that are no longer queued. queueReader corrects both.
//     A claim checks every ticket in the database, so neither results in an incorrect match.
type ticketCache struct {
	log             *slog.Logger
	newPlanner      func(*rules.Mode) planner // replaced in tests
	assignment      *leaseAssignment
	modeQueues      map[string]*modeQueue
	regionQueues    map[modeRegionKey]*regionQueue
	queueByTicketID map[int64]*regionQueue
}

func newTicketCache(log *slog.Logger) *ticketCache {
	return &ticketCache{
		log:             log,
		newPlanner:      func(mode *rules.Mode) planner { return plan.NewQueue(mode) },
		assignment:      &leaseAssignment{},
		modeQueues:      map[string]*modeQueue{},
		regionQueues:    map[modeRegionKey]*regionQueue{},
		queueByTicketID: map[int64]*regionQueue{},
	}
}

func (c *ticketCache) getTicketCount() int {
	return len(c.queueByTicketID)
}

// addTicket adds a ticket that is not cached yet.
func (c *ticketCache) addTicket(queue *regionQueue, ticket *rules.Ticket) {
	c.queueByTicketID[ticket.ID] = queue
	queue.tickets[ticket.ID] = ticket
	leasedPool := queue.findLeasedPool(ticket)
	if leasedPool != nil {
		leasedPool.histogram.addTicket(ticket)
	}
	queue.modeQueue.addTicket(ticket)
}

// removeTicket evicts a ticket, and returns it with its pool. The pool is nil if another node leases it. Both results
// are nil if the ticket is not cached.
func (c *ticketCache) removeTicket(ticketID int64) (*rules.Ticket, *pool) {
	queue := c.queueByTicketID[ticketID]
	if queue == nil {
		return nil, nil
	}

	ticket := queue.tickets[ticketID]
	delete(c.queueByTicketID, ticketID)
	delete(queue.tickets, ticketID)
	queue.modeQueue.removeTicket(ticketID)
	leasedPool := queue.findLeasedPool(ticket)
	if leasedPool != nil {
		leasedPool.histogram.removeTicket(ticket)
	}
	return ticket, leasedPool
}

// applyAssignment adapts the cache to assignment, and returns the modes whose queued tickets must now be read. It
// visits the tickets only of the queues that change.
func (c *ticketCache) applyAssignment(assignment *leaseAssignment) []string {
	previous := c.assignment
	c.assignment = assignment
	requiredQueues := assignment.getRequiredQueues()

	// After a new configuration, a pause or a resume, all tickets of the mode must be admitted again.
	maps.DeleteFunc(c.modeQueues, func(modeName string, _ *modeQueue) bool {
		return assignment.config != previous.config ||
			assignment.closedModes[modeName] != previous.closedModes[modeName]
	})
	c.evictObsoleteQueues(requiredQueues)

	var modesToRead []string
	for key := range requiredQueues {
		queue := c.getOrAddRegionQueue(key)
		parent := c.getOrAddModeQueue(key.mode)
		if queue.modeQueue != parent {
			queue.modeQueue = parent
			parent.regionQueues[key.region] = queue
			modesToRead = append(modesToRead, key.mode)
		}
		queue.updatePools(assignment.boundaries[key], assignment.leasedPartitions[key])
	}
	return modesToRead
}

// evictObsoleteQueues deletes the queues that are not required. It also empties each required regionQueue whose
// modeQueue was deleted, but keeps its pools for their statistics.
func (c *ticketCache) evictObsoleteQueues(requiredQueues map[modeRegionKey]bool) {
	for key, queue := range c.regionQueues {
		if !requiredQueues[key] || c.modeQueues[key.mode] == nil {
			for ticketID := range queue.tickets {
				c.removeTicket(ticketID)
			}
		}
		if !requiredQueues[key] {
			queue.updatePools(nil, nil)
			delete(c.regionQueues, key)
			delete(queue.modeQueue.regionQueues, key.region)
		}
	}
	maps.DeleteFunc(c.modeQueues, func(_ string, queue *modeQueue) bool { return len(queue.regionQueues) == 0 })
}

func (c *ticketCache) getOrAddModeQueue(modeName string) *modeQueue {
	if c.modeQueues[modeName] == nil {
		c.modeQueues[modeName] = newModeQueue(c.assignment.config.Modes[modeName], c.newPlanner, c.log)
	}
	return c.modeQueues[modeName]
}

func (c *ticketCache) getOrAddRegionQueue(key modeRegionKey) *regionQueue {
	if c.regionQueues[key] == nil {
		c.regionQueues[key] = &regionQueue{key: key, tickets: map[int64]*rules.Ticket{}}
	}
	return c.regionQueues[key]
}
