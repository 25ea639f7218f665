package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/muster/muster/server/api"
)

// Standing returns a player's active ticket, party, cooldown and ban.
func (c *Client) Standing(ctx context.Context, playerID string) (*api.Standing, error) {
	return Call[api.Standing](ctx, c, http.MethodGet, getPlayerPath(playerID), nil)
}

// Ban bans a player, and cancels their ticket.
func (c *Client) Ban(ctx context.Context, playerID string, ban api.BanRequest) (*api.Standing, error) {
	return Call[api.Standing](ctx, c, http.MethodPut, getPlayerPath(playerID)+"/ban", ban)
}

// LiftBan lets a banned player queue again.
func (c *Client) LiftBan(ctx context.Context, playerID string) (*api.Standing, error) {
	return Call[api.Standing](ctx, c, http.MethodDelete, getPlayerPath(playerID)+"/ban", nil)
}

// LiftCooldown ends a player's cooldown, and clears their strikes.
func (c *Client) LiftCooldown(ctx context.Context, playerID string) (*api.Standing, error) {
	return Call[api.Standing](ctx, c, http.MethodDelete, getPlayerPath(playerID)+"/cooldown", nil)
}

// Ratings returns a player's stored ratings.
func (c *Client) Ratings(ctx context.Context, playerID string) (*api.Ratings, error) {
	return Call[api.Ratings](ctx, c, http.MethodGet, getPlayerPath(playerID)+"/ratings", nil)
}

// SetRating stores one of a player's ratings.
func (c *Client) SetRating(ctx context.Context, playerID string, rating api.Rating) (*api.Ratings, error) {
	return Call[api.Ratings](ctx, c, http.MethodPost, getPlayerPath(playerID)+"/ratings", rating)
}

// SetRatings stores up to api.MaxBatch ratings, and returns a result for each.
func (c *Client) SetRatings(ctx context.Context, ratings []api.PlayerRating) ([]api.RatingResult, error) {
	batch := api.RatingBatch{Ratings: api.NewBatch(ratings...)}
	response, err := Call[api.RatingResults](ctx, c, http.MethodPost, "/api/matchmaking/ratings/batch", batch)
	if err != nil {
		return nil, err
	}
	return response.Results, nil
}

func getPlayerPath(id string) string {
	return "/api/matchmaking/players/" + url.PathEscape(id)
}
