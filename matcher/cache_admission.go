package matcher

import (
	"context"
	"maps"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/admission"
)

// admitTickets adds ticket rows to the cache. It cancels the tickets of closed modes, and those that the current
// configuration of their mode could never match. Only arrivals count toward the arrival rate of a pool.
func (r *queueReader) admitTickets(
	ctx context.Context,
	arrivals []sqlc.TicketsListQueuedSinceRow,
	olderTickets []sqlc.TicketsGetQueuedRow,
) error {
	rows := olderTickets
	for _, row := range arrivals {
		rows = append(rows, sqlc.TicketsGetQueuedRow(row))
	}

	assignment := r.cache.assignment
	var rejectedRows []*sqlc.TicketsGetQueuedRow
	var closedModeTicketIDs []int64
	for i := range rows {
		row := &rows[i]
		key := modeRegionKey{row.GameMode, row.Region}
		switch {
		case row.ConfigVersion > assignment.config.Version:
			// Another node has a newer configuration. Once it is loaded, the next pass reads all tickets again.
			return r.configs.Refresh(ctx)
		case !r.needsTicket(row.ID, key):
			continue
		case assignment.closedModes[row.GameMode]:
			closedModeTicketIDs = append(closedModeTicketIDs, row.ID)
			continue
		}

		queue := r.cache.regionQueues[key]
		isArrival := i >= len(olderTickets)
		isRejected := queue == nil // The ticket's region is no longer configured.
		if !isRejected {
			isRejected = r.cacheTicket(queue, row, isArrival)
		}
		if isRejected {
			rejectedRows = append(rejectedRows, row)
		}
	}

	if err := r.relocateOrCancel(ctx, rejectedRows); err != nil {
		return err
	}
	return r.cancelClosedModeTickets(ctx, closedModeTicketIDs)
}

// cacheTicket adds a ticket to the cache, unless its mode rejects it. A ticket that causes a panic is neither cached
// nor rejected, and stays queued in the database.
func (r *queueReader) cacheTicket(queue *regionQueue, row *sqlc.TicketsGetQueuedRow, isArrival bool) (isRejected bool) {
	defer queue.modeQueue.recoverPanic()

	row.Region = queue.key.region // All tickets share one copy of the string.
	ticket := admission.LoadQueuedTicket(queue.modeQueue.mode, (*model.QueuedTicket)(row))
	if ticket == nil {
		return true
	}

	r.cache.addTicket(queue, ticket)
	leasedPool := queue.findLeasedPool(ticket)
	if leasedPool != nil && isArrival {
		leasedPool.recordArrival(ticket)
	}
	return false
}

// relocateOrCancel moves each rejected ticket to another region in which its mode admits it, and cancels the others. A
// later pass reads a moved ticket as an arrival.
func (r *queueReader) relocateOrCancel(ctx context.Context, rejectedRows []*sqlc.TicketsGetQueuedRow) error {
	currentConfig := r.cache.assignment.config
	var incompatibleIDs []int64
	for chunk := range slices.Chunk(rejectedRows, maxTicketsPerTransaction) {
		regionByTicketID := map[int64]string{}
		for _, row := range chunk {
			ticketConfig, err := r.configs.GetVersion(ctx, r.db.Autocommit(), row.ConfigVersion)
			if err != nil {
				return err
			}
			mode := currentConfig.Modes[row.GameMode]
			if region, ok := admission.FindNewRegion(mode, ticketConfig.Config, (*model.QueuedTicket)(row)); ok {
				regionByTicketID[row.ID] = region
			} else {
				incompatibleIDs = append(incompatibleIDs, row.ID)
			}
		}
		if err := r.store.RelocateTickets(ctx, currentConfig.Version, regionByTicketID); err != nil {
			return err
		}
	}
	return r.cancelTickets(ctx, incompatibleIDs, model.ReasonModeChanged)
}

// cancelClosedModeTickets cancels tickets of the assignment's closed modes. It first reads the pauses again, because
// the tickets may have been queued after a resume. If the pauses have changed, it schedules a new assignment instead.
func (r *queueReader) cancelClosedModeTickets(ctx context.Context, ticketIDs []int64) error {
	if len(ticketIDs) == 0 {
		return nil
	}
	currentClosedModes, err := readClosedModes(ctx, r.db.Autocommit())
	if err != nil {
		return err
	}

	assignedClosedModes := r.cache.assignment.closedModes
	r.isAssignmentStale = !maps.Equal(currentClosedModes, assignedClosedModes)
	if r.isAssignmentStale {
		r.backlog.restartScan(slices.Collect(maps.Keys(assignedClosedModes)))
		return nil
	}
	return r.cancelTickets(ctx, ticketIDs, model.ReasonModePaused)
}

func (r *queueReader) cancelTickets(ctx context.Context, ticketIDs []int64, reason model.Reason) error {
	for chunk := range slices.Chunk(ticketIDs, maxTicketsPerTransaction) {
		if _, err := r.store.CancelTickets(ctx, chunk, reason); err != nil {
			return err
		}
	}
	return nil
}
