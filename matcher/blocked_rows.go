package matcher

import (
	"errors"
	"slices"

	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/store"
)

// blockedRows temporarily excludes from planning the rows that another session has locked. Otherwise every pass would
// make the same proposal, and the other tickets of that proposal would wait for the lock too.
type blockedRows struct {
	// skippedTickets were skipped by a recent claim. A single skip is the normal result of a race.
	skippedTickets batch.Exclusions
	// tickets are in the cache, but not in their planner.
	tickets batch.Exclusions
	// matches get no backfill.
	matches batch.Exclusions
}

// excludeSkippedTickets removes the tickets that claimErr names from their planners, if a recent claim skipped them
// too.
func (m *Matcher) excludeSkippedTickets(claimErr error) {
	skipped, ok := errors.AsType[*store.SkippedTicketsError](claimErr)
	if !ok {
		return
	}
	for _, ticketID := range skipped.TicketIDs {
		queue := m.cache.queueByTicketID[ticketID]
		if queue != nil && m.blocked.skippedTickets.Contains(ticketID) {
			queue.modeQueue.removeTicket(ticketID)
			m.blocked.tickets.Add(batch.BlockedRowTimeout, ticketID)
		}
	}
	m.blocked.skippedTickets.Add(2*batch.BlockedRowTimeout, skipped.TicketIDs...)
}

// excludeBlockedBackfills excludes the matches of the backfills among proposals, whose claim timed out on a lock.
func (m *Matcher) excludeBlockedBackfills(proposals []modeProposal) {
	for _, proposal := range proposals {
		if proposal.isBackfill() {
			m.blocked.matches.Add(batch.BlockedRowTimeout, proposal.match.MatchID)
		}
	}
}

// restoreBlockedRows includes in planning again the rows whose exclusion has expired.
func (m *Matcher) restoreBlockedRows() {
	m.blocked.skippedTickets.RemoveExpired()
	m.blocked.matches.RemoveExpired()
	for _, ticketID := range m.blocked.tickets.RemoveExpired() {
		if queue, ok := m.cache.queueByTicketID[ticketID]; ok {
			queue.modeQueue.addTicket(queue.tickets[ticketID])
		}
	}
}

// getOpenMatches returns the matches that need backfill and are not excluded.
func (m *Matcher) getOpenMatches() []modeProposal {
	if m.blocked.matches.Len() == 0 {
		return m.reader.openMatches
	}
	isExcluded := func(open modeProposal) bool { return m.blocked.matches.Contains(open.match.MatchID) }
	return slices.DeleteFunc(slices.Clone(m.reader.openMatches), isExcluded)
}
