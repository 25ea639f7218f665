package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// TopicOutbox announces that the outbox has new events. It carries no IDs.
const TopicOutbox notify.Topic = 'O'

// EventEncoder returns the body of the webhook request for event. It runs inside the transaction that causes the
// event, so it must not block.
type EventEncoder func(event *model.Event) ([]byte, error)

// ticketEventTypes has the event for each final ticket state that has one.
var ticketEventTypes = map[model.TicketState]model.EventType{
	model.TicketCancelled: model.EventTicketCancelled,
	model.TicketExpired:   model.EventTicketExpired,
}

// writeOutbox inserts a row for each event of the transaction and each webhook that subscribes to it. It must be the
// last step of the write, because it reads back what the earlier steps wrote.
func (u *unitOfWork) writeOutbox(ctx context.Context) error {
	if len(u.config.Webhooks) == 0 {
		return nil
	}
	matchEvents, err := u.listMatchEvents(ctx)
	if err != nil {
		return err
	}
	ticketEvents, err := u.listTicketEvents(ctx)
	if err != nil {
		return err
	}
	events := slices.Concat(matchEvents, ticketEvents)
	if len(events) == 0 {
		return nil
	}
	now, err := u.tx.Now(ctx)
	if err != nil {
		return err
	}

	params := sqlc.OutboxInsertParams{ConfigVersion: u.config.Version}
	for i := range events {
		event := &events[i]
		event.OccurredAt = now
		body, err := u.store.encodeEvent(event)
		if err != nil {
			return fmt.Errorf("encode a %s event: %w", event.Type, err)
		}
		eventID := formatEventID(event)
		for _, webhook := range u.config.Webhooks.ListSubscribers(event.Type) {
			params.Webhooks = append(params.Webhooks, webhook)
			params.EventIDs = append(params.EventIDs, eventID)
			params.Bodies = append(params.Bodies, body)
		}
	}
	u.tx.Defer(func(q *sqlc.Queries) error { return q.OutboxInsert(ctx, params) })
	u.queueNotification(TopicOutbox)
	return nil
}

// listMatchEvents returns the transaction's match events that have a subscriber.
func (u *unitOfWork) listMatchEvents(ctx context.Context) ([]model.Event, error) {
	changedMatches := slices.DeleteFunc(slices.Concat(u.matches, u.historyMatches), func(match *trackedMatch) bool {
		return !slices.ContainsFunc(match.ListEvents(), u.hasSubscriber)
	})
	if len(changedMatches) == 0 {
		return nil, nil
	}

	// A locked match lacks the seats that earlier transactions vacated.
	completeMatches, err := u.readCompleteMatches(ctx, changedMatches)
	if err != nil {
		return nil, err
	}
	readTickets := func(ids []int64) ([]*model.Ticket, error) {
		return readTicketsInTx(ctx, u.tx, ids)
	}
	matches := slices.Collect(maps.Values(completeMatches))
	attributes, err := u.store.readSeatAttributes(ctx, u.tx.Queries, matches, readTickets)
	if err != nil {
		return nil, err
	}

	var events []model.Event
	for _, match := range changedMatches {
		for _, eventType := range match.ListEvents() {
			if u.hasSubscriber(eventType) {
				event := model.Event{Type: eventType, Match: completeMatches[match.ID], Attributes: attributes}
				events = append(events, event)
			}
		}
	}
	return events, nil
}

// listTicketEvents returns the transaction's ticket events that have a subscriber.
func (u *unitOfWork) listTicketEvents(ctx context.Context) ([]model.Event, error) {
	var ticketIDs []int64
	for outcome, closedIDs := range u.closedTicketIDs {
		if eventType, ok := ticketEventTypes[outcome.State]; ok && u.hasSubscriber(eventType) {
			ticketIDs = append(ticketIDs, closedIDs...)
		}
	}
	tickets, err := readTicketsInTx(ctx, u.tx, ticketIDs)
	if err != nil {
		return nil, err
	}

	events := make([]model.Event, len(tickets))
	for i, ticket := range tickets {
		ticket.DecodeDetails()
		events[i] = model.Event{Type: ticketEventTypes[ticket.State], Ticket: ticket}
	}
	return events, nil
}

func (u *unitOfWork) hasSubscriber(eventType model.EventType) bool {
	return len(u.config.Webhooks.ListSubscribers(eventType)) > 0
}

// formatEventID returns an ID such as match_ready_123. It is unique, because each type of event happens at most once to
// a match or ticket. It has no dots, because those separate the fields that a webhook signature covers.
func formatEventID(event *model.Event) string {
	prefix := strings.ReplaceAll(string(event.Type), ".", "_")
	if event.Match != nil {
		return fmt.Sprintf("%s_%d", prefix, event.Match.ID)
	}
	return fmt.Sprintf("%s_%d", prefix, event.Ticket.ID)
}
