package store

import (
	"bytes"
	"context"
	"fmt"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// PrivateMatchRequest is a request for a match with a given roster.
type PrivateMatchRequest struct {
	// Tickets are the tickets to create.
	Tickets []EnqueueRequest
	// Proposal has an element of Proposal.Tickets for each of Tickets. The store sets their ID and QueuedAt.
	Proposal model.Proposal
	// Key and Hash make the request idempotent, as in an EnqueueRequest.
	Key, Hash []byte
}

// CreatePrivateMatch creates the tickets of request and their match in one transaction. It fails if any of the players
// may not queue. It returns the match's id, which for a repeated request is that of the earlier match.
func (s *Store) CreatePrivateMatch(ctx context.Context, request PrivateMatchRequest) (int64, error) {
	newIDs, err := s.db.NewIDs(ctx, 1)
	if err != nil {
		return 0, err
	}
	newMatchID := newIDs[0]
	if err := s.assignTicketIDs(ctx, request.Tickets); err != nil {
		return 0, err
	}

	var matchID int64
	err = s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		var err error
		matchID, err = u.claimMatchKey(ctx, request, newMatchID)
		if err != nil {
			return err
		}
		if matchID != newMatchID {
			return nil // the request is a repeat
		}
		return u.createPrivateMatch(ctx, matchID, request)
	})
	if err != nil {
		return 0, fmt.Errorf("create a private match: %w", err)
	}
	return matchID, nil
}

// claimMatchKey returns the match that an earlier request with the same idempotency key created, or else newMatchID.
// The key's row stores the match id in its ticket_id column. That is unambiguous, because the hashes of a ticket
// request and a match request are never equal.
func (u *unitOfWork) claimMatchKey(ctx context.Context, request PrivateMatchRequest, newMatchID int64) (int64, error) {
	if request.Key == nil {
		return newMatchID, nil
	}

	rows, err := u.tx.IdempotencyKeysUpsert(ctx, sqlc.IdempotencyKeysUpsertParams{
		Keys:          [][]byte{request.Key},
		RequestHashes: [][]byte{request.Hash},
		TicketIDs:     []int64{newMatchID},
		Lifetime:      idempotencyLifetime,
	})
	if err != nil {
		return 0, fmt.Errorf("claim an idempotency key: %w", err)
	}
	if !bytes.Equal(rows[0].RequestHash, request.Hash) {
		return 0, errKeyReused()
	}
	return rows[0].TicketID, nil
}

func (u *unitOfWork) createPrivateMatch(ctx context.Context, matchID int64, request PrivateMatchRequest) error {
	results, err := u.enqueueTickets(ctx, request.Tickets)
	if err != nil {
		return err
	}

	claims := make([]ticketClaim, len(results))
	for i, result := range results {
		if result.Err != nil {
			return result.Err
		}
		ticket := &request.Proposal.Tickets[i]
		ticket.ID = result.Value.TicketID
		ticket.QueuedAt = u.now
		claims[i] = ticketClaim{ticketID: ticket.ID, matchID: matchID}
	}

	if err := u.createMatch(matchID, &request.Proposal); err != nil {
		return err
	}
	return u.claimTickets(ctx, claims)
}
