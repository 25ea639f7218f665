package client

import (
	"context"
	"net/http"

	"github.com/muster/muster/server/api"
)

// MintToken issues a token for a player whom the backend has authenticated.
func (c *Client) MintToken(ctx context.Context, request api.TokenRequest) (*api.PlayerToken, error) {
	return Call[api.PlayerToken](ctx, c, http.MethodPost, "/api/matchmaking/tokens", request)
}

// MintTokens issues up to api.MaxBatch tokens, and returns a result for each.
func (c *Client) MintTokens(ctx context.Context, requests []api.TokenRequest) ([]api.TokenResult, error) {
	batch := api.TokenBatch{Tokens: api.NewBatch(requests...)}
	response, err := Call[api.TokenResults](ctx, c, http.MethodPost, "/api/matchmaking/tokens/batch", batch)
	if err != nil {
		return nil, err
	}
	return response.Results, nil
}

// Guest returns a token for a new guest. The client needs no token of its own.
func (c *Client) Guest(ctx context.Context) (*api.PlayerToken, error) {
	return Call[api.PlayerToken](ctx, c, http.MethodPost, "/api/matchmaking/guests", nil)
}

// RoomKey returns the key that verifies the join tokens of matches without a fleet.
func (c *Client) RoomKey(ctx context.Context) (*api.RoomKey, error) {
	return Call[api.RoomKey](ctx, c, http.MethodGet, "/api/matchmaking/room-key", nil)
}
