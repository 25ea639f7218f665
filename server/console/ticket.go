package console

import (
	"context"
	"fmt"
	"net/url"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

type ticketPage struct {
	*model.Ticket
	Timeline []timelineEvent
	// Explanation is nil unless the ticket is QUEUED.
	Explanation *api.Explanation
}

func (c *Console) loadTicketPage(ctx context.Context, query url.Values) (*ticketPage, error) {
	ticket, err := findByID(ctx, query.Get("id"), c.store.GetTickets)
	if err != nil {
		return nil, err
	}
	if ticket == nil {
		return nil, newNotFoundError("ticket")
	}

	page := &ticketPage{Ticket: ticket, Timeline: []timelineEvent{{At: ticket.QueuedAt, Description: "Queued"}}}
	if ticket.DissolvedMatchID != 0 {
		if err := c.appendMatchEvents(ctx, page, ticket.DissolvedMatchID); err != nil {
			return nil, err
		}
	}
	switch ticket.State {
	case api.TicketQueued:
		page.Explanation, err = c.service.Explain(ctx, api.ID(ticket.ID))
	case api.TicketMatched:
		if ticket.Match != nil {
			err = c.appendMatchEvents(ctx, page, ticket.Match.ID)
		}
	case api.TicketCancelled, api.TicketExpired:
		page.Timeline = append(page.Timeline, timelineEvent{
			At:          ticket.QueuedAt.Add(ticket.Waited),
			Description: fmt.Sprintf("Ticket %s: %s", formatCode(ticket.State), formatCode(ticket.Reason)),
		})
	}
	return page, err
}

// appendMatchEvents adds to the page's timeline the events of a match from the time when the ticket joined it.
func (c *Console) appendMatchEvents(ctx context.Context, page *ticketPage, matchID int64) error {
	record, err := c.findMatchRecord(ctx, matchID)
	if err != nil || record == nil {
		return err
	}
	seatedAt := record.FormedAt
	if page.Match != nil && page.Match.ID == matchID {
		seatedAt = page.QueuedAt.Add(page.Waited) // For a backfilled ticket, this is after FormedAt.
	}

	page.Timeline = append(page.Timeline, timelineEvent{At: seatedAt, Description: "Seated in match", MatchID: matchID})
	eventsAfterFormation := buildMatchTimeline(record)[1:]
	for _, event := range eventsAfterFormation {
		if !event.At.Before(seatedAt) {
			page.Timeline = append(page.Timeline, event)
		}
	}
	return nil
}
