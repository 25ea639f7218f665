package plan

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// overripe is the factor by which waits must outweigh spread in the rescue of a ticket that is not yet desperate.
const overripe = 6

// rescueSearch looks for a good lobby with one starving ticket in it.
type rescueSearch struct {
	*Queue
	w         *waiter
	circles   []circle
	prices    prices
	desperate bool
	effort    *int
	widest    float64 // spread
}

// run returns the lobby, and how soon it is legal. Until the ticket is desperate, it must be legal now and overripe:
// the cutter makes the ordinary ones better.
func (s *rescueSearch) run() (*rules.MatchProposal, time.Duration) {
	if s.desperate {
		s.widest = math.Inf(1)
		return s.cheapest()
	}
	if slices.ContainsFunc(s.circles, func(c circle) bool { return c.players() >= 2*s.cutter.seats }) {
		s.prices.headStart = 0 // there is a choice, which the cutter makes better
	}
	s.widest = (s.prices.worth(s.now-s.w.queuedAt) + s.prices.headStart) / overripe
	if proposal := s.after(0); proposal != nil && s.prices.ripe(proposal, s.pass.Now, overripe) {
		return proposal, 0
	}
	return nil, 0
}

// cheapest tries ever shorter holds. The lobby that is legal first is often far wider than one a little later.
func (s *rescueSearch) cheapest() (best *rules.MatchProposal, delay time.Duration) {
	const tries = 4
	least := math.Inf(1)
	longest := min(s.policy.horizon, s.timeLeft(s.w))
	if h := s.w.setbacks.hold; h != nil && !h.gathering() { // only a clearly better match replaces it, and none later
		longest = max(0, h.until-s.now)
		least = s.cost(h.lobby, longest) - s.prices.perSecond
	}
	for try := 1; try <= tries; try++ {
		proposal := s.after(longest)
		if proposal == nil && try == 1 && longest > 0 {
			proposal = s.after(0) // with those who would expire meanwhile
		}
		if proposal == nil {
			break
		}
		var needed time.Duration
		if !legal(s.mode, proposal, s.pass.Now) {
			needed = legalAfter(s.mode, proposal, s.pass.Now, longest)
		}
		if cost := s.cost(proposal, needed); cost < least {
			best = proposal
			delay = needed
			least = cost
		}
		if needed == 0 {
			break
		}
		longest = needed * time.Duration(tries-1-try) / time.Duration(tries-try)
	}
	return best, delay
}

// cost is what a lobby that is legal after a delay has against it, in points of spread.
func (s *rescueSearch) cost(proposal *rules.MatchProposal, delay time.Duration) float64 {
	cost := s.mode.MeasureQuality(proposal).Spread + 2*s.prices.perSecond*delay.Seconds()
	for _, e := range proposal.Entries {
		cost -= s.relief(e.Wait(s.pass.Now))
	}
	return cost
}

// relief is what it is worth, in points of spread, that a lobby spares a ticket a rescue of its own.
func (s *rescueSearch) relief(wait time.Duration) float64 {
	if !s.desperate {
		return 0
	}
	desperateAfter := s.prices.desperateAfter.Seconds()
	share := min(1, wait.Seconds()/desperateAfter)
	return 0.3 * s.prices.perSecond * desperateAfter * share * share
}

// after finds a lobby that is legal after a delay. It tries the best part of the circles, and then more of them, for
// parties and teams may not work out.
func (s *rescueSearch) after(delay time.Duration) *rules.MatchProposal {
	if s.ruled == nil { // whose matches need not be full
		best := part{cost: math.Inf(1)}
		for _, c := range s.circles {
			s.improve(&best, c, s.now+delay)
		}
		if best.of.slots == nil {
			return nil
		}
		c := best.of
		if proposal := s.among(
			[]circle{{c.lane, c.slots[best.low : best.high+1], c.center - best.low}},
			s.widest,
			delay,
		); proposal != nil {
			return proposal
		}
		if proposal := s.among(
			[]circle{c},
			1.25*(c.slots[best.high].rating-c.slots[best.low].rating),
			delay,
		); proposal != nil {
			return proposal
		}
	}
	return s.among(s.circles, s.widest, delay)
}

// among is the full search, of the tickets within a radius that will not expire during the delay.
func (s *rescueSearch) among(circles []circle, radius float64, delay time.Duration) *rules.MatchProposal {
	at := s.pass.Now.Add(delay)
	pass := s.indexOf(circles, min(radius, s.widest)).Begin(at)
	proposal := pass.SearchAround(s.w.ticket, func(t *rules.Ticket) bool {
		return t.Wait(s.pass.Now) < s.policy.timeout && t.Wait(at) >= s.policy.timeout
	})
	*s.effort -= searchEffort + pass.StepCount()
	if proposal == nil || s.mode.MeasureQuality(proposal).Spread > s.widest {
		return nil
	}
	return proposal
}

// part is a stretch of a circle, around its center, in which enough players accept each other.
type part struct {
	of        circle
	low, high int
	cost      float64
}

// share is what some tickets bring to a part.
type share struct{ players, worth, relief float64 }

func (a share) plus(b share, sign float64) share {
	return share{a.players + sign*b.players, a.worth + sign*b.worth, a.relief + sign*b.relief}
}

// reach is how far a ticket of a circle accepts others.
type reach struct {
	share
	band float64
	top  int // the last slot that it accepts
}

// rescueScratch is memory that each rescue uses anew. With large lobbies it would be a third of a node's garbage.
type rescueScratch struct {
	slots   []slot
	reaches []reach
	lost    []share
}

// improve looks in a circle for a cheaper part at a moment. Where there is none at all, that spares the full search,
// which is slowest when it must fail.
func (s *rescueSearch) improve(best *part, c circle, at moment) {
	s.scratch.reaches = slices.Grow(s.scratch.reaches[:0], len(c.slots))
	s.scratch.lost = slices.Grow(s.scratch.lost[:0], len(c.slots))
	seats := float64(s.cutter.seats)
	reaches := s.scratch.reaches[:len(c.slots)]
	for i, t := range c.slots {
		r := &reaches[i]
		wait := max(0, at-t.queuedAt)
		waited := max(0, s.now-t.queuedAt)
		r.share = share{float64(t.size), float64(t.size) * s.prices.worth(waited), s.relief(waited)}
		r.band = s.mode.SkillBand.At(wait) + rules.Tolerance
		if place, _ := t.ticket.FindDatacenter(c.lane.datacenter); place.After > wait {
			r.band = math.Inf(-1)
		}
		r.top = sort.Search(len(c.slots), func(j int) bool { return c.slots[j].rating-t.rating > r.band }) - 1
	}
	lost := s.scratch.lost[:len(c.slots)] // at each slot, those who accept no higher
	for low := c.center; low >= 0 && s.w.rating-c.slots[low].rating <= min(s.widest, reaches[c.center].band); low-- {
		clear(lost)
		var sum share
		for high := low; high <= min(reaches[low].top, reaches[c.center].top); high++ {
			r := &reaches[high]
			spread := c.slots[high].rating - c.slots[low].rating
			if spread > s.widest {
				break
			}
			if spread <= r.band {
				sum = sum.plus(r.share, 1)
				lost[r.top] = lost[r.top].plus(r.share, 1)
			}
			if high >= c.center && sum.players >= seats &&
				(s.desperate || sum.worth/sum.players+s.prices.headStart >= overripe*spread) {
				if cost := spread - sum.relief*seats/sum.players; cost < best.cost {
					*best = part{c, low, high, cost}
				}
				break
			}
			sum = sum.plus(lost[high], -1)
		}
	}
}
