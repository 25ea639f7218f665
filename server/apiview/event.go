package apiview

import (
	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

// EncodeEvent returns the body of a webhook request. It is the store.EventEncoder of every process.
func EncodeEvent(event *model.Event) ([]byte, error) {
	view := api.Event{Type: event.Type, Timestamp: event.OccurredAt.UTC()}
	if event.Match != nil {
		view.Data.Match = NewMatch(event.Match, func(seat *model.Seat, seatView *api.Seat) bool {
			seatView.Attributes = event.Attributes[seat]
			return true
		})
	}
	if event.Ticket != nil {
		view.Data.Ticket = newEndedTicket(event.Ticket)
	}
	return json.Marshal(view)
}

func newEndedTicket(ticket *model.Ticket) *api.EndedTicket {
	return &api.EndedTicket{
		TicketID:    api.ID(ticket.ID),
		State:       ticket.State,
		Reason:      ticket.Reason,
		GameMode:    ticket.GameMode,
		Region:      ticket.Region,
		PlayerIDs:   ticket.PlayerIDs(),
		PartyID:     api.ID(ticket.PartyID),
		WaitSeconds: float64(ticket.Waited.Milliseconds()) / 1000,
	}
}
