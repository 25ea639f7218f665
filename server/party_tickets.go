package server

import (
	"context"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/server/api"
)

// getRequestedParties reads the parties that the requests name. If they name none, it runs no query.
func (s *Server) getRequestedParties(
	ctx context.Context,
	items api.Batch[api.TicketRequest],
) (map[int64]*model.Party, error) {
	var partyIDs []int64
	for i := range items {
		if partyID := items[i].Value.PartyID; partyID != 0 {
			partyIDs = append(partyIDs, int64(partyID))
		}
	}
	if len(partyIDs) == 0 {
		return nil, nil
	}
	return s.getPartiesByID(ctx, partyIDs)
}

// getPartiesByID returns an entry for each of partyIDs. It is nil for a party that does not exist.
func (s *Server) getPartiesByID(ctx context.Context, partyIDs []int64) (map[int64]*model.Party, error) {
	parties, err := s.parties.GetParties(ctx, partyIDs)
	if err != nil {
		return nil, err
	}

	partyByID := make(map[int64]*model.Party, len(parties))
	for i, party := range parties {
		partyByID[partyIDs[i]] = party
	}
	return partyByID, nil
}

// storePartyTickets is storeTickets for a batch that names a party. The store locks each party, and rejects its ticket
// if the party's revision is no longer the one from which the ticket was built.
func (s *Server) storePartyTickets(ctx context.Context, batch *enqueueBatch) ([]store.EnqueueResult, error) {
	getRequest := func(i int) store.PartyRequest {
		request := store.PartyRequest{EnqueueRequest: batch.requests[i]}
		if request.Ticket.PartyID != 0 {
			request.Revision = batch.parties[request.Ticket.PartyID].Revision
		}
		return request
	}
	return applyToValidItems(ctx, batch.errs, getRequest, s.parties.EnqueueTickets)
}
