package plan

import (
	"math"
	"slices"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// reconsider is given the ripe lobbies, and returns those to seat. Taking whatever ripens first leaves the tickets on
// either side too few and too far apart, and strands the outliers. So where waits are long enough to plan by, the row is
// cut again as it will stand after as long again, and each ripe lobby gives way to the one of that plan which is most
// like it, even if that means waiting.
func (c *cutter) reconsider(ripe [][]*waiter) (groups [][]*waiter) {
	const (
		shortest   = 1500 * time.Millisecond
		backlogged = 8 // where waits outweigh spread by this, there is nothing to gain
	)
	if len(ripe) == 0 || c.policy.fastest {
		return ripe
	}
	var usual time.Duration
	var spread float64
	for _, group := range ripe {
		usual += meanWait(group, c.now) / time.Duration(len(ripe))
		spread += spreadOf(group) / float64(len(ripe))
	}
	if usual < shortest || c.prices.perSecond*usual.Seconds() > backlogged*spread {
		return ripe
	}
	planned := c.cutAhead(usual)
	heeded := make([]bool, len(planned))
	for _, group := range ripe {
		if i := mostLike(group, planned); i < 0 {
			groups = append(groups, group)
		} else if !heeded[i] && c.ready(planned[i]) {
			heeded[i] = true
			groups = append(groups, planned[i])
		}
	}
	return groups
}

// cutAhead cuts the row with the bands that its tickets will have after the usual wait.
func (c *cutter) cutAhead(usual time.Duration) [][]*waiter {
	row := c.row
	prices := c.prices
	c.spare = append(c.spare[:0], row...)
	c.row = c.spare
	for i := range c.row {
		t := &c.row[i]
		wait := max(0, c.now-t.queuedAt)
		// A ticket that is left behind as it nears desperation will cost a whole wide lobby.
		urgency := math.Pow(min(1, wait.Seconds()/(1.25*prices.desperateAfter.Seconds())), 6)
		t.worth += prices.worth(
			wait+usual/2,
		) - prices.worth(
			wait,
		) + urgency*2*prices.perSecond*usual.Seconds()*float64(
			c.seats,
		)/float64(
			t.players,
		)
		t.band = c.mode.SkillBand.At(wait+usual) + rules.Tolerance
	}
	c.ahead = true
	c.prices.headStart = min(prices.headStart, prices.perSecond*usual.Seconds())
	planned := c.cut(false)
	c.ahead = false
	c.prices = prices
	c.row = row
	return planned
}

// delayCost charges the picked lobby for the time until its bands agree.
func (c *cutter) delayCost(low, high *candidate) float64 {
	var delay time.Duration
	for _, t := range c.picked {
		farthest := min(max(high.rating-t.rating, t.rating-low.rating), c.mode.SkillBand.Cap())
		delay = max(delay, c.mode.SkillBand.WaitToReach(farthest)-max(0, c.now-t.queuedAt))
	}
	return c.prices.perSecond * delay.Seconds()
}

// ready reports whether a planned lobby's bands agree by now, and it is nearly ripe.
func (c *cutter) ready(group []*waiter) bool {
	const nearly = 0.8
	low := group[0].rating
	high := group[len(group)-1].rating
	worth := 0.0
	for _, w := range group {
		wait := max(0, c.now-w.queuedAt)
		if max(high-w.rating, w.rating-low) > c.mode.SkillBand.At(wait)+rules.Tolerance {
			return false
		}
		worth += c.prices.worth(wait) / float64(len(group))
	}
	return worth+c.prices.headStart >= nearly*(high-low)
}

// mostLike is the index of the lobby that shares the most tickets with a group, or -1 if none shares any.
func mostLike(group []*waiter, proposals [][]*waiter) int {
	best := -1
	most := 0
	for i, other := range proposals {
		if other[0].rating > group[len(group)-1].rating || group[0].rating > other[len(other)-1].rating {
			continue
		}
		shared := 0
		for _, w := range other {
			if slices.Contains(group, w) {
				shared++
			}
		}
		if shared > most {
			best = i
			most = shared
		}
	}
	return best
}

// spreadOf takes a group that lists its lowest ticket first and its highest last.
func spreadOf(group []*waiter) float64 {
	return group[len(group)-1].rating - group[0].rating
}

func meanWait(group []*waiter, now moment) (mean time.Duration) {
	for _, w := range group {
		mean += max(0, now-w.queuedAt)
	}
	return mean / time.Duration(len(group))
}
