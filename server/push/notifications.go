package push

import (
	"context"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
)

// unwatchedRetention is how long a notification is kept for a socket that is about to watch its ticket.
const unwatchedRetention = time.Second

// unwatchedTickets is the set of tickets that changed while no socket watched them. It keeps each for at least
// unwatchedRetention.
type unwatchedTickets struct {
	generationalSet
	rotatedAt time.Time
}

func (u *unwatchedTickets) rotateIfDue() {
	if time.Since(u.rotatedAt) > unwatchedRetention {
		u.rotate()
		u.rotatedAt = time.Now()
	}
}

// markDirtyLocked schedules a read of ticketID.
func (h *Hub) markDirtyLocked(ticketID int64) {
	h.dirtyTickets[ticketID] = struct{}{}
	h.ticketTrigger.Notify()
}

// handleChangedTickets handles notify.TopicTickets.
func (h *Hub) handleChangedTickets(ticketIDs []int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unwatchedTickets.rotateIfDue()
	for _, ticketID := range ticketIDs {
		if h.watchesByTicket[ticketID] != nil {
			h.markDirtyLocked(ticketID)
		} else {
			h.unwatchedTickets.insert(ticketID)
		}
	}
}

// handleNewTickets handles notify.TopicPlayers, which has pairs of a player's hash and that player's new ticket.
func (h *Hub) handleNewTickets(pairs []int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := 0; i+1 < len(pairs); i += 2 {
		playerHash := pairs[i]
		ticketID := pairs[i+1]
		for _, socket := range h.socketsByPlayer[playerHash] {
			h.followTicketLocked(socket, ticketID)
		}
		for _, socket := range h.followers {
			h.followTicketLocked(socket, ticketID)
		}
	}
}

// handleCreatedMatches handles notify.TopicMatchCreated, which has pairs of a ticket and its first match.
func (h *Hub) handleCreatedMatches(pairs []int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := 0; i+1 < len(pairs); i += 2 {
		ticketID := pairs[i]
		matchID := pairs[i+1]
		for _, watch := range h.watchesByTicket[ticketID] {
			watch.firstMatchID = matchID
		}
	}
}

// handleEndedMatch keeps a match that this node has ended, so that its last messages need no read.
func (h *Hub) handleEndedMatch(match *model.Match) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, seat := range match.Vacated {
		for _, watch := range h.watchesByTicket[seat.TicketID] {
			watch.endedMatch = match
		}
	}
}

// requestResync makes the ticket loop assume that notifications were lost.
func (h *Hub) requestResync() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.needsResync = true
	h.ticketTrigger.Notify()
}

// resyncIfRequested marks every watched ticket as dirty, and looks up the live tickets that sockets follow.
func (h *Hub) resyncIfRequested(ctx context.Context) error {
	followers, playerIDs := h.beginResync()
	if err := h.followLiveTickets(ctx, followers); err != nil {
		return err
	}
	for chunk := range slices.Chunk(playerIDs, maxTicketsPerRead) {
		if err := h.followPlayerTickets(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

// beginResync marks every watched ticket as dirty, and returns the followers and the followed players. It does nothing
// unless a resync was requested.
func (h *Hub) beginResync() ([]*Socket, []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.needsResync {
		return nil, nil
	}
	h.needsResync = false

	for ticketID := range h.watchesByTicket {
		h.dirtyTickets[ticketID] = struct{}{}
	}
	var playerIDs []string
	for _, sockets := range h.socketsByPlayer {
		playerIDs = append(playerIDs, sockets[0].playerID)
	}
	return slices.Clone(h.followers), playerIDs
}
