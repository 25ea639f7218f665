package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
)

// ErrClaimLost means that the tickets or the match of a proposal changed before it was committed. It is the normal
// result of a race with a cancellation or with another matcher.
var ErrClaimLost = errors.New("the claim was lost")

// SkippedTicketsError is an ErrClaimLost that lists the tickets which another transaction had locked, or which were
// no longer QUEUED.
type SkippedTicketsError struct {
	TicketIDs []int64
}

func (e *SkippedTicketsError) Error() string {
	return fmt.Sprintf("%v: tickets %v are locked or not queued", ErrClaimLost, e.TicketIDs)
}

func (e *SkippedTicketsError) Unwrap() error {
	return ErrClaimLost
}

// ticketClaim assigns a locked, QUEUED ticket to a match.
type ticketClaim struct {
	ticketID int64
	matchID  int64
}

// CommitProposals creates or backfills the match of each proposal, with all of its tickets or with none. The result
// for each is nil or an ErrClaimLost. The caller must have validated the proposals against the rules of their modes.
func (s *Store) CommitProposals(ctx context.Context, proposals []model.Proposal) ([]error, error) {
	matchIDs, err := s.db.NewIDs(ctx, len(proposals))
	if err != nil {
		return nil, err
	}
	var backfillMatchIDs []int64
	for i := range proposals {
		if id := proposals[i].MatchID; id != 0 {
			matchIDs[i] = id
			backfillMatchIDs = append(backfillMatchIDs, id)
		}
	}

	// Deadlines count from the start of the transaction, but no player can be notified before it commits.
	call := s.stalls.BeginCall(matchIDs...)
	defer s.stalls.EndCall(call, nil)

	var results []error
	err = s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		if err := u.lockMatches(ctx, backfillMatchIDs); err != nil {
			return err
		}
		var err error
		results, err = u.commitProposals(ctx, proposals, matchIDs)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("commit %d proposals: %w", len(proposals), err)
	}
	return results, nil
}

// commitProposals applies each proposal to the match at the same index of matchIDs.
func (u *unitOfWork) commitProposals(
	ctx context.Context,
	proposals []model.Proposal,
	matchIDs []int64,
) ([]error, error) {
	availableTickets, err := u.lockProposedTickets(ctx, proposals)
	if err != nil {
		return nil, err
	}
	if err := u.readClock(ctx); err != nil {
		return nil, err
	}

	results := make([]error, len(proposals))
	claims := make([]ticketClaim, 0, len(availableTickets))
	for i := range proposals {
		proposal := &proposals[i]
		results[i] = u.checkProposal(proposal, availableTickets)
		if results[i] != nil {
			continue
		}

		isBackfill := proposal.MatchID != 0
		if isBackfill {
			u.matchesByID[proposal.MatchID].AddTickets(u.now, proposal.Tickets)
		} else if err := u.createMatch(matchIDs[i], proposal); err != nil {
			return nil, err
		}

		for _, ticket := range proposal.Tickets {
			if !isBackfill && availableTickets[ticket.ID].dissolveCount == 0 {
				u.queueNotification(notify.TopicMatchCreated, ticket.ID, matchIDs[i])
			}
			delete(availableTickets, ticket.ID)
			claims = append(claims, ticketClaim{ticketID: ticket.ID, matchID: matchIDs[i]})
		}
	}
	return results, u.claimTickets(ctx, claims)
}

// availableTicket is a locked, QUEUED ticket that no proposal of the transaction has taken yet.
type availableTicket struct {
	// dissolveCount is the number of the ticket's earlier matches that dissolved.
	dissolveCount int32
}

// lockProposedTickets locks the tickets of proposals that are QUEUED and not already locked, and returns them by id.
func (u *unitOfWork) lockProposedTickets(
	ctx context.Context,
	proposals []model.Proposal,
) (map[int64]availableTicket, error) {
	var ids []int64
	minRating := math.Inf(1)
	maxRating := math.Inf(-1)
	for i := range proposals {
		for _, ticket := range proposals[i].Tickets {
			ids = append(ids, ticket.ID)
			minRating = min(minRating, ticket.StoredRating)
			maxRating = max(maxRating, ticket.StoredRating)
		}
	}
	slices.Sort(ids)

	rows, err := u.tx.TicketsLockCandidates(ctx, ids, minRating, maxRating)
	if err != nil {
		return nil, fmt.Errorf("lock proposed tickets: %w", err)
	}
	tickets := make(map[int64]availableTicket, len(rows))
	for _, row := range rows {
		tickets[row.ID] = availableTicket{dissolveCount: row.Dissolves}
	}
	return tickets, nil
}

// checkProposal returns an ErrClaimLost if the match or a ticket of proposal is no longer available.
func (u *unitOfWork) checkProposal(proposal *model.Proposal, availableTickets map[int64]availableTicket) error {
	if proposal.MatchID != 0 {
		match := u.matchesByID[proposal.MatchID]
		if match == nil || !match.CanBackfill(proposal) {
			return ErrClaimLost
		}
	}

	var skippedIDs []int64
	for _, ticket := range proposal.Tickets {
		if _, ok := availableTickets[ticket.ID]; !ok {
			skippedIDs = append(skippedIDs, ticket.ID)
		}
	}
	if len(skippedIDs) > 0 {
		return &SkippedTicketsError{TicketIDs: skippedIDs}
	}
	return nil
}

// createMatch adds the match that proposal describes to u.matches. The caller must claim its tickets.
func (u *unitOfWork) createMatch(id int64, proposal *model.Proposal) error {
	encodedSetup, err := json.Marshal(&proposal.Setup)
	if err != nil {
		return fmt.Errorf("encode the setup of match %d: %w", id, err)
	}
	encodedDatacenters, err := json.Marshal(proposal.CandidateDatacenters)
	if err != nil {
		return fmt.Errorf("encode the candidate datacenters of match %d: %w", id, err)
	}

	u.trackMatch(&trackedMatch{
		Match:              model.NewMatch(u.now, id, proposal),
		quality:            proposal.Quality,
		encodedSetup:       encodedSetup,
		encodedDatacenters: encodedDatacenters,
	})
	return nil
}

// claimTickets changes the tickets of claims from QUEUED to MATCHED.
func (u *unitOfWork) claimTickets(ctx context.Context, claims []ticketClaim) error {
	if len(claims) == 0 {
		return nil
	}
	slices.SortFunc(claims, func(a, b ticketClaim) int { return cmp.Compare(a.ticketID, b.ticketID) })
	ticketIDs := make([]int64, len(claims))
	matchIDs := make([]int64, len(claims))
	for i, claim := range claims {
		ticketIDs[i] = claim.ticketID
		matchIDs[i] = claim.matchID
	}

	claimedCount, err := u.tx.TicketsClaim(ctx, matchIDs, ticketIDs)
	if err != nil {
		return fmt.Errorf("claim tickets: %w", err)
	}
	if int(claimedCount) != len(ticketIDs) {
		return fmt.Errorf("claimed %d of %d locked tickets", claimedCount, len(ticketIDs))
	}
	return nil
}
