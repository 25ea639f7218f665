package plan

import (
	"math"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
)

const (
	// rescueEffort bounds a pass's rescues. Looking at a ticket costs 1.
	rescueEffort = 50_000
	searchEffort = 500
	// starveSoonest is the least wait after which a ticket is searched around.
	starveSoonest = 2 * time.Second
	// lingering is how long tickets must stay for a rescue to count on finding them, or others like them, later.
	lingering = 3 * time.Second
)

// starve marks a ticket as one that the planner searches around, from now on and whenever a neighbour arrives.
func (q *Queue) starve(w *waiter) {
	if s := w.troubles(); !s.starving {
		s.starving = true
		for l := range q.lanesOf(w.ticket) {
			l.starving.insert(w, never)
		}
		q.scheduleRescue(w, q.now)
	}
}

func (q *Queue) scheduleRescue(w *waiter, at moment) {
	if at < w.setbacks.rescueAt {
		w.setbacks.rescueAt = at
		q.rescues.set(at, w)
	}
}

// alertStarving gives the starving tickets nearest to an arrival the first call on it.
func (q *Queue) alertStarving(l *lane, arrival *waiter) {
	const nearest = 8
	if len(l.starving.blocks) == 0 {
		return
	}
	var buffer [2 * nearest]slot
	for _, s := range l.starving.around(buffer[:0], arrival.rating, q.widestBand(arrival), nearest, func(*waiter) bool { return true }) {
		q.notePasser(s.waiter, arrival.ticket)
		q.scheduleRescue(s.waiter, max(q.now, s.setbacks.restUntil))
	}
}

func (q *Queue) widestBand(w *waiter) float64 {
	return q.mode.Band(w.ticket, config.Never) + rules.Tolerance
}

// rescueDue tries the rescues that are due, the oldest ticket's first.
func (q *Queue) rescueDue(effort *int) {
	for *effort > 0 {
		var batch []*waiter
		for timer, due := q.rescues.next(q.now); due; timer, due = q.rescues.next(q.now) {
			if w := timer.value; w.state != gone && w.setbacks.rescueAt == timer.at {
				w.setbacks.rescueAt = never
				batch = append(batch, w)
				if len(batch) == rescueEffort/searchEffort {
					break
				}
			}
		}
		if len(batch) == 0 {
			return
		}
		slices.SortFunc(batch, byAge)
		for _, w := range batch {
			if *effort <= 0 {
				q.scheduleRescue(w, q.now)
			} else if w.state == free || w.state == held && w.setbacks.hold.owner == w {
				q.rescue(w, effort)
			}
		}
	}
}

// rescue seats w, holds a match for it, or gathers one.
func (q *Queue) rescue(w *waiter, effort *int) {
	s := w.setbacks
	wait := q.now - w.queuedAt
	prices := q.pricesOf(q.homeOf(w.ticket))
	desperate := wait >= prices.desperateAfter
	q.weighPassers(w, desperate, effort)
	var atHand []slot
	desperate = desperate || s.passers != nil && s.passers.scarce
	if desperate {
		atHand = q.atHand(w)
	}
	circles := q.circlesOf(w, atHand, effort)
	q.noteCrowd(w, circles)
	if len(circles) > 0 { // otherwise there is nothing to search until somebody arrives
		if wait < q.policy.desperateBy+q.policy.horizon {
			q.scheduleRescue(w, q.now+max(min(wait/16, q.timeLeft(w)/8), 250*time.Millisecond))
		}
		if len(circles[0].slots) > 2*q.cutter.seats {
			s.restUntil = q.now + max(wait/32, 250*time.Millisecond) // a crowd will bring other chances
		}
		search := rescueSearch{Queue: q, w: w, circles: circles, prices: *prices, desperate: desperate, effort: effort}
		if proposal, delay := search.run(); proposal != nil {
			if !desperate || s.hold != nil || !q.canWait(w, proposal) {
				q.take(w, proposal, delay)
			}
			return
		}
	}
	if desperate {
		q.gather(w, atHand)
		if s.hold != nil && s.hold.gathering() {
			s.restUntil = atOnce
		}
	}
}

// take proposes a rescue's lobby, or holds it until it is legal.
func (q *Queue) take(w *waiter, proposal *rules.MatchProposal, delay time.Duration) {
	members := q.newcomers(proposal)
	for _, member := range members {
		q.unhold(member)
	}
	if delay == 0 {
		q.propose(proposal, members)
	} else {
		q.hold(w, members, proposal, q.now+delay)
	}
}

// canWait reports whether a ticket that is desperate only as a precaution should pass up a lobby. Where tickets linger,
// another like it will be there while there is time to hold one, and meanwhile the cutter may find a far tighter one.
func (q *Queue) canWait(w *waiter, proposal *rules.MatchProposal) bool {
	const margin = 5 * time.Second
	home := q.homeOf(w.ticket)
	p := w.setbacks.passers
	early := q.pricesOf(home).desperateAfter == q.policy.desperateBy &&
		q.now-w.queuedAt < q.policy.desperateBy+q.policy.horizon
	if !early || p == nil || p.scarce || home.usualWait < lingering && q.now >= p.crowdedUntil {
		return false
	}
	return q.timeLeft(w) > q.opening(w, proposal)+margin
}

// opening is how long newcomers like a lobby's would wait before their limits let them play with w.
func (q *Queue) opening(w *waiter, proposal *rules.MatchProposal) (wait time.Duration) {
	for _, e := range proposal.Entries {
		if place, _ := e.Ticket.FindDatacenter(proposal.Datacenter); e.Ticket != w.ticket {
			wait = max(wait, place.After, q.mode.SkillBand.WaitToReach(math.Abs(e.Ticket.Rating-w.rating)))
		}
	}
	return min(wait, q.policy.horizon)
}

// timeLeft is how soon a hold for w must end.
func (q *Queue) timeLeft(w *waiter) time.Duration {
	left := q.policy.timeout - max(0, q.now-w.queuedAt)
	if left <= 0 { // a ticket that is back from a match has had its timeout renewed
		return q.policy.timeout
	}
	return left - min(left, claimTime)
}
