package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
)

// PartyRequest is an EnqueueRequest whose ticket may belong to a stored party.
type PartyRequest struct {
	EnqueueRequest
	// Revision is the revision of the party from which the ticket was built. It is unused if Ticket.PartyID is 0.
	Revision int32
}

// EnqueueTickets is Store.EnqueueTickets for a batch that contains tickets of stored parties. It also rejects a ticket
// whose party no longer has the request's Revision.
func (s *PartyStore) EnqueueTickets(ctx context.Context, requests []PartyRequest) ([]Result[EnqueueResult], error) {
	return s.enqueues.Submit(ctx, requests)
}

func (s *PartyStore) enqueueBatch(ctx context.Context, requests []PartyRequest) ([]Result[EnqueueResult], error) {
	ticketRequests := make([]EnqueueRequest, len(requests))
	for i, request := range requests {
		ticketRequests[i] = request.EnqueueRequest
	}
	if err := s.store.assignTicketIDs(ctx, ticketRequests); err != nil {
		return nil, err
	}

	var results []Result[EnqueueResult]
	err := s.store.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		var err error
		results, err = u.enqueueParties(ctx, requests)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("enqueue parties: %w", err)
	}
	return results, nil
}

// enqueueParties locks the parties of requests, enqueues the tickets that are up to date, and records each new ticket
// in its party.
func (u *unitOfWork) enqueueParties(ctx context.Context, requests []PartyRequest) ([]Result[EnqueueResult], error) {
	partyIDs := make([]int64, len(requests))
	for i, request := range requests {
		partyIDs[i] = request.Ticket.PartyID
	}
	rows, err := u.tx.PartiesLock(ctx, partyIDs)
	if err != nil {
		return nil, err
	}
	parties := make(map[int64]*model.Party, len(rows))
	for _, row := range rows {
		parties[row.ID] = newPartyFromRow(row)
	}

	results := make([]Result[EnqueueResult], len(requests))
	var validRequests []EnqueueRequest
	var validIndexes []int
	for i, request := range requests {
		party := parties[partyIDs[i]]
		if partyIDs[i] != 0 && (party == nil || party.Revision != request.Revision) {
			results[i].Err = newPartyChangedError()
			continue
		}
		validRequests = append(validRequests, request.EnqueueRequest)
		validIndexes = append(validIndexes, i)
	}
	if len(validRequests) == 0 {
		return results, nil
	}

	validResults, err := u.enqueueTickets(ctx, validRequests)
	if err != nil {
		return nil, err
	}
	for i, result := range validResults {
		index := validIndexes[i]
		results[index] = result
		party := parties[partyIDs[index]]
		if party != nil && result.Err == nil && !result.Value.Repeat {
			party.TicketID = result.Value.TicketID
		}
	}
	if err := u.saveParties(ctx, slices.Collect(maps.Values(parties))...); err != nil {
		return nil, err
	}
	return results, nil
}

func newPartyChangedError() error {
	return model.NewError(model.CodePartyChanged, "the party changed as it was being queued").WithField("party_id")
}

// applyRosterChange increments the revision of a party whose members changed, and ensures that no match is formed
// from its old roster. It cancels the party's ticket if that is queued. If the ticket is matched but could still
// return to the queue, it rejects the change, as CancelTickets would.
func (u *unitOfWork) applyRosterChange(ctx context.Context, party *model.Party) error {
	ticketID := party.TicketID
	party.Revision++
	party.TicketID = 0
	if ticketID == 0 {
		return nil
	}
	matchID, err := u.cancelOrFindMatch(ctx, ticketID, model.ReasonPartyChanged)
	if err != nil || matchID == 0 {
		return err
	}

	// The match needs no lock, because a seat that is in the started game never returns to the queue.
	matches, err := disabledSeatCache.readLiveMatches(ctx, u.tx, []int64{matchID})
	if err != nil {
		return err
	}
	match := matches[matchID]
	if match == nil {
		return db.ErrRetry
	}
	hasSeat := false
	for _, seat := range match.Seats {
		if seat.TicketID != ticketID {
			continue
		}
		hasSeat = true
		if !match.IsInStartedMatch(seat) {
			return newPartyMatchedError(matchID, ticketID)
		}
	}
	if !hasSeat {
		// The ticket left the match after it was read, and may be queued again.
		return db.ErrRetry
	}
	return nil
}

func newPartyMatchedError(matchID, ticketID int64) error {
	const format = "the party's match %d has not started yet; decline it, or wait"
	err := model.NewError(model.CodeAlreadyMatched, format, matchID)
	err.TicketID = model.ID(ticketID)
	return err
}
