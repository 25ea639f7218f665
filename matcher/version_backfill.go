package matcher

import (
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/fill"
	"github.com/muster/muster/matcher/rules"
)

// backfillerIdleTimeout is how long a versionBackfiller is kept after its last open match, to avoid rebuilding it.
const backfillerIdleTimeout = time.Minute

// versionBackfiller indexes a mode's queued tickets as another configuration version admits them, so that the matches
// of that version are backfilled under their own teams, roles and rules.
type versionBackfiller struct {
	mode        *rules.Mode
	queueConfig *config.Config // the version that the modeQueue itself uses
	index       *fill.Index
	usedAt      time.Time
}

// addTicket indexes a copy of the ticket, unless the backfiller's mode rejects it.
func (b *versionBackfiller) addTicket(ticket *rules.Ticket) {
	ticketCopy := *ticket
	ticketCopy.Players = slices.Clone(ticket.Players)
	if err := admission.RelocateTicket(b.mode, &ticketCopy, b.queueConfig); err != nil {
		return
	}
	b.index.Add(&ticketCopy)
}

// backfillOtherVersions proposes backfills for the open matches that use another version of the queue's mode. It
// withholds the proposed tickets from the planner until the next pass.
func (q *modeQueue) backfillOtherVersions(now time.Time, openMatches []modeProposal) []modeProposal {
	maps.DeleteFunc(q.backfillers, func(_ int32, backfiller *versionBackfiller) bool {
		return now.Sub(backfiller.usedAt) > backfillerIdleTimeout
	})

	var proposals []modeProposal
	var searches map[*versionBackfiller]*fill.SearchSession // allocated lazily, because most passes need none
	for _, open := range openMatches {
		if open.mode == q.mode || open.mode.Name != q.mode.Name {
			continue
		}
		if searches == nil {
			searches = map[*versionBackfiller]*fill.SearchSession{}
		}
		backfiller := q.getOrAddBackfiller(open.mode)
		backfiller.usedAt = now
		if searches[backfiller] == nil {
			searches[backfiller] = backfiller.index.Begin(now)
		}

		backfill := searches[backfiller].Backfill(open.match, q.isTicketUnavailable)
		if backfill != nil {
			q.withholdTickets(backfill)
			proposals = append(proposals, modeProposal{mode: backfiller.mode, match: backfill})
		}
	}
	return proposals
}

func (q *modeQueue) getOrAddBackfiller(mode *rules.Mode) *versionBackfiller {
	if backfiller, ok := q.backfillers[mode.CompiledConfig.Version]; ok {
		return backfiller
	}

	backfiller := &versionBackfiller{mode: mode, queueConfig: q.mode.CompiledConfig.Config, index: fill.NewIndex(mode)}
	for _, queue := range q.regionQueues {
		for _, ticket := range queue.tickets {
			backfiller.addTicket(ticket)
		}
	}
	q.backfillers[mode.CompiledConfig.Version] = backfiller
	return backfiller
}

// isTicketUnavailable reports whether a backfiller's ticket is already proposed in this pass, or belongs to another
// node.
func (q *modeQueue) isTicketUnavailable(ticketCopy *rules.Ticket) bool {
	ticket := q.findTicket(ticketCopy.ID)
	return ticket == nil || q.withheldIDs[ticket.ID] || !q.ownsTicket(ticket)
}

// withholdTickets removes the new tickets of backfill from the planner.
func (q *modeQueue) withholdTickets(backfill *rules.MatchProposal) {
	for _, entry := range backfill.Entries {
		if !entry.IsSeated() {
			q.planner.Remove(entry.Ticket.ID)
			q.withheldIDs[entry.Ticket.ID] = true
		}
	}
}

// restoreWithheldTickets returns to the planner the withheld tickets that are still cached because their claim failed.
func (q *modeQueue) restoreWithheldTickets() {
	for ticketID := range q.withheldIDs {
		ticket := q.findTicket(ticketID)
		if ticket != nil {
			q.planner.Add(ticket)
		}
	}
	clear(q.withheldIDs)
}

// findTicket returns nil if the ticket is not cached in this mode.
func (q *modeQueue) findTicket(ticketID int64) *rules.Ticket {
	for _, queue := range q.regionQueues {
		if ticket, ok := queue.tickets[ticketID]; ok {
			return ticket
		}
	}
	return nil
}
