package server

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/apiview"
	"github.com/muster/muster/server/visibility"
)

// maxBanReasonBytes limits the free text that is stored with a ban.
const maxBanReasonBytes = 1000

func (s *Server) getPlayerStatus(ctx context.Context, call requestContext, input *idInput) (*api.Standing, error) {
	if err := call.checkPlayerID("id", input.ID); err != nil {
		return nil, err
	}
	return s.getPlayerStatusView(ctx, call, input.ID)
}

func (s *Server) banPlayer(
	ctx context.Context,
	call requestContext,
	input *idBodyInput[*api.BanRequest],
) (*api.Standing, error) {
	request := cmp.Or(input.Body, &api.BanRequest{})
	if len(request.Reason) > maxBanReasonBytes || strings.ContainsRune(request.Reason, 0) {
		return nil, newInvalidFieldError("reason", "must be text of up to %d bytes", maxBanReasonBytes)
	}
	if request.DurationSeconds < 0 {
		return nil, newInvalidFieldError("duration_seconds", "must be positive, or omitted")
	}
	if err := call.checkPlayerID("id", input.ID); err != nil {
		return nil, err
	}

	duration := time.Duration(request.DurationSeconds) * time.Second
	if err := s.store.BanPlayer(ctx, input.ID, request.Reason, duration); err != nil {
		return nil, err
	}
	return s.getPlayerStatusView(ctx, call, input.ID)
}

func (s *Server) unbanPlayer(ctx context.Context, call requestContext, input *idInput) (*api.Standing, error) {
	if err := call.checkPlayerID("id", input.ID); err != nil {
		return nil, err
	}
	if err := s.store.UnbanPlayer(ctx, input.ID); err != nil {
		return nil, err
	}
	return s.getPlayerStatusView(ctx, call, input.ID)
}

func (s *Server) clearCooldown(ctx context.Context, call requestContext, input *idInput) (*api.Standing, error) {
	if err := call.checkPlayerID("id", input.ID); err != nil {
		return nil, err
	}
	if err := s.store.ClearCooldown(ctx, input.ID); err != nil {
		return nil, err
	}
	return s.getPlayerStatusView(ctx, call, input.ID)
}

func (s *Server) getPlayerStatusView(ctx context.Context, call requestContext, playerID string) (*api.Standing, error) {
	status, err := s.store.GetPlayerStatus(ctx, playerID)
	if err != nil {
		return nil, err
	}
	view := apiview.NewStanding(status)
	view.Ban = visibility.FilterBan(call.Caller, view.Ban)
	return &view, nil
}
