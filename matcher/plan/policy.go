package plan

import (
	"math"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// policy is what the planner reads from a mode's limits and from its ratings. It has no setting but fairness.
type policy struct {
	seats   float64
	byBand  float64 // the price of a second, in rating points, that the band's schedule suggests
	leaning float64 // the designer's factor on it
	fastest bool

	desperateBy      time.Duration // the wait by which a ticket is desperate in any lane
	horizon          time.Duration // the wait by which every limit is at its widest
	timeout          time.Duration
	longestGathering time.Duration

	seen, mean, squares float64 // of ratings
}

func newPolicy(mode *rules.Mode) policy {
	p := policy{
		seats:   float64(mode.PlayerCount()),
		timeout: time.Duration(mode.TicketTimeout),
		fastest: mode.Fairness == 0,
		leaning: math.Pow(4, 1-2*mode.Fairness),
	}
	p.horizon = max(
		mode.SkillBand.WaitToReach(
			mode.SkillBand.Cap(),
		),
		mode.MaxPing.WaitToReach(mode.MaxPing.Cap()),
		mode.MaxTeamGap.WaitToReach(mode.MaxTeamGap.Cap()),
	)
	if after := time.Duration(mode.AdjacentRegionsAfter); after < p.timeout {
		p.horizon = max(p.horizon, after)
	}
	p.horizon = min(max(p.horizon, time.Second), p.timeout, 24*time.Hour)
	// The band after a few seconds is the designer's word on what those seconds are worth.
	const few = 4 * time.Second
	p.byBand = max(
		mode.SkillBand.At(few)/few.Seconds(),
		mode.SkillBand.Cap()/max(few, 2*p.horizon).Seconds(),
		rules.Tolerance,
	)
	// A ticket must be desperate while there is still time to hold a newcomer for it.
	p.desperateBy = min(max(2*time.Minute, p.horizon), max((p.timeout-p.horizon)/10*9, p.timeout/4))
	p.longestGathering = max(time.Minute, 2*p.horizon)
	return p
}

func (p *policy) observe(rating float64) {
	p.seen++
	delta := rating - p.mean
	p.mean += delta / p.seen
	p.squares += delta * (rating - p.mean)
}

// basePrice is that of the band, unless the band is so wide that it says nothing of the rating scale.
func (p *policy) basePrice() float64 {
	const sample, lowest = 100, 1e-3
	if p.seen < sample {
		return p.byBand
	}
	return min(p.byBand, max(math.Sqrt(p.squares/p.seen)/4, p.byBand*lowest))
}

// prices are those of a lane with a number of recent arrivals, a usual wait, and a time since its last arrival.
// The figures here were chosen with BenchmarkQuality in package simulate.
func (p *policy) prices(recent float64, usualWait, silence time.Duration) prices {
	// A busy lane has quality to spare, so it is the quicker. A quiet one would otherwise take whatever its bands allow.
	lobbiesPerSecond := recent / memory.Seconds() / p.seats
	pace := 0.45 * math.Pow(max(lobbiesPerSecond, 0.2), 0.25)
	// A hold delays a whole match, so the larger that is, the longer a ticket is left to find one unaided.
	unaided := time.Duration(float64(p.horizon) * min(0.5+p.seats/8, 2.7))
	t := prices{
		perSecond:      p.basePrice() * p.leaning * pace,
		overdueAfter:   min(usualWait*5/2, p.desperateBy),
		surcharge:      min(p.seats/4, 2),
		desperateAfter: min(max(10*usualWait, unaided, 10*time.Second), p.desperateBy),
	}
	// One match's worth of arrivals and a handful say nothing of whether more will come.
	const handful = 6
	rate := max(0, recent-p.seats-handful) / memory.Seconds()
	if p.fastest {
		rate = 0
	}
	t.headStart = t.perSecond * min(max(0.5, p.seats/20)/rate, eager)
	// Nor does a rate say anything once so many arrivals have failed to come.
	const missed = 10
	if silence > time.Second/2 && rate*silence.Seconds() > missed {
		t.headStart += 3 * t.perSecond * silence.Seconds()
	}
	return t
}
