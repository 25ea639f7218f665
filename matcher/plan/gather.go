package plan

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/matcher/fill"
	"github.com/muster/muster/matcher/rules"
)

// passers are the latest tickets to arrive within a starving ticket's caps, by party size, whether or not they are
// still queued. They show what is likely to come next.
type passers struct {
	bySize       [][]*rules.Ticket
	fresh        bool // one has come since they were last weighed
	weighAt      moment
	template     *rules.MatchProposal // a match that they could have made with the starving ticket
	enoughSince  moment               // enough of them have been queued at once since then
	crowdedUntil moment               // for a while after enough have lingered
	scarce       bool                 // they come too slowly for that ticket to wait any longer
}

func (q *Queue) notePasser(w *waiter, t *rules.Ticket) {
	const matches = 4
	if w.setbacks.passers == nil {
		w.setbacks.passers = &passers{weighAt: atOnce, enoughSince: never, crowdedUntil: atOnce}
	}
	p := w.setbacks.passers
	size := len(t.Players)
	for len(p.bySize) < size {
		p.bySize = append(p.bySize, nil)
	}
	if same := p.bySize[size-1]; len(same) == 0 || same[len(same)-1] != t {
		p.bySize[size-1] = append(same[max(0, len(same)-matches*q.cutter.seats/size):], t)
		p.fresh = true
	}
}

func (q *Queue) noteCrowd(w *waiter, circles []circle) {
	switch p := w.setbacks.passers; {
	case p == nil:
	case !slices.ContainsFunc(circles, q.packs):
		p.enoughSince = never
	case p.enoughSince == never:
		p.enoughSince = q.now
	case q.now-p.enoughSince >= lingering:
		p.crowdedUntil = q.now + q.policy.longestGathering
	}
}

// atHand are those of w's passers who are still queued, and those whom it holds.
func (q *Queue) atHand(w *waiter) (slots []slot) {
	h := w.setbacks.hold
	p := w.setbacks.passers
	if p == nil {
		return nil
	}
	for _, same := range p.bySize {
		for _, t := range same {
			if other := q.waiters[t.ID]; other != nil && w.mayTake(other) &&
				(other.state == free || other.setbacks.hold != h) {
				slots = append(slots, slotOf(other))
			}
		}
	}
	if h != nil {
		for _, member := range h.members {
			slots = append(slots, slotOf(member))
		}
	}
	return slots
}

// weighPassers works out, now and then, whether w's passers could seat it, and whether it is high time to hold them.
func (q *Queue) weighPassers(w *waiter, desperate bool, effort *int) {
	// spare is how many times as long as a match's worth took to pass is left for gathering the next.
	const spare = 3
	p := w.setbacks.passers
	wait := q.now - w.queuedAt
	if p == nil || !p.fresh || q.now < p.weighAt {
		return
	}
	left := q.policy.timeout - q.policy.horizon - wait
	// Where enough have lingered, they will again.
	atRisk := q.now >= p.crowdedUntil && wait >= max(left/2, 3*q.homeOf(w.ticket).usualWait)
	p.scarce = false
	if !atRisk && !desperate {
		return
	}
	p.fresh = false
	p.weighAt = q.now + wait/16
	if atRisk {
		// Those who have only just come say nothing of how often such players do.
		p.template = q.matchOfPassers(w, time.Second/2, min(left/spare, q.policy.longestGathering), effort)
		if p.template != nil {
			return
		}
	}
	p.template = q.matchOfPassers(w, 0, q.policy.longestGathering, effort)
	p.scarce = atRisk && p.template != nil
}

// matchOfPassers is a match that w could have had at the caps, if those who came between two times ago had all stayed.
func (q *Queue) matchOfPassers(w *waiter, latest, earliest time.Duration, effort *int) *rules.MatchProposal {
	tickets := []*rules.Ticket{w.ticket}
	players := int(w.size)
	for _, same := range w.setbacks.passers.bySize {
		for _, t := range same {
			if ago := t.Wait(q.pass.Now); ago >= latest && ago <= earliest {
				tickets = append(tickets, t)
				players += len(t.Players)
			}
		}
	}
	*effort -= len(tickets)
	if players < q.mode.PhaseAt(q.policy.timeout).MinPlayers {
		return nil
	}
	index := fill.NewIndex(q.mode)
	for _, t := range tickets {
		index.Add(t)
	}
	pass := index.Begin(q.pass.Now.Add(q.policy.horizon))
	proposal := pass.SearchAround(w.ticket, nil)
	*effort -= searchEffort + pass.StepCount()
	return proposal
}

// gather holds tickets one by one for a desperate ticket whose partners pass too few at a time: as many of each size as
// the template has, the nearest first.
func (q *Queue) gather(w *waiter, candidates []slot) {
	p := w.setbacks.passers
	h := w.setbacks.hold
	if p == nil || p.template == nil || h != nil && !h.gathering() {
		return
	}
	template := p.template
	wanted := make([]int, q.cutter.seats+1)
	low := math.Inf(1)
	high := math.Inf(-1)
	for _, e := range template.Entries {
		if e.Ticket != w.ticket {
			wanted[len(e.Ticket.Players)]++
		}
		low = min(low, e.Ticket.Rating)
		high = max(high, e.Ticket.Rating)
	}
	if h == nil {
		until := q.now + min(q.policy.longestGathering, q.timeLeft(w)-q.opening(w, template))
		if until <= q.now {
			return
		}
		h = q.hold(w, []*waiter{w}, nil, until)
	}
	for _, member := range h.members[1:] {
		wanted[member.size]--
		low = min(low, member.rating)
		high = max(high, member.rating)
	}
	slices.SortStableFunc(candidates, func(a, b slot) int {
		return cmp.Compare(math.Abs(a.rating-w.rating), math.Abs(b.rating-w.rating))
	})
	for _, s := range candidates {
		// An older ticket could expire while it was held.
		if _, there := s.ticket.FindDatacenter(
			template.Datacenter,
		); !there || wanted[s.size] <= 0 || !w.older(s.waiter) || !w.mayTake(s.waiter) ||
			s.state == held && s.setbacks.hold == h ||
			max(high, s.rating)-min(low, s.rating) > q.widestBand(w) ||
			q.mode.FindPairViolation(w.ticket, s.ticket, q.pass.Now.Add(q.policy.horizon)) != "" {
			continue
		}
		q.unhold(s.waiter)
		h.add(s.waiter)
		wanted[s.size]--
		low = min(low, s.rating)
		high = max(high, s.rating)
	}
}
