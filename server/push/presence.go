package push

import (
	"context"
	"errors"
	"time"
)

// pingsPerGrace is the number of pings in one disconnect_grace, so that a ticket survives a few late pongs.
const pingsPerGrace = 4

// ticketsByGrace groups ticket ids by their mode's disconnect_grace.
type ticketsByGrace map[time.Duration][]int64

func (t ticketsByGrace) add(grace time.Duration, ticketIDs ...int64) {
	t[grace] = append(t[grace], ticketIDs...)
}

// RecordPresence records that a queued ticket's client is still connected. The next tick stores that.
func (h *Hub) RecordPresence(ticketID int64, grace time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.presentTickets.add(grace, ticketID)
}

// checkPresence records tickets as present only if socket responds to a ping: a frozen game keeps its socket open.
func (h *Hub) checkPresence(socket *Socket, tickets ticketsByGrace) {
	if err := socket.ping(); err != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for grace, ticketIDs := range tickets {
		h.presentTickets.add(grace, ticketIDs...)
	}
}

// renewPresence stores each group of tickets, even if another group fails.
func (h *Hub) renewPresence(ctx context.Context, tickets ticketsByGrace) error {
	var errs []error
	for grace, ticketIDs := range tickets {
		if err := h.store.RenewPresence(ctx, ticketIDs, grace); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
