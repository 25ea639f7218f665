package server

import (
	"context"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/apiview"
	"github.com/muster/muster/server/visibility"
)

func (s *Server) getMatch(ctx context.Context, call requestContext, input *idInput) (*visibility.Match, error) {
	matchID, err := parseID("match", input.ID)
	if err != nil {
		return nil, err
	}
	return s.getFilteredMatchView(ctx, call, matchID)
}

func (s *Server) finishMatch(
	ctx context.Context,
	call requestContext,
	input *idBodyInput[api.Result],
) (*visibility.Match, error) {
	matchID, err := parseID("match", input.ID)
	if err != nil {
		return nil, err
	}
	if err := s.store.FinishMatch(ctx, matchID, model.Result(input.Body)); err != nil {
		return nil, s.refineMatchOverError(ctx, call, matchID, err)
	}
	return s.getFilteredMatchView(ctx, call, matchID)
}

// getFilteredMatchView reads a match, and returns the part of it that the caller may see.
func (s *Server) getFilteredMatchView(
	ctx context.Context,
	call requestContext,
	matchID int64,
) (*visibility.Match, error) {
	match, err := s.getVisibleMatch(ctx, call, matchID)
	if err != nil {
		return nil, err
	}
	view, err := s.buildMatchView(ctx, call, match)
	if err != nil {
		return nil, err
	}
	matchConfig, err := s.configs.GetVersion(ctx, s.db.Autocommit(), match.ConfigVersion)
	if err != nil {
		return nil, err
	}
	return visibility.FilterMatch(call.Caller, matchConfig.Modes[match.GameMode], match, view), nil
}

// buildMatchView returns the complete view of match, with a new join token for each player for whom the caller may
// act. It must pass through visibility.FilterMatch before a player receives it.
func (s *Server) buildMatchView(ctx context.Context, call requestContext, match *model.Match) (*api.Match, error) {
	var attributes model.SeatAttributes
	if visibility.CanSeeSeatAttributes(call.Caller) {
		var err error
		attributes, err = s.store.GetSeatAttributes(ctx, match)
		if err != nil {
			return nil, err
		}
	}

	view := apiview.NewMatch(match, func(seat *model.Seat, seatView *api.Seat) bool {
		seatView.Attributes = attributes[seat]
		if call.CanActFor(seat.PlayerID) {
			seatView.Token = s.auth.Signer.JoinToken(match, seat, match.ReadAt)
		}
		return true
	})
	return view, nil
}

// getVisibleMatch reads a match. One that the caller may not see is reported as not found.
func (s *Server) getVisibleMatch(ctx context.Context, call requestContext, matchID int64) (*model.Match, error) {
	matches, err := s.store.GetMatches(ctx, []int64{matchID})
	if err != nil {
		return nil, err
	}
	match := matches[0]
	if match == nil || !visibility.CanSeeMatch(call.Caller, match) {
		return nil, newNotFoundError("match")
	}
	return match, nil
}

// refineMatchOverError returns storeErr, unless it is match_over and history has no such match that the caller may
// see. The store returns match_over for every match that is not live, including one that never existed.
func (s *Server) refineMatchOverError(ctx context.Context, call requestContext, matchID int64, storeErr error) error {
	if !hasErrorCode(storeErr, api.CodeMatchOver) {
		return storeErr
	}
	if _, err := s.getVisibleMatch(ctx, call, matchID); err != nil {
		return err
	}
	return storeErr
}
