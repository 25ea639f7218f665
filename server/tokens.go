package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

func (s *Server) createToken(
	_ context.Context,
	call requestContext,
	input *bodyInput[api.TokenRequest],
) (*api.PlayerToken, error) {
	return s.issuePlayerToken(call, input.Body)
}

func (s *Server) createTokens(
	ctx context.Context,
	call requestContext,
	input *bodyInput[api.TokenBatch],
) (*api.TokenResults, error) {
	results := make([]api.TokenResult, len(input.Body.Tokens))
	for i, item := range input.Body.Tokens {
		if item.Err == nil {
			results[i].Token, item.Err = s.issuePlayerToken(call, item.Value)
		}
		results[i].Status, results[i].Error = s.getItemStatus(ctx, item.Err, http.StatusCreated)
	}
	return &api.TokenResults{Results: results}, nil
}

func (s *Server) createGuest(_ context.Context, call requestContext, _ *emptyInput) (*api.PlayerToken, error) {
	if !s.auth.PlayerSettings().Guests {
		return nil, api.Refuse(api.CodeUnauthorized, "guests are not allowed; players.guests enables them")
	}
	if err := s.limits.checkGuestRate(call.clientAddress); err != nil {
		return nil, err
	}
	playerID := "guest_" + strings.ToLower(rand.Text())
	return s.issuePlayerToken(call, api.TokenRequest{PlayerID: playerID})
}

func (s *Server) getRoomKey(context.Context, requestContext, *emptyInput) (*api.RoomKey, error) {
	return &api.RoomKey{Key: s.auth.Signer.RoomKey(), Algorithm: "HS256"}, nil
}

// issuePlayerToken signs a token that is valid until its lifetime ends or the caller's key is revoked.
func (s *Server) issuePlayerToken(call requestContext, request api.TokenRequest) (*api.PlayerToken, error) {
	if err := rules.ValidateText("player_id", request.PlayerID); err != nil {
		return nil, err
	}
	maxLifetime := s.auth.PlayerSettings().TokenLifetime
	lifetime := cmp.Or(time.Duration(request.LifetimeSeconds)*time.Second, maxLifetime)
	if lifetime < 0 || lifetime > maxLifetime {
		return nil, newInvalidFieldError("lifetime_seconds", "must be from 1 to %.0f", maxLifetime.Seconds())
	}

	expiresAt := s.db.Now().Add(lifetime).Round(time.Second).UTC()
	return &api.PlayerToken{
		PlayerID:  request.PlayerID,
		Token:     s.auth.Signer.PlayerToken(request.PlayerID, call.KeyID, expiresAt),
		ExpiresAt: expiresAt,
	}, nil
}
