package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

type privateMatchInput struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"Makes the request safe to repeat, for a day."`
	Body           api.PrivateMatchRequest
}

func (s *Server) createMatch(
	ctx context.Context,
	call requestContext,
	input *privateMatchInput,
) (*api.PrivateMatch, error) {
	request := &input.Body
	request.IdempotencyKey = cmp.Or(input.IdempotencyKey, request.IdempotencyKey)
	keyHash, requestHash, err := hashIdempotentRequest(call.PlayerID, request.IdempotencyKey, request)
	if err != nil {
		return nil, err
	}

	draft, err := admission.NewPrivateMatchDraft(s.configs.Current(), convertPrivateMatchRequest(request))
	if err != nil {
		return nil, err
	}
	unrated := appendUnrated(nil, draft.Mode, draft.UnratedPlayers)
	if err := s.ratings.LoadRatings(ctx, unrated); err != nil {
		return nil, err
	}
	now := s.db.Now()
	roster, err := draft.Complete(now)
	if err != nil {
		return nil, err
	}

	proposal, err := draft.Mode.BuildPrivateProposal(roster, now)
	if err != nil {
		return nil, err
	}

	matchID, err := s.store.CreatePrivateMatch(ctx, store.PrivateMatchRequest{
		Tickets:  listEnqueueRequests(draft.Mode, roster),
		Proposal: proposal,
		Key:      keyHash,
		Hash:     requestHash,
	})
	if err != nil {
		return nil, err
	}
	return s.getPrivateMatchView(ctx, call, matchID)
}

// listEnqueueRequests returns the request for the ticket of each entry of roster.
func listEnqueueRequests(mode *rules.Mode, roster *rules.MatchProposal) []store.EnqueueRequest {
	requests := make([]store.EnqueueRequest, len(roster.Entries))
	for i, entry := range roster.Entries {
		ticket := entry.Ticket.ToModel(mode.Name, 0)
		requests[i] = store.EnqueueRequest{Ticket: &ticket, Mode: mode.Mode, ConfigVersion: mode.CompiledConfig.Version}
	}
	return requests
}

func convertPrivateMatchRequest(request *api.PrivateMatchRequest) admission.PrivateMatchRequest {
	teams := make([][]string, len(request.Teams))
	for i, team := range request.Teams {
		teams[i] = team.PlayerIDs
	}
	return admission.PrivateMatchRequest{
		GameMode:   request.GameMode,
		Teams:      teams,
		Datacenter: request.Datacenter,
		Region:     request.Region,
		Build:      request.Build,
		Players:    request.Players,
	}
}

// getPrivateMatchView returns the match with a socket URL for each player. It includes players who have left, because a
// repeated request can return a match that was created earlier.
func (s *Server) getPrivateMatchView(
	ctx context.Context,
	call requestContext,
	matchID int64,
) (*api.PrivateMatch, error) {
	match, err := s.getVisibleMatch(ctx, call, matchID)
	if err != nil {
		return nil, err
	}
	matchView, err := s.buildMatchView(ctx, call, match)
	if err != nil {
		return nil, err
	}

	socketURLs := map[string]string{}
	for _, seat := range slices.Concat(match.Seats, match.Vacated) {
		socketURLs[seat.PlayerID] = s.buildSocketURL(call, seat.TicketID, 0)
	}
	return &api.PrivateMatch{Match: *matchView, PlayerWS: socketURLs}, nil
}
