package load

import (
	"slices"
	"time"

	"github.com/muster/muster/server/api"
)

// recordMessage records a message for one member, and reports whether they have received their final message. It is
// idempotent, because messages repeat after a reconnect.
//
// The ticket is completed once every member is done or, unless waitsForMatchEnd is set, admitted to a server.
func (l *eventLog) recordMessage(ticket *ticket, memberIndex int, message *api.Message, waitsForMatchEnd bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()

	recipient := &ticket.members[memberIndex]
	if recipient.isDone || l.isStopped {
		return recipient.isDone
	}

	switch message.Type {
	case api.MessageMatched:
		l.recordMatchedLocked(ticket, memberIndex, message)
	case api.MessageServer, api.MessageReady:
		l.recordAdmissionLocked(ticket, recipient, message)
		recipient.isDone = message.Type == api.MessageReady
	case api.MessageDissolved:
		l.recordDissolvedLocked(recipient, message.MatchID)
	case api.MessageCancelled, api.MessageExpired:
		recipient.isDone = true
		if !recipient.isAdmitted {
			ticket.unmatchedOutcome = string(message.Type) + ": " + string(message.Reason)
		}
	case api.MessageEnded:
		recipient.isDone = true
	default:
	}

	hasWaitingMember := slices.ContainsFunc(ticket.members, func(m member) bool {
		return !m.isDone && (waitsForMatchEnd || !m.isAdmitted)
	})
	l.setCompletedLocked(ticket, !hasWaitingMember)
	return recipient.isDone
}

func (l *eventLog) recordMatchedLocked(ticket *ticket, memberIndex int, message *api.Message) {
	member := &ticket.members[memberIndex]
	if member.matchID == message.MatchID {
		return
	}
	if member.matchID != 0 {
		playerID := ticket.request.PlayerIDs[memberIndex]
		l.addViolationLocked("player %s is in two matches, %s and %s", playerID, member.matchID, message.MatchID)
	}

	member.matchID = message.MatchID
	member.wait = time.Since(ticket.dueAt)
	match := l.getOrAddMatchLocked(message.MatchID)
	match.seats = append(match.seats, seat{
		ticket:      ticket,
		memberIndex: memberIndex,
		team:        message.Team,
		wait:        member.wait,
	})
}

// recordAdmissionLocked records a server or ready message.
func (l *eventLog) recordAdmissionLocked(ticket *ticket, member *member, message *api.Message) {
	matchID := message.MatchID
	match := l.getOrAddMatchLocked(matchID)
	isFirstAdmission := match.admittedAt.IsZero()

	switch {
	case matchID != member.matchID:
		l.addViolationLocked("ticket %s was admitted to match %s without a matched message", ticket.id, matchID)
	case message.Token == "" || (message.Type == api.MessageServer && message.Address == ""):
		l.addViolationLocked("ticket %s was admitted to match %s without a token or address", ticket.id, matchID)
	case !isFirstAdmission && match.address != message.Address:
		l.addViolationLocked("match %s has two servers, %s and %s", matchID, match.address, message.Address)
	}

	member.isAdmitted = true
	if isFirstAdmission {
		match.address = message.Address
		match.datacenter = message.Datacenter
		match.admittedAt = time.Now()
	}
}

func (l *eventLog) recordDissolvedLocked(member *member, matchID api.ID) {
	if member.dissolvedMatchID == matchID {
		return
	}

	l.getOrAddMatchLocked(matchID).isDissolved = true
	// If several matches dissolved in a row, the socket reports only the last.
	if previousMatch, ok := l.matches[member.matchID]; ok {
		previousMatch.isDissolved = true
	}

	member.dissolvedMatchID = matchID
	member.matchID = 0
	member.isAdmitted = false
}

func (l *eventLog) getOrAddMatchLocked(id api.ID) *match {
	if l.matches[id] == nil {
		l.matches[id] = &match{}
	}
	return l.matches[id]
}

// isInMatch reports whether member is in matchID, according to their last message.
func (l *eventLog) isInMatch(member *member, matchID api.ID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !member.isDone && member.matchID == matchID
}

// isAdmitted reports whether member has already received the server address of matchID.
func (l *eventLog) isAdmitted(member *member, matchID api.ID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return member.isAdmitted && member.matchID == matchID
}
