package plan

import (
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/teams"
)

const (
	// timedTickets is how many tickets one pass looks at only because time has passed. Arrivals are never put off.
	timedTickets = 50_000
	// stretchBlocks keeps the tickets that are cut together within the processor's cache.
	stretchBlocks = 64
	// rounds is how often a stretch's leftovers are cut again in one pass.
	rounds = 4
)

// sweep plans the stretches of a lane that are due.
func (q *Queue) sweep(l *lane, allowance *int) {
	q.cutter.prices = *q.pricesOf(l)
	blocks := l.open.blocks
	resumeAt := l.resumeAt
	l.resumeAt = 0
	var due []int
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.due == atOnce:
		case b.due > q.now || i < resumeAt || l.resumeAt > 0:
			continue
		case *allowance <= 0:
			l.resumeAt = i
			continue
		default:
			*allowance -= len(b.slots)
		}
		due = append(due, i)
	}
	q.cutter.row = q.cutter.row[:0]
	for planned := 0; len(due) > 0; {
		n := 1
		for n < min(len(due), stretchBlocks) && due[n] == due[0]+n {
			n++
		}
		q.load(l, planned, due[0], due[0]+n)
		q.planStretch(l)
		planned = due[0] + n
		due = due[n:]
	}
	q.wake(l, min(l.open.tidy(), l.later.tidy()))
}

func (q *Queue) planStretch(l *lane) {
	c := &q.cutter
	if q.ruled == nil && c.promising() {
		if c.hasLargeParties() {
			q.seat(l, c.cut(true))
		}
		for round := 0; round < rounds && q.seat(l, c.reconsider(c.cut(false))); round++ {
		}
		c.eachChance(func(first *candidate, at moment) {
			b := &l.open.blocks[first.block]
			b.due = min(b.due, at)
		})
	}
	starveAfter := min(max(l.prices.overdueAfter, starveSoonest), l.prices.desperateAfter)
	for i := range c.row {
		w := c.row[i].waiter
		if at := w.queuedAt + starveAfter; at > q.now {
			b := &l.open.blocks[c.row[i].block]
			b.due = min(b.due, at)
		} else {
			q.starve(w)
		}
	}
}

// load gives the cutter the free tickets of some blocks, and as many on each side as a lobby can reach over. The blocks
// before planned are not walked again, since nearly all in them may be taken: the cutter still has what is left.
func (q *Queue) load(l *lane, planned, from, to int) {
	c := &q.cutter
	left := c.row
	c.row = c.spare[:0]
	c.spare = left
	c.now = q.now
	c.datacenter = l.datacenter
	for i := from; i < to; i++ {
		l.open.blocks[i].prune()
		l.open.blocks[i].due = never
	}
	for b, s := range l.open.downward(position{block: from}) {
		if b < planned || len(c.row) == c.reach {
			break
		}
		c.add(b, s)
	}
	for _, t := range slices.Backward(left) {
		if t.block < planned && len(c.row) < c.reach {
			c.row = append(c.row, t)
		}
	}
	slices.Reverse(c.row)
	end := 0
	for b, s := range l.open.upward(position{block: from}) {
		c.add(b, s)
		if b < to {
			end = len(c.row)
		} else if len(c.row)-max(end, c.reach) >= c.reach {
			break
		}
	}
}

// seat splits the groups into teams and proposes them. It reports whether there were any.
func (q *Queue) seat(l *lane, groups [][]*waiter) bool {
	for _, group := range groups {
		if proposal := q.form(group); proposal != nil {
			q.propose(proposal, group)
			l.noteSeated(group, q.now)
			continue
		}
		// The cutter only estimates the gap between teams. The fuller search may find these tickets a way.
		first := group[0]
		first.troubles().balkedUntil = q.now + max(250*time.Millisecond, (q.now-first.queuedAt)/8)
		q.starve(first)
	}
	q.cutter.dropTaken()
	return len(groups) > 0
}

// form makes a lobby of tickets whose bands and places agree, or returns nil if their teams would be too far apart.
func (q *Queue) form(group []*waiter) *rules.MatchProposal {
	proposal := &rules.MatchProposal{Setup: model.Setup{Teams: q.mode.Shape}, Entries: make([]rules.Entry, len(group))}
	anywhere := true
	for i, w := range group {
		proposal.Entries[i].Ticket = w.ticket
		anywhere = anywhere && w.anywhere
	}
	if !teams.SplitWeighed(q.mode, proposal, func(i int) (int, float64) {
		return int(group[i].size), group[i].strength
	}) {
		return nil
	}
	// No team's mean can lie outside the lobby's ratings.
	spread := spreadOf(group)
	if spread > q.mode.MaxTeamGap.At(0) &&
		q.mode.MeasureQuality(
			proposal,
		).Gap > q.mode.MaxTeamGap.At(
			proposal.OldestEntry().Wait(q.pass.Now),
		)+rules.Tolerance {
		return nil
	}
	if !anywhere {
		proposal.Datacenter, _ = proposal.SelectDatacenter(q.pass.Now)
	}
	return proposal
}
