package server

import (
	"cmp"
	"context"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

// readyCheckInput has an optional body: a player's token already names the player.
type readyCheckInput = idBodyInput[*api.Reply]

func (s *Server) acceptMatch(
	ctx context.Context,
	call requestContext,
	input *readyCheckInput,
) (*api.ReadyCheck, error) {
	return s.replyToReadyCheck(ctx, call, input, true)
}

func (s *Server) declineMatch(
	ctx context.Context,
	call requestContext,
	input *readyCheckInput,
) (*api.ReadyCheck, error) {
	return s.replyToReadyCheck(ctx, call, input, false)
}

func (s *Server) replyToReadyCheck(
	ctx context.Context,
	call requestContext,
	input *readyCheckInput,
	isAccept bool,
) (*api.ReadyCheck, error) {
	matchID, err := parseID("match", input.ID)
	if err != nil {
		return nil, err
	}
	reply := model.Reply{MatchID: matchID, Accept: isAccept}
	if input.Body != nil {
		reply.PlayerID = input.Body.PlayerID
	}

	readyChecks, errs, err := s.applyReadyCheckReplies(ctx, call, []model.Reply{reply})
	if err != nil {
		return nil, err
	}
	if errs[0] != nil {
		return nil, s.refineMatchOverError(ctx, call, matchID, errs[0])
	}
	return readyChecks[0], nil
}

// applyReadyCheckReplies applies accepts and declines, for both HTTP and sockets. For each reply it returns either the
// state of the ready check or an error. A reply without a PlayerID is the caller's own.
func (s *Server) applyReadyCheckReplies(
	ctx context.Context,
	call requestContext,
	replies []model.Reply,
) ([]*api.ReadyCheck, []error, error) {
	errs := make([]error, len(replies))
	for i := range replies {
		reply := &replies[i]
		reply.PlayerID = cmp.Or(reply.PlayerID, call.PlayerID)
		errs[i] = call.checkPlayerID("player_id", reply.PlayerID)
	}

	getReply := func(i int) model.Reply { return replies[i] }
	matches, err := applyToValidItems(ctx, errs, getReply, s.store.ApplyReplies)
	if err != nil {
		return nil, nil, err
	}

	readyChecks := make([]*api.ReadyCheck, len(matches))
	for i, match := range matches {
		if errs[i] == nil {
			readyChecks[i] = buildReadyCheckView(match)
		}
	}
	return readyChecks, errs, nil
}

func buildReadyCheckView(match *model.Match) *api.ReadyCheck {
	acceptedCount := len(match.Roster()) - match.CountSeats(api.SeatOffered)
	if match.State == api.MatchDissolved {
		acceptedCount = match.AcceptedCount // its seats have been vacated
	}
	return &api.ReadyCheck{
		MatchID:  api.ID(match.ID),
		State:    match.State,
		Accepted: acceptedCount,
		Needed:   match.Capacity(),
	}
}
