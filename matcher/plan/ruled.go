package plan

import (
	"slices"
	"time"

	"github.com/muster/muster/matcher/fill"
	"github.com/muster/muster/matcher/rules"
)

// ruledRetries is how many tickets one pass searches around again only because time has passed.
const ruledRetries = 2000

// ruled plans a mode in which nearness of rating does not say who fits: one with rules, roles or a flexible size.
type ruled struct {
	index   *fill.Index
	arrived []*waiter
	retries timers[*waiter]
}

func newRuled(mode *rules.Mode) *ruled {
	return &ruled{index: fill.NewIndex(mode)}
}

func (r *ruled) add(w *waiter) {
	r.index.Add(w.ticket)
	r.retry(w)
}

func (r *ruled) retry(w *waiter) {
	r.arrived = append(r.arrived, w)
}

// planRuled searches around each ticket that is new or due, oldest first.
func (q *Queue) planRuled() {
	r := q.ruled
	anchors := r.arrived
	r.arrived = nil
	for range ruledRetries {
		timer, due := r.retries.next(q.now)
		if !due {
			break
		}
		if w := timer.value; w.state != gone && w.troubles().retryAt == timer.at {
			anchors = append(anchors, w)
		}
	}
	slices.SortFunc(anchors, byAge)
	search := r.index.Begin(q.pass.Now)
	unavailable := func(t *rules.Ticket) bool { return q.waiters[t.ID].state != free }
	for _, w := range slices.Compact(anchors) {
		if w.state != free {
			continue
		}
		proposal := search.SearchAround(w.ticket, unavailable)
		if proposal != nil && q.ripe(proposal) {
			for _, taken := range q.proposeFound(proposal) {
				search.Take(taken.ticket)
			}
		}
		if w.state == free {
			// A small queue is cheap to search often, which keeps a mode's own deadlines sharp.
			pause := min(max(0, q.now-w.queuedAt)/16, time.Duration(len(q.waiters))*time.Millisecond)
			w.troubles().retryAt = q.now + pause
			r.retries.set(q.now+pause, w)
		}
	}
}

func (q *Queue) ripe(proposal *rules.MatchProposal) bool {
	l := q.lane(laneKey{proposal.Datacenter, proposal.Entries[0].Ticket.ServerBuild})
	return q.pricesOf(l).ripe(proposal, q.pass.Now, 1)
}

// backfillRuled searches the whole queue, since the few who suit a seat may be far from the nearest in rating.
func (q *Queue) backfillRuled() {
	search := q.ruled.index.Begin(q.pass.Now)
	unavailable := func(t *rules.Ticket) bool { return q.waiters[t.ID].state != free || !q.pass.owns(t) }
	for _, open := range q.pass.Open {
		if proposal := search.Backfill(open, unavailable); proposal != nil {
			for _, taken := range q.proposeFound(proposal) {
				search.Take(taken.ticket)
			}
		}
	}
}
