package push

import (
	"maps"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// noMemberIndex is the memberIndex of a watch whose playerID needs no lookup.
const noMemberIndex = -1

// watch is one socket's subscription to one ticket, and what the socket has been sent about it. Hub.mu guards it.
type watch struct {
	socket   *Socket
	ticketID int64
	playerID string // "" for a backend, which receives the messages of every member
	// memberIndex identifies the player of a ws URL until the first read of the ticket sets playerID.
	memberIndex int

	createdAt     time.Time // when the client asked for the watch, by this node's clock
	createdInRead uint64    // Hub.readSequence when the watch was created

	firstMatchID int64        // from notify.TopicMatchCreated
	endedMatch   *model.Match // the ticket's match, if this node has ended it

	// The state that the socket has been sent.
	dissolveCount int32
	isSearching   bool
	matchID       int64
	seatedAt      time.Time
	waitingFor    string // the subject of the last waiting message
	hasJoinToken  bool   // whether it was sent a ready or server message for matchID

	timers watchTimers
}

// WatchMember subscribes the socket to one ticket, as the player at memberIndex. The socket closes after the ticket's
// last message.
func (s *Socket) WatchMember(ticketID int64, memberIndex int) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.isTicketSocket = true
	watch := s.hub.addWatchLocked(s, ticketID)
	if watch != nil {
		watch.memberIndex = memberIndex
		s.hub.markDirtyLocked(ticketID)
	}
}

// Watch sends a ticket's current state, and every later change.
func (s *Socket) Watch(ticketID int64) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.hub.watchAndMarkLocked(s, ticketID)
}

// WatchNew is Watch for a ticket that the socket itself began to enqueue at startedAt, and has acknowledged. It skips
// the first read, unless the ticket may have changed already.
func (s *Socket) WatchNew(mode *rules.Mode, ticket *rules.Ticket, startedAt time.Time) {
	hub := s.hub
	hub.mu.Lock()
	defer hub.mu.Unlock()
	watch := hub.addWatchLocked(s, ticket.ID)
	if watch == nil {
		return
	}
	watch.createdAt = startedAt

	// unwatchedTickets records no notification for a watched ticket, and may have dropped an old one.
	hasOtherWatch := len(hub.watchesByTicket[ticket.ID]) > 1
	isPastRetention := time.Since(startedAt) >= unwatchedRetention
	if hasOtherWatch || isPastRetention || hub.unwatchedTickets.contains(ticket.ID) {
		hub.markDirtyLocked(ticket.ID)
	}
	hub.startSearchingLocked(watch, mode.Name, ticket, startedAt)
}

// GetWatchedTicketIDs returns the tickets that the socket watches, in no particular order.
func (s *Socket) GetWatchedTicketIDs() []int64 {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	return slices.Collect(maps.Keys(s.watches))
}

func (h *Hub) watchAndMarkLocked(socket *Socket, ticketID int64) {
	watch := h.addWatchLocked(socket, ticketID)
	if watch != nil {
		h.markDirtyLocked(ticketID)
	}
}

// addWatchLocked returns nil if socket has been removed, or already watches ticketID.
func (h *Hub) addWatchLocked(socket *Socket, ticketID int64) *watch {
	if socket.isRemoved || socket.watches[ticketID] != nil {
		return nil
	}
	added := &watch{
		socket:        socket,
		ticketID:      ticketID,
		playerID:      socket.playerID,
		memberIndex:   noMemberIndex,
		createdAt:     time.Now(),
		createdInRead: h.readSequence,
	}
	socket.watches[ticketID] = added
	h.watchesByTicket[ticketID] = append(h.watchesByTicket[ticketID], added)
	return added
}

func (h *Hub) removeWatchLocked(watch *watch) {
	delete(watch.socket.watches, watch.ticketID)
	watch.timers = watchTimers{}
	removeFromMultimap(h.watchesByTicket, watch.ticketID, watch)
}

// finishWatchLocked removes a watch that has been sent its last message.
func (h *Hub) finishWatchLocked(watch *watch) {
	h.removeWatchLocked(watch)
	watch.socket.finishedTickets.add(watch.ticketID)
	if watch.socket.isTicketSocket {
		watch.socket.Close(websocket.StatusNormalClosure, "")
	}
}

func (w *watch) sendMessage(message api.Message) {
	message.TicketID = api.ID(w.ticketID)
	w.socket.Send(&message)
}

// resolvePlayer sets playerID from memberIndex on the first read of ticket, and reports whether the ticket has that
// player. Notifications identify players by hash, so a followed ticket can be another player's.
func (w *watch) resolvePlayer(ticket *model.Ticket) bool {
	if w.isSearching || w.matchID != 0 {
		return true // an earlier read resolved it
	}
	ticket.DecodeDetails()
	if w.memberIndex >= len(ticket.Players) {
		return false
	}
	if w.memberIndex != noMemberIndex {
		w.playerID = ticket.Players[w.memberIndex].ID
		w.memberIndex = noMemberIndex
	}
	if w.playerID == "" {
		return true
	}
	return slices.ContainsFunc(ticket.Players, func(player model.Player) bool { return player.ID == w.playerID })
}

// selectSeats returns the seats of the watch's ticket and player. If the ticket was seated in one match twice, it
// returns only the later seats.
func (w *watch) selectSeats(seats []*model.Seat) []*model.Seat {
	var selected []*model.Seat
	for _, seat := range seats {
		isOtherPlayer := w.playerID != "" && seat.PlayerID != w.playerID
		if seat.TicketID != w.ticketID || isOtherPlayer {
			continue
		}
		if len(selected) == 0 || seat.SeatedAt.After(selected[0].SeatedAt) {
			selected = append(selected[:0], seat)
		} else if seat.SeatedAt.Equal(selected[0].SeatedAt) {
			selected = append(selected, seat)
		}
	}
	return selected
}

// getExpectedMatchID returns the match in which the ticket is probably seated, or 0.
func (w *watch) getExpectedMatchID() int64 {
	if w.isSearching {
		return w.firstMatchID
	}
	return w.matchID
}

// isMatchSufficient reports whether the ticket's own row could add nothing to match. That is so if the ticket holds, or
// has played to the end, the seats that the socket was sent or those with which its first match formed.
func (w *watch) isMatchSufficient(match *model.Match) bool {
	seats := w.selectSeats(match.Seats)
	if match.State == api.MatchEnded {
		seats = w.selectSeats(match.Vacated)
		seats = slices.DeleteFunc(seats, func(seat *model.Seat) bool { return seat.State != api.SeatPlayed })
	}
	if len(seats) == 0 {
		return false
	}
	if w.isSearching {
		return w.firstMatchID == match.ID && seats[0].SeatedAt.Equal(match.FormedAt)
	}
	return w.matchID == match.ID && w.seatedAt.Equal(seats[0].SeatedAt)
}
