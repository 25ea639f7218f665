package plan

import (
	"sort"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// claimTime is left between the end of a hold and its owner's expiry.
const claimTime = 500 * time.Millisecond

// hold keeps tickets for a long waiter until their own limits allow the match. Every matcher that sees the waiter
// makes the hold, whoever owns it, and so keeps its own tickets back too.
type hold struct {
	owner   *waiter
	members []*waiter            // nil once released
	lobby   *rules.MatchProposal // nil while the members are being gathered
	until   moment
}

func (q *Queue) hold(owner *waiter, members []*waiter, proposal *rules.MatchProposal, until moment) *hold {
	h := &hold{owner: owner, lobby: proposal, until: until}
	for _, w := range members {
		h.add(w)
	}
	q.holds.set(until, h)
	return h
}

func (h *hold) add(w *waiter) {
	h.members, w.state, w.troubles().hold = append(h.members, w), held, h
}

func (h *hold) gathering() bool {
	return h.lobby == nil
}

// mayTake reports whether w's rescue may use another ticket. A gathering gives way to an older ticket.
func (w *waiter) mayTake(other *waiter) bool {
	if other.state != held {
		return other.state == free
	}
	h := other.setbacks.hold
	return h.owner == w || h.gathering() && w.older(h.owner)
}

// unhold ends the hold that a ticket is in, if any.
func (q *Queue) unhold(w *waiter) {
	if w.state == held {
		q.release(w.setbacks.hold)
	}
}

func (q *Queue) release(h *hold) {
	for _, w := range h.members {
		w.setbacks.hold = nil
		q.restore(w)
	}
	h.members = nil
	h.lobby = nil
}

// seatHolds proposes the lobbies whose time has come.
func (q *Queue) seatHolds() {
	for timer, due := q.holds.next(q.now); due; timer, due = q.holds.next(q.now) {
		h := timer.value
		if proposal, members := h.lobby, h.members; members != nil {
			q.release(h)
			if proposal == nil {
				h.owner.setbacks.passers = nil // they misled, and so do not justify another gathering
			} else if legal(q.mode, proposal, q.pass.Now) {
				q.propose(proposal, members)
			}
		}
	}
}

// legal moves a lobby to its best datacenter at a time, and reports whether it then keeps every rule.
func legal(mode *rules.Mode, proposal *rules.MatchProposal, at time.Time) bool {
	var open bool
	proposal.Datacenter, open = proposal.SelectDatacenter(at)
	return open && mode.Validate(proposal, at) == nil
}

// legalAfter is how soon a lobby is legal, given that it is within a time but not now.
func legalAfter(mode *rules.Mode, proposal *rules.MatchProposal, now time.Time, within time.Duration) time.Duration {
	const step = 50 * time.Millisecond
	steps := sort.Search(int(within/step), func(i int) bool {
		return legal(mode, proposal, now.Add(time.Duration(i+1)*step))
	})
	return min(time.Duration(steps+1)*step, within)
}
