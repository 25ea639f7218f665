package plan

import (
	"iter"
	"slices"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// cutter chooses lobbies among the tickets of one stretch of a lane. It keeps its buffers from one to the next.
type cutter struct {
	mode    *rules.Mode
	policy  *policy
	packer  packer
	seats   int
	reach   int // how many tickets a lobby may span
	options int // how many highest tickets are tried for each lowest

	now        moment
	datacenter string
	prices     prices
	row        []candidate // by rating
	ahead      bool        // the row stands as it will later
	spare      []candidate

	best    []step
	between []*candidate // those whom the lobby's two ends allow, the worthiest first
	picked  []*candidate
}

// candidate is a free ticket as it stands in this pass.
type candidate struct {
	*waiter
	rating, band float64
	worth        float64 // of seating one of its players
	players      int
	block        int
	placed       bool // it needs certain datacenters, in a lane that stands for none
}

// step is the best way to cut a row's beginning: its score, and where its last lobby starts, or -1 if it leaves
// its last ticket waiting.
type step struct {
	score float64
	first int
}

func newCutter(mode *rules.Mode, p *policy) cutter {
	seats := mode.PlayerCount()
	return cutter{
		mode:    mode,
		policy:  p,
		packer:  newPacker(mode.Shape),
		seats:   seats,
		reach:   2*seats + 16,
		options: min(seats/2+2, 12),
	}
}

func (c *cutter) add(block int, s slot) {
	if s.state != free {
		return
	}
	wait := max(0, c.now-s.queuedAt)
	next := candidate{
		waiter:  s.waiter,
		rating:  s.rating,
		band:    c.mode.SkillBand.At(wait) + rules.Tolerance,
		worth:   c.prices.worth(wait),
		players: int(s.size),
		block:   block,
	}
	if c.datacenter == "" {
		next.placed = !s.anywhere
	} else if s.roams {
		next.worth -= c.prices.detour(s.ticket, c.datacenter)
	}
	c.row = append(c.row, next)
}

func (c *cutter) dropTaken() {
	c.row = slices.DeleteFunc(c.row, func(t candidate) bool { return t.state != free })
}

// promising is false if the row's parties could never fill a team, or if all of them have lanes of their own.
func (c *cutter) promising() bool {
	var sizes []int
	for i := range c.row {
		if size := c.row[i].players; !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	return c.packer.fillsTeams(sizes) && slices.ContainsFunc(c.row, func(t candidate) bool { return !t.placed })
}

func (c *cutter) large(t *candidate) bool {
	return t.players > max(2, c.packer.teamSize/2)
}

func (c *cutter) hasLargeParties() bool {
	return len(c.mode.Shape) > 1 && slices.ContainsFunc(c.row, func(t candidate) bool { return c.large(&t) })
}

// run is the fewest tickets from one on that have enough players for a match. No lobby that begins there is tighter.
type run struct {
	first  int
	spread float64
	worth  float64 // the mean
}

func (c *cutter) runs() iter.Seq[run] {
	return func(yield func(run) bool) {
		end := 0
		players := 0
		worth := 0.0
		for first := range c.row {
			for ; players < c.seats; end++ {
				if end == len(c.row) {
					return
				}
				players, worth = players+c.row[end].players, worth+float64(c.row[end].players)*c.row[end].worth
			}
			t := &c.row[first]
			if !yield(run{first, c.row[end-1].rating - t.rating, worth / float64(players)}) {
				return
			}
			players, worth = players-t.players, worth-float64(t.players)*t.worth
		}
	}
}

// cut returns the set of ripe lobbies with the highest total score, no two of which interleave. Each lists its lowest
// ticket first and its highest last. With rivals, it makes only lobbies that have a large party at each end, so that
// those meet each other before they meet solos.
func (c *cutter) cut(rivals bool) (groups [][]*waiter) {
	c.best = slices.Grow(c.best[:0], len(c.row)+1)[:len(c.row)+1]
	for i := range c.best {
		c.best[i] = step{first: -1}
	}
	carried := 0
	carry := func(to int) {
		for ; carried < to; carried++ {
			if c.best[carried].score >= c.best[carried+1].score {
				c.best[carried+1] = step{c.best[carried].score, -1}
			}
		}
	}
	for r := range c.runs() {
		low := &c.row[r.first]
		// Passing over the young raises a lobby's worth above that of its run, but seldom by much.
		const slack = 1.2
		if r.spread > low.band || r.spread > slack*max(0, r.worth)+c.prices.headStart || rivals && !c.large(low) ||
			low.setbacks != nil && low.setbacks.balkedUntil > c.now {
			continue
		}
		carry(r.first)
		for last, score := range c.lobbiesFrom(r.first, rivals) {
			if total := c.best[r.first].score + score; total > c.best[last+1].score {
				c.best[last+1] = step{total, r.first}
			}
		}
	}
	carry(len(c.row))
	for end := len(c.row); end > 0; end-- {
		if first := c.best[end].first; first >= 0 {
			groups = append(groups, c.group(first, end-1, rivals))
			end = first + 1
		}
	}
	return groups
}

func (c *cutter) group(first, last int, rivals bool) []*waiter {
	for highest := range c.lobbiesFrom(first, rivals) {
		if highest == last {
			break
		}
	}
	group := make([]*waiter, len(c.picked))
	for i, t := range c.picked {
		group[i] = t.waiter
	}
	return group
}

// eachChance says, for each ticket that could be the lowest of a lobby, when to look again if nobody arrives.
func (c *cutter) eachChance(report func(first *candidate, at moment)) {
	youngest := never
	for i := range c.row {
		youngest = min(youngest, max(0, c.now-c.row[i].queuedAt))
	}
	poll := c.now + youngest/64
	if youngest > max(c.policy.horizon, c.prices.desperateAfter)+time.Second {
		poll = never // no limit widens any more, and all that is legal has gone to rescue
	} else if youngest > c.policy.horizon {
		poll = c.now + youngest/8
	}
	widest := c.mode.SkillBand.Cap()
	for r := range c.runs() {
		switch first := &c.row[r.first]; {
		case r.spread <= first.band:
			report(first, poll)
		case r.spread <= widest+rules.Tolerance:
			report(first, first.queuedAt+c.mode.SkillBand.WaitToReach(min(r.spread, widest)))
		}
	}
}
