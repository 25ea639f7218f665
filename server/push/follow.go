package push

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db"
)

// FollowPlayer subscribes the socket to a player's party, to their live ticket, and to each later ticket, whoever
// creates it.
func (s *Socket) FollowPlayer(ctx context.Context, playerID string) error {
	s.hub.addPlayerSocket(s, playerID)
	return s.hub.followPlayerTickets(ctx, []string{playerID})
}

// FollowAll subscribes a backend's socket to every live ticket, and to each later one, whoever creates it.
func (s *Socket) FollowAll(ctx context.Context) error {
	s.hub.addFollower(s)
	return s.hub.followLiveTickets(ctx, []*Socket{s})
}

// RunEnqueue calls enqueue, which creates tickets, acknowledges and watches them, and returns their ids. Meanwhile it
// defers the tickets that the socket would follow, because the notification of a new ticket can arrive before enqueue
// has sent its id. It returns the error of enqueue.
func (s *Socket) RunEnqueue(enqueue func() ([]int64, error)) error {
	hub := s.hub
	hub.mu.Lock()
	s.isEnqueueing = true
	hub.mu.Unlock()

	ownTicketIDs, err := enqueue()
	slices.Sort(ownTicketIDs)

	hub.mu.Lock()
	defer hub.mu.Unlock()
	s.isEnqueueing = false
	for _, ticketID := range s.deferredTicketIDs {
		if _, ok := slices.BinarySearch(ownTicketIDs, ticketID); !ok {
			hub.followTicketLocked(s, ticketID)
		}
	}
	s.deferredTicketIDs = nil
	return err
}

func (h *Hub) addPlayerSocket(socket *Socket, playerID string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	socket.finishedTickets.capacity = playerFinishedCapacity
	socket.playerID = playerID
	if socket.isRemoved {
		return
	}
	playerHash := db.HashName(playerID)
	h.socketsByPlayer[playerHash] = append(h.socketsByPlayer[playerHash], socket)
	h.markPartiesDirtyLocked(socket)
}

func (h *Hub) addFollower(socket *Socket) {
	h.mu.Lock()
	defer h.mu.Unlock()
	socket.finishedTickets.capacity = followerFinishedCapacity
	if !socket.isRemoved && !slices.Contains(h.followers, socket) {
		h.followers = append(h.followers, socket)
	}
}

// followPlayerTickets makes the sockets of playerIDs watch those players' live tickets.
func (h *Hub) followPlayerTickets(ctx context.Context, playerIDs []string) error {
	ticketIDs, err := h.store.GetLiveTicketIDs(ctx, playerIDs)
	if err != nil {
		return err
	}
	for i, playerID := range playerIDs {
		if ticketIDs[i] != 0 {
			h.handleNewTickets([]int64{db.HashName(playerID), ticketIDs[i]})
		}
	}
	return nil
}

// followLiveTickets makes sockets watch every live ticket.
func (h *Hub) followLiveTickets(ctx context.Context, sockets []*Socket) error {
	if len(sockets) == 0 {
		return nil
	}
	var afterID int64
	for {
		var ticketIDs []int64
		err := h.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
			var err error
			ticketIDs, err = tx.TicketsListLivePage(ctx, afterID, maxTicketsPerRead)
			return err
		})
		if err != nil {
			return fmt.Errorf("list live tickets: %w", err)
		}

		h.followTickets(sockets, ticketIDs)
		if len(ticketIDs) < maxTicketsPerRead {
			return nil
		}
		afterID = ticketIDs[len(ticketIDs)-1]
	}
}

func (h *Hub) followTickets(sockets []*Socket, ticketIDs []int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, socket := range sockets {
		for _, ticketID := range ticketIDs {
			h.followTicketLocked(socket, ticketID)
		}
	}
}

// followTicketLocked watches a ticket that socket did not ask for by id. A notification and a list of live tickets can
// both announce one ticket, and the second may arrive after the socket was sent the ticket's last message.
func (h *Hub) followTicketLocked(socket *Socket, ticketID int64) {
	if socket.isEnqueueing {
		socket.deferredTicketIDs = append(socket.deferredTicketIDs, ticketID)
		return
	}
	if !socket.finishedTickets.contains(ticketID) {
		h.watchAndMarkLocked(socket, ticketID)
	}
}
