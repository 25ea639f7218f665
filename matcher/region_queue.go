package matcher

import (
	"slices"
	"time"

	"github.com/muster/muster/matcher/partition"
	"github.com/muster/muster/matcher/rules"
)

// regionQueue holds the cached tickets of one mode and region. Its boundaries divide it into pools.
type regionQueue struct {
	key        modeRegionKey
	modeQueue  *modeQueue
	tickets    map[int64]*rules.Ticket
	boundaries partition.Boundaries
	pools      []*pool // by partition index; nil for a pool that another node leases
	// poolsChangedAt is when the boundaries or the set of leased pools last changed.
	poolsChangedAt time.Time
}

// findLeasedPool returns the ticket's pool, or nil if another node leases it.
func (q *regionQueue) findLeasedPool(ticket *rules.Ticket) *pool {
	return q.pools[q.boundaries.PartitionIndex(ticket.ID, ticket.StoredRating)]
}

func (q *regionQueue) countLeasedPools() int {
	count := 0
	for _, leasedPool := range q.pools {
		if leasedPool != nil {
			count++
		}
	}
	return count
}

// updatePools sets the boundaries, and keeps or creates a pool for each leased partition. If anything has changed, it
// resets the traffic statistics of the pools, and rebuilds their histograms.
func (q *regionQueue) updatePools(boundaries partition.Boundaries, leasedPartitions []bool) {
	pools := make([]*pool, len(boundaries)+1)
	for index, isLeased := range leasedPartitions {
		if !isLeased {
			continue
		}
		if index < len(q.pools) && q.pools[index] != nil {
			pools[index] = q.pools[index]
		} else {
			pools[index] = &pool{queue: q, partitionIndex: index}
		}
	}
	if slices.Equal(boundaries, q.boundaries) && slices.Equal(pools, q.pools) {
		return
	}

	previousLeasedCount := q.countLeasedPools()
	q.boundaries = boundaries
	q.pools = pools
	q.poolsChangedAt = time.Now()
	q.resetPools()

	leasedCount := q.countLeasedPools()
	leasedPoolsGauge.Add(float64(leasedCount - previousLeasedCount))
	if leasedCount == 0 && previousLeasedCount > 0 {
		q.deleteGauges()
	}
}

func (q *regionQueue) resetPools() {
	for _, leasedPool := range q.pools {
		if leasedPool != nil {
			leasedPool.resetTraffic(q.modeQueue.mode)
		}
	}
	for _, ticket := range q.tickets {
		leasedPool := q.findLeasedPool(ticket)
		if leasedPool != nil {
			leasedPool.histogram.addTicket(ticket)
		}
	}
}
