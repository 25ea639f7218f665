package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// EnqueueRequest is a request to queue a ticket that its mode has admitted.
type EnqueueRequest struct {
	// Ticket has GameMode, Region, Rating, PartyID and Details set. EnqueueTickets sets its ID, State and QueuedAt,
	// which are meaningful only if the result is neither an error nor a repeat.
	Ticket *model.Ticket
	// Mode is the ticket's mode in the configuration that has ConfigVersion.
	Mode          *config.Mode
	ConfigVersion int32
	// Key, if not nil, makes the request idempotent. Hash is a hash of the request, which distinguishes a repeat from
	// a different request with the same Key.
	Key  []byte
	Hash []byte
}

// EnqueueResult identifies a committed ticket.
type EnqueueResult struct {
	TicketID int64
	// Repeat is true if an earlier request with the same key created the ticket.
	Repeat bool
}

// EnqueueTickets queues tickets, and returns a result for each request, in order. A ticket is rejected as a whole if
// any of its players has a live ticket, a ban or a cooldown.
func (s *Store) EnqueueTickets(ctx context.Context, requests []EnqueueRequest) ([]Result[EnqueueResult], error) {
	startedAt := time.Now()
	results, err := s.enqueues.Submit(ctx, requests)

	// A ticket can be matched as soon as it is committed, but its client cannot watch it until this call returns.
	duration := time.Since(startedAt)
	for _, result := range results {
		if result.Value.TicketID != 0 {
			s.stalls.AddStallIfLate(duration, result.Value.TicketID)
		}
	}
	return results, err
}

func (s *Store) enqueueBatch(ctx context.Context, requests []EnqueueRequest) ([]Result[EnqueueResult], error) {
	if err := s.assignTicketIDs(ctx, requests); err != nil {
		return nil, err
	}
	var results []Result[EnqueueResult]
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		var err error
		results, err = u.enqueueTickets(ctx, requests)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("enqueue tickets: %w", err)
	}
	return results, nil
}

// assignTicketIDs gives each request's ticket a new ID. It can query the database, so it runs before the transaction.
func (s *Store) assignTicketIDs(ctx context.Context, requests []EnqueueRequest) error {
	ids, err := s.db.NewIDs(ctx, len(requests))
	if err != nil {
		return err
	}
	for i, id := range ids {
		requests[i].Ticket.ID = id
	}
	return nil
}

// enqueueTickets inserts the tickets of the requests that succeed, with the same results as if each request ran alone
// and in order:
//
//  1. It locks the idempotency keys, which resolves the repeated requests.
//  2. It locks the players of all remaining requests.
//  3. It assigns those players to tickets in request order.
//  4. It releases the keys and players of the rejected requests.
//
// So a party that is rejected because of one member does not block another member's own request in the same batch.
func (u *unitOfWork) enqueueTickets(ctx context.Context, requests []EnqueueRequest) ([]Result[EnqueueResult], error) {
	results := make([]Result[EnqueueResult], len(requests))
	originalIndexes, err := u.lockIdempotencyKeys(ctx, requests, results)
	if err != nil {
		return nil, err
	}
	isPending := func(index int) bool {
		return originalIndexes[index] == index && results[index] == Result[EnqueueResult]{}
	}

	claims := make(playerClaims, len(requests))
	for i, request := range requests {
		if isPending(i) {
			claims.addPlayers(request.Ticket)
		}
	}
	if err := u.lockPlayers(ctx, claims); err != nil {
		return nil, err
	}
	if err := u.readClock(ctx); err != nil {
		return nil, err
	}

	var params sqlc.TicketsInsertParams
	var unusedKeys [][]byte
	for i, request := range requests {
		if originalIndexes[i] != i {
			results[i] = results[originalIndexes[i]]
			results[i].Value.Repeat = true
		}
		if !isPending(i) {
			continue
		}
		if err := claims.assignPlayers(request.Ticket); err != nil {
			results[i].Err = err
			if request.Key != nil {
				unusedKeys = append(unusedKeys, request.Key)
			}
			continue
		}
		results[i].Value.TicketID = request.Ticket.ID
		if err := u.appendTicketParams(&params, request); err != nil {
			return nil, err
		}
	}

	u.writePlayerClaims(ctx, claims)
	if len(unusedKeys) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.IdempotencyKeysDelete(ctx, unusedKeys) })
	}
	if len(params.IDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.TicketsInsert(ctx, params) })
	}
	return results, nil
}

// appendTicketParams adds the ticket of an accepted request to params, and queues its notifications.
func (u *unitOfWork) appendTicketParams(params *sqlc.TicketsInsertParams, request EnqueueRequest) error {
	ticket := request.Ticket
	ticket.State = model.TicketQueued
	ticket.QueuedAt = u.now
	details, err := json.Marshal(&ticket.Details)
	if err != nil {
		return fmt.Errorf("encode the details of ticket %d: %w", ticket.ID, err)
	}

	params.IDs = append(params.IDs, ticket.ID)
	params.PartyIDs = append(params.PartyIDs, ticket.PartyID)
	params.Details = append(params.Details, details)
	params.GameModes = append(params.GameModes, ticket.GameMode)
	params.Regions = append(params.Regions, ticket.Region)
	params.Ratings = append(params.Ratings, ticket.Rating)
	params.Sizes = append(params.Sizes, int16(len(ticket.Players)))
	params.Timeouts = append(params.Timeouts, getTicketTimeout(request.Mode))
	params.Graces = append(params.Graces, request.Mode.DisconnectGrace)
	params.ConfigVersions = append(params.ConfigVersions, request.ConfigVersion)

	for i := range ticket.Players {
		u.queueNotification(notify.TopicPlayers, db.HashName(ticket.Players[i].ID), ticket.ID)
	}
	u.queueNotification(notify.TopicArrivals)
	return nil
}
