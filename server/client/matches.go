package client

import (
	"context"
	"net/http"

	"github.com/muster/muster/server/api"
)

// CreateMatch creates a private match with a given roster.
func (c *Client) CreateMatch(ctx context.Context, request api.PrivateMatchRequest) (*api.PrivateMatch, error) {
	return Call[api.PrivateMatch](ctx, c, http.MethodPost, "/api/matchmaking/matches", &request)
}

// Match returns a match.
func (c *Client) Match(ctx context.Context, id api.ID) (*api.Match, error) {
	return Call[api.Match](ctx, c, http.MethodGet, getMatchPath(id), nil)
}

// Accept accepts a ready check on behalf of a player.
func (c *Client) Accept(ctx context.Context, matchID api.ID, playerID string) (*api.ReadyCheck, error) {
	return Call[api.ReadyCheck](ctx, c, http.MethodPost, getMatchPath(matchID)+"/accept", api.Reply{PlayerID: playerID})
}

// Decline declines a ready check on behalf of a player.
func (c *Client) Decline(ctx context.Context, matchID api.ID, playerID string) (*api.ReadyCheck, error) {
	return Call[api.ReadyCheck](
		ctx,
		c,
		http.MethodPost,
		getMatchPath(matchID)+"/decline",
		api.Reply{PlayerID: playerID},
	)
}

// Finish ends a match with its result.
func (c *Client) Finish(ctx context.Context, matchID api.ID, result api.Result) (*api.Match, error) {
	return Call[api.Match](ctx, c, http.MethodPost, getMatchPath(matchID)+"/result", result)
}

func getMatchPath(id api.ID) string {
	return "/api/matchmaking/matches/" + id.String()
}
