package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
)

const (
	// minLockRetryDelay is the first delay of a call that polls until another transaction ends.
	minLockRetryDelay = 3 * time.Millisecond
	// lockRetryTimeout is how long such a call polls. It is longer than a frozen node can hold a row lock.
	lockRetryTimeout = 8 * time.Second
)

type cancelRequest struct {
	ticketID int64
	reason   model.Reason
}

// CancelTickets cancels those of the tickets that are queued. It returns the resulting state of each ticket, which is
// never TicketQueued, or "" if the ticket does not exist.
//
// A ticket that a matcher has locked is retried in a later batch, so that it does not delay other callers.
func (s *Store) CancelTickets(
	ctx context.Context,
	ticketIDs []int64,
	reason model.Reason,
) ([]model.TicketState, error) {
	states := make([]model.TicketState, len(ticketIDs))
	pendingIndexes := make([]int, len(ticketIDs))
	for i := range pendingIndexes {
		pendingIndexes[i] = i
	}

	startedAt := time.Now()
	for {
		requests := make([]cancelRequest, len(pendingIndexes))
		for i, index := range pendingIndexes {
			requests[i] = cancelRequest{ticketID: ticketIDs[index], reason: reason}
		}
		results, err := s.cancellations.Submit(ctx, requests)
		if err != nil {
			return nil, err
		}
		for i, index := range pendingIndexes {
			states[index] = results[i]
		}
		pendingIndexes = slices.DeleteFunc(pendingIndexes, func(index int) bool {
			return states[index] != model.TicketQueued
		})
		if len(pendingIndexes) == 0 {
			break
		}

		// The delay grows with the elapsed time.
		time.Sleep(minLockRetryDelay + time.Since(startedAt)/4)
		if time.Since(startedAt) >= lockRetryTimeout {
			const format = "%w: timed out after %s waiting for the locks of %d tickets"
			return nil, fmt.Errorf(format, db.ErrUnavailable, lockRetryTimeout, len(pendingIndexes))
		}
	}

	err := resolveOldTickets(ctx, s, ticketIDs, states, func(ticket *model.Ticket) model.TicketState {
		return ticket.State
	})
	if err != nil {
		return nil, err
	}
	return states, nil
}

// cancelBatch returns the state in which it leaves each ticket: TicketQueued if another transaction has locked it, and
// "" if it is neither live nor in recent history.
func (s *Store) cancelBatch(ctx context.Context, requests []cancelRequest) ([]model.TicketState, error) {
	ticketIDs := make([]int64, len(requests))
	reasons := make(map[int64]model.Reason, len(requests))
	for i, request := range requests {
		ticketIDs[i] = request.ticketID
		reasons[request.ticketID] = request.reason
	}

	var states map[int64]model.TicketState
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		var err error
		states, err = u.cancelTickets(ctx, ticketIDs, reasons)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cancel tickets: %w", err)
	}
	return inOrder(ticketIDs, states), nil
}

// cancelTickets cancels the queued tickets that it can lock without waiting, and reads the state of the others.
// reasons has one entry for each distinct ID in ticketIDs.
func (u *unitOfWork) cancelTickets(
	ctx context.Context,
	ticketIDs []int64,
	reasons map[int64]model.Reason,
) (map[int64]model.TicketState, error) {
	lockedRows, err := u.tx.TicketsLockQueued(ctx, ticketIDs)
	if err != nil {
		return nil, err
	}
	states := make(map[int64]model.TicketState, len(reasons))
	for _, row := range lockedRows {
		states[row.ID] = model.TicketCancelled
		u.closeQueuedTicket(row.ID, row.Details, model.TicketCancelled, reasons[row.ID])
	}
	if len(lockedRows) == len(reasons) {
		return states, nil
	}

	rows, err := readRecentTicketRows(ctx, u.tx, ticketIDs)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if states[row.ID] == "" {
			states[row.ID] = model.TicketState(row.State)
		}
	}
	return states, nil
}

// cancelOrFindMatch cancels a ticket if it is queued, and waits for its lock if necessary. It returns the ID of the
// ticket's match if the ticket is matched, and otherwise 0.
func (u *unitOfWork) cancelOrFindMatch(ctx context.Context, ticketID int64, reason model.Reason) (int64, error) {
	queuedDetails, err := u.tx.TicketsLockQueuedWaiting(ctx, ticketID)
	if err != nil {
		return 0, err
	}
	if len(queuedDetails) > 0 {
		u.closeQueuedTicket(ticketID, queuedDetails[0], model.TicketCancelled, reason)
		return 0, nil
	}

	rows, err := u.tx.TicketsGetLive(ctx, []int64{ticketID})
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	if rows[0].MatchID == nil {
		// The ticket was requeued between the two statements.
		return 0, db.ErrRetry
	}
	return *rows[0].MatchID, nil
}
