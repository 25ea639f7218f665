package server

import (
	"context"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/ratings"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/visibility"
)

// enqueueResult is the outcome of one ticket request.
type enqueueResult struct {
	err error
	// ticket is the new ticket or, if isRepeat, the current state of the earlier one.
	ticket *model.Ticket
	// admitted is ticket with the fields that its mode derives, as far as the caller may see them.
	admitted *rules.Ticket
	mode     *rules.Mode
	// isRepeat is true if an earlier request with the same idempotency key created the ticket.
	isRepeat bool
}

// enqueueBatch is the state of one call to enqueue. Its slices are indexed like the batch, and each step skips the
// requests that already have an error.
type enqueueBatch struct {
	caller   auth.Caller
	config   *rules.CompiledConfig
	parties  map[int64]*model.Party
	drafts   []admission.Draft
	tickets  []model.Ticket
	requests []store.EnqueueRequest
	errs     []error
}

// enqueueTickets admits and stores a batch of ticket requests, for both HTTP and sockets. It returns one result for each
// request. Its error applies to the whole batch.
func (s *Server) enqueueTickets(
	ctx context.Context,
	call requestContext,
	items api.Batch[api.TicketRequest],
) ([]enqueueResult, error) {
	if err := s.backpressure.shedLoad(items); err != nil {
		return nil, err
	}
	parties, err := s.getRequestedParties(ctx, items)
	if err != nil {
		return nil, err
	}

	batch := &enqueueBatch{
		caller:   call.Caller,
		config:   s.configs.Current(),
		parties:  parties,
		drafts:   make([]admission.Draft, len(items)),
		tickets:  make([]model.Ticket, len(items)),
		requests: make([]store.EnqueueRequest, len(items)),
		errs:     make([]error, len(items)),
	}
	for i := range items {
		batch.errs[i] = s.draftTicket(ctx, batch, i, &items[i])
	}

	if err := s.loadPlayerData(ctx, batch); err != nil {
		return nil, err
	}
	for i := range batch.drafts {
		if batch.errs[i] == nil {
			batch.errs[i] = batch.completeTicket(i)
		}
	}

	stored, err := s.storeTickets(ctx, batch)
	if err != nil {
		return nil, err
	}
	return s.buildEnqueueResults(ctx, batch, stored)
}

// draftTicket sets batch.drafts[index] and batch.requests[index] from item, or returns the item's error.
func (s *Server) draftTicket(
	ctx context.Context,
	batch *enqueueBatch,
	index int,
	item *api.Item[api.TicketRequest],
) error {
	if item.Err != nil {
		return item.Err
	}

	// The request is hashed as it was sent, before NewDraft modifies it.
	request := &item.Value
	keyHash, requestHash, err := hashIdempotentRequest(batch.caller.PlayerID, request.IdempotencyKey, request)
	if err != nil {
		return err
	}

	partyID := int64(request.PartyID)
	draft, err := admission.NewDraft(batch.config, admission.Request{
		Ticket:         request,
		CallerPlayerID: batch.caller.PlayerID,
		Party:          batch.parties[partyID],
	})
	if err != nil {
		return visibility.FilterAdmissionError(batch.caller, draft.Mode, err)
	}
	if err := s.pauses.checkNotPaused(draft.Mode.Name); err != nil {
		return err
	}

	if draft.NeedsFleetLocations() {
		draft.IsMultiDatacenterFleet, err = s.isMultiDatacenterFleet(ctx, draft.Mode.Fleet)
		if err != nil {
			return err
		}
	}

	batch.drafts[index] = draft
	batch.tickets[index].PartyID = partyID
	batch.requests[index] = store.EnqueueRequest{
		Ticket:        &batch.tickets[index],
		Mode:          draft.Mode.Mode,
		ConfigVersion: batch.config.Version,
		Key:           keyHash,
		Hash:          requestHash,
	}
	return nil
}

// completeTicket validates b.drafts[index], and copies the result to b.tickets[index].
func (b *enqueueBatch) completeTicket(index int) error {
	draft := &b.drafts[index]
	if err := draft.Complete(); err != nil {
		return visibility.FilterAdmissionError(b.caller, draft.Mode, err)
	}
	b.tickets[index] = draft.Ticket.ToModel(draft.Mode.Name, b.tickets[index].PartyID)
	return nil
}

// loadPlayerData loads the stored ratings and the recent opponents that the drafts need, with at most one query each.
func (s *Server) loadPlayerData(ctx context.Context, batch *enqueueBatch) error {
	var unrated []ratings.Unrated
	var opponentQueries []store.OpponentQuery
	for _, draft := range batch.drafts {
		unrated = appendUnrated(unrated, draft.Mode, draft.UnratedPlayers)
		if draft.Ticket != nil && draft.Mode.RecentOpponentWindow > 0 {
			query := store.OpponentQuery{Players: draft.Ticket.Players, Window: draft.Mode.RecentOpponentWindow}
			opponentQueries = append(opponentQueries, query)
		}
	}
	if err := s.ratings.LoadRatings(ctx, unrated); err != nil {
		return err
	}
	return s.store.LoadRecentOpponents(ctx, opponentQueries)
}

func appendUnrated(unrated []ratings.Unrated, mode *rules.Mode, players []*model.Player) []ratings.Unrated {
	for _, player := range players {
		unrated = append(unrated, ratings.Unrated{
			Player:       player,
			GameMode:     mode.Name,
			DefaultSkill: mode.CompiledConfig.Players.DefaultSkill,
		})
	}
	return unrated
}

// storeTickets stores the requests that have no error, and records the store's error for each in batch.errs.
func (s *Server) storeTickets(ctx context.Context, batch *enqueueBatch) ([]store.EnqueueResult, error) {
	if len(batch.parties) > 0 {
		return s.storePartyTickets(ctx, batch)
	}
	getRequest := func(i int) store.EnqueueRequest { return batch.requests[i] }
	return applyToValidItems(ctx, batch.errs, getRequest, s.store.EnqueueTickets)
}

func (s *Server) buildEnqueueResults(
	ctx context.Context,
	batch *enqueueBatch,
	stored []store.EnqueueResult,
) ([]enqueueResult, error) {
	results := make([]enqueueResult, len(stored))
	var repeatedIDs []int64
	for i, draft := range batch.drafts {
		switch {
		case batch.errs[i] != nil:
			results[i] = enqueueResult{err: batch.errs[i]}
		case stored[i].Repeat:
			results[i] = enqueueResult{mode: draft.Mode, isRepeat: true}
			repeatedIDs = append(repeatedIDs, stored[i].TicketID)
		default:
			ticket := &batch.tickets[i]
			draft.Ticket.ID = ticket.ID
			draft.Ticket.QueuedAt = ticket.QueuedAt
			admitted := visibility.FilterAdmittedTicket(batch.caller, draft.Mode, draft.Ticket)
			results[i] = enqueueResult{mode: draft.Mode, ticket: ticket, admitted: &admitted}
		}
	}

	if err := s.loadRepeatedTickets(ctx, results, repeatedIDs); err != nil {
		return nil, err
	}
	return results, nil
}

// loadRepeatedTickets sets the ticket of each result with isRepeat. ticketIDs has their IDs, in the same order.
func (s *Server) loadRepeatedTickets(ctx context.Context, results []enqueueResult, ticketIDs []int64) error {
	tickets, err := s.store.GetTickets(ctx, ticketIDs)
	if err != nil {
		return err
	}

	for i := range results {
		result := &results[i]
		if !result.isRepeat {
			continue
		}
		result.ticket = tickets[0]
		tickets = tickets[1:]
		if result.ticket == nil {
			result.err = newNotFoundError("ticket")
			continue
		}
		result.admitted = rules.NewTicket(result.ticket)
	}
	return nil
}
