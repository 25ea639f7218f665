package plan

import (
	"iter"
	"math"
	"slices"

	"github.com/muster/muster/matcher/rules"
)

// lobbiesFrom yields the ripe lobbies whose lowest ticket is the row's first-th: where each ends, and its score. Its
// tickets are in c.picked meanwhile.
func (c *cutter) lobbiesFrom(first int, rivals bool) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		low := &c.row[first]
		candidateDatacenter := ""
		if low.placed && !c.agree(&candidateDatacenter, low) {
			return
		}
		if low.players == c.seats {
			c.picked = append(c.picked[:0], low)
			yield(first, c.prices.perSecond+max(0, low.worth))
			return
		}
		c.between = c.between[:0]
		players := low.players
		narrowest := math.Inf(1)
		options := c.options
		for last := first + 1; last < min(len(c.row), first+c.reach) && options > 0; last++ {
			high := &c.row[last]
			spread := high.rating - low.rating
			if spread > low.band {
				return
			}
			if spread > high.band || high.placed && !c.agree(&candidateDatacenter, high) {
				continue
			}
			if spread > narrowest {
				c.between = slices.DeleteFunc(c.between, func(t *candidate) bool {
					outgrown := high.rating-t.rating > t.band
					if outgrown {
						players -= t.players
					}
					return outgrown
				})
			}
			players += high.players
			if players >= c.seats && (!rivals || c.large(high)) {
				if score, filled := c.pick(low, high); filled {
					score -= c.holesCost(first, last)
					options--
					if score > 0 && !yield(last, score) {
						return
					}
				}
			}
			c.insertBetween(high)
			narrowest = min(narrowest, high.band)
		}
	}
}

// holesCost charges the picked lobby for the tickets that it passes over. Those are left too far apart to make a
// tight lobby, and a moment later they could have made this one tighter.
func (c *cutter) holesCost(first, last int) float64 {
	const seatsPerHole = 3 // each costs as much as this many seats' share of the spread
	return seatsPerHole * float64(
		last+1-first-len(c.picked),
	) * (c.row[last].rating - c.row[first].rating) / float64(
		c.seats,
	)
}

// agree reports whether a ticket may play at a lobby's venue. The first that needs one chooses it.
func (c *cutter) agree(candidateDatacenter *string, t *candidate) bool {
	for _, place := range t.ticket.Datacenters {
		if place.After <= max(0, c.now-t.queuedAt) &&
			(*candidateDatacenter == "" || *candidateDatacenter == place.Datacenter) {
			*candidateDatacenter = place.Datacenter
			return true
		}
	}
	return false
}

func (c *cutter) insertBetween(t *candidate) {
	i := len(c.between)
	c.between = append(c.between, t)
	for ; i > 0 && c.between[i-1].worth < t.worth; i-- {
		c.between[i] = c.between[i-1]
	}
	c.between[i] = t
}

// pick fills the seats between two tickets with the worthiest that fit the teams, and scores the lobby.
func (c *cutter) pick(low, high *candidate) (score float64, filled bool) {
	var parties packing
	vacant := c.seats - low.players - high.players
	if vacant < 0 || !c.packer.add(&parties, low.players) || !c.packer.add(&parties, high.players) {
		return 0, false
	}
	c.picked = append(c.picked[:0], low)
	for _, t := range c.between {
		if vacant == 0 {
			break
		}
		if t.players <= vacant && (t.players == 1 || c.packer.add(&parties, t.players)) {
			c.picked = append(c.picked, t)
			vacant -= t.players
		}
	}
	c.picked = append(c.picked, high)
	if vacant > 0 {
		return 0, false
	}
	for _, t := range c.picked {
		score += float64(t.players) * t.worth
	}
	score = score/float64(c.seats) - (high.rating - low.rating)
	if c.ahead {
		score -= c.delayCost(low, high)
	}
	if parties == nil {
		return score + c.prices.headStart, true
	}
	gap, allowed := c.leastGap(low, high)
	if lopsided := parties.lopsided; lopsided > 0 && !c.policy.fastest {
		// A rival party often comes at the same moment, so this is worth a short wait even in a thin pool.
		penalty := c.prices.perSecond * secondsPerLopsided * lopsided
		if score+high.rating-low.rating < penalty {
			return 0, allowed
		}
		score -= penalty
	}
	return score - gap + c.prices.headStart, allowed
}

// leastGap is a lower bound on the gap between the picked tickets' teams, and whether the mode allows as much. It
// gives each party the teammates who would best offset it.
func (c *cutter) leastGap(low, high *candidate) (gap float64, allowed bool) {
	teams := len(c.mode.Shape)
	size := c.packer.teamSize
	if teams == 1 || teams*size != c.seats {
		return 0, true
	}
	mean := 0.0
	queuedAt := never
	for _, t := range c.picked {
		mean += float64(t.players) * (t.rating - low.rating) / float64(c.seats)
		queuedAt = min(queuedAt, t.queuedAt)
	}
	for _, t := range c.picked {
		own := float64(t.players) * (t.rating - low.rating - mean)
		others := float64(size - t.players)
		gap = max(gap, own-others*mean, -own-others*(high.rating-low.rating-mean))
	}
	gap *= float64(teams) / float64((teams-1)*size)
	return gap, gap <= c.mode.MaxTeamGap.At(max(0, c.now-queuedAt))+rules.Tolerance
}
