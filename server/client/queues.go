package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/muster/muster/server/api"
)

// Queues returns the queue length and the expected wait of each mode and region.
func (c *Client) Queues(ctx context.Context) (*api.Queues, error) {
	return Call[api.Queues](ctx, c, http.MethodGet, "/api/matchmaking/queues", nil)
}

// Pause stops a mode from accepting tickets.
func (c *Client) Pause(ctx context.Context, mode string, request api.PauseRequest) (*api.ModeStatus, error) {
	return Call[api.ModeStatus](ctx, c, http.MethodPut, getPausePath(mode), request)
}

// Resume lets a mode accept tickets again.
func (c *Client) Resume(ctx context.Context, mode string) (*api.ModeStatus, error) {
	return Call[api.ModeStatus](ctx, c, http.MethodDelete, getPausePath(mode), nil)
}

func getPausePath(mode string) string {
	return "/api/admin/modes/" + url.PathEscape(mode) + "/pause"
}
