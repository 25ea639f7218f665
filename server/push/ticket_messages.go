package push

import (
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// messageBuilder compares stored state with what each watch has been sent, and sends the difference. It serves one call
// to Hub.pushTickets. sendFromTicket and sendFromMatches acquire Hub.mu, which the other send methods require.
type messageBuilder struct {
	hub          *Hub
	readSequence uint64 // of the latest read
	modeByMatch  map[int64]*rules.Mode
	rosters      map[rosterKey]roster
}

func newMessageBuilder(hub *Hub) *messageBuilder {
	return &messageBuilder{hub: hub, modeByMatch: map[int64]*rules.Mode{}, rosters: map[rosterKey]roster{}}
}

// sendFromTicket updates every watch of a ticket, which is nil if it does not exist. A watch that was created after the
// read began waits for the next read, since the snapshot can be older than what its client already knows.
func (b *messageBuilder) sendFromTicket(ticketID int64, ticket *model.Ticket) {
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	for _, watch := range slices.Backward(b.hub.watchesByTicket[ticketID]) { // a finished watch is removed
		if watch.createdInRead >= b.readSequence {
			b.hub.markDirtyLocked(ticketID)
			continue
		}
		isFinished := b.sendTicketUpdate(watch, ticket)
		if isFinished {
			b.hub.finishWatchLocked(watch)
		}
	}
}

// sendFromMatches updates each watch of ticketIDs for which getMatch returns a match that is sufficient. It returns the
// tickets that have other watches.
func (b *messageBuilder) sendFromMatches(ticketIDs []int64, getMatch func(*watch) *model.Match) []int64 {
	var remainingIDs []int64
	for _, ticketID := range ticketIDs {
		isComplete := b.sendFromMatch(ticketID, getMatch)
		if !isComplete {
			remainingIDs = append(remainingIDs, ticketID)
		}
	}
	return remainingIDs
}

// sendFromMatch reports whether it updated every watch of ticketID.
func (b *messageBuilder) sendFromMatch(ticketID int64, getMatch func(*watch) *model.Match) bool {
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	isComplete := true
	for _, watch := range slices.Backward(b.hub.watchesByTicket[ticketID]) { // a finished watch is removed
		match := getMatch(watch)
		if match == nil || !watch.isMatchSufficient(match) {
			isComplete = false
			continue
		}
		isFinished := b.sendMatchUpdate(watch, match)
		if isFinished {
			b.hub.finishWatchLocked(watch)
		}
	}
	return isComplete
}

// sendTicketUpdate reports whether watch will have no more messages.
func (b *messageBuilder) sendTicketUpdate(watch *watch, ticket *model.Ticket) bool {
	if ticket == nil {
		return true
	}
	hasPlayer := watch.resolvePlayer(ticket)
	if !hasPlayer {
		return true
	}
	if ticket.DissolveCount > watch.dissolveCount {
		watch.sendDissolved(ticket)
	}

	switch ticket.State {
	case api.TicketQueued:
		if !watch.isSearching {
			ticket.DecodeDetails()
			queuedAt := time.Now().Add(-ticket.Waited)
			b.hub.startSearchingLocked(watch, ticket.GameMode, rules.NewTicket(ticket), queuedAt)
			watch.sendSearching()
		}
		return false
	case api.TicketMatched:
		if ticket.Match == nil {
			return true
		}
		return b.sendMatchUpdate(watch, ticket.Match)
	case api.TicketExpired:
		watch.sendMessage(api.Message{Type: api.MessageExpired, Reason: ticket.Reason})
		return true
	default:
		watch.sendMessage(api.Message{Type: api.MessageCancelled, Reason: ticket.Reason})
		return true
	}
}

func (w *watch) sendDissolved(ticket *model.Ticket) {
	isRequeued := ticket.State == api.TicketQueued || ticket.State == api.TicketMatched
	w.sendMessage(api.Message{
		Type:     api.MessageDissolved,
		MatchID:  api.ID(ticket.DissolvedMatchID),
		Reason:   ticket.DissolvedReason,
		Requeued: &isRequeued,
	})
	w.dissolveCount = ticket.DissolveCount
	w.isSearching = false
	w.matchID = 0 // a backfill may be offered the same match again
}
