package client

import (
	"context"
	"net/http"

	"github.com/muster/muster/server/api"
)

// Queue creates a ticket.
func (c *Client) Queue(ctx context.Context, request api.TicketRequest) (*api.Ticket, error) {
	return Call[api.Ticket](ctx, c, http.MethodPost, "/api/matchmaking/tickets", &request)
}

// QueueBatch creates up to api.MaxBatch tickets, and returns a result for each.
func (c *Client) QueueBatch(ctx context.Context, requests []api.TicketRequest) ([]api.TicketResult, error) {
	batch := api.TicketBatch{Tickets: api.NewBatch(requests...)}
	response, err := Call[api.TicketResults](ctx, c, http.MethodPost, "/api/matchmaking/tickets/batch", batch)
	if err != nil {
		return nil, err
	}
	return response.Results, nil
}

// Ticket returns a ticket.
func (c *Client) Ticket(ctx context.Context, id api.ID) (*api.Ticket, error) {
	return Call[api.Ticket](ctx, c, http.MethodGet, getTicketPath(id), nil)
}

// PlayerTicket returns a player's active ticket.
func (c *Client) PlayerTicket(ctx context.Context, playerID string) (*api.Ticket, error) {
	return Call[api.Ticket](ctx, c, http.MethodGet, getPlayerPath(playerID)+"/ticket", nil)
}

// Cancel cancels a ticket that is not matched.
func (c *Client) Cancel(ctx context.Context, id api.ID) (*api.Cancellation, error) {
	return Call[api.Cancellation](ctx, c, http.MethodDelete, getTicketPath(id), nil)
}

// Explain returns the reasons for which a ticket is still queued.
func (c *Client) Explain(ctx context.Context, id api.ID) (*api.Explanation, error) {
	return Call[api.Explanation](ctx, c, http.MethodGet, getTicketPath(id)+"/explanation", nil)
}

func getTicketPath(id api.ID) string {
	return "/api/matchmaking/tickets/" + id.String()
}
