package plan

import (
	"math"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// What a lobby's other faults are worth, in seconds of every player's wait.
const (
	secondsPerDetourMs = 0.01 // for each millisecond of ping over a ticket's best
	secondsPerLopsided = 1.0  // for a whole team's worth of party that faces none
)

// eager is a head start, in seconds, that makes any legal lobby ripe.
const eager = 1e4

// prices puts waiting and a lobby's faults on one scale, that of rating points.
//
// Where λ players arrive a second on a rating point, n of them within a spread s have waited about n/(2λs). So a
// lobby ripens at the s that makes the two costs equal, which is where their sum is least: one price serves the
// crowded ratings of a lane and the rare ones alike.
type prices struct {
	perSecond float64
	// headStart is added to each player's worth. It is large only where waiting would likely bring nobody.
	headStart float64
	// overdueAfter is the wait from which a second counts for more, which keeps the longest waits short.
	overdueAfter time.Duration
	// surcharge is how much more. It makes an overdue ticket felt in a lobby's mean, so a small lobby needs less.
	surcharge float64
	// desperateAfter is the wait from which any legal match will do, and any hold.
	desperateAfter time.Duration
}

// worth is what it is worth to seat one player who has waited.
func (p *prices) worth(wait time.Duration) float64 {
	return p.perSecond * (float64(wait) + p.surcharge*float64(max(0, wait-p.overdueAfter))) / float64(time.Second)
}

// detour is what it costs one of a ticket's players to play in a datacenter that is not the ticket's nearest.
func (p *prices) detour(t *rules.Ticket, datacenter string) float64 {
	there := 0.0
	best := math.Inf(1)
	for _, place := range t.Datacenters {
		best = min(best, place.Ping)
		if place.Datacenter == datacenter {
			there = place.Ping
		}
	}
	return p.perSecond * secondsPerDetourMs * max(0, there-best)
}

// ripe reports whether a whole lobby's waits outweigh its spread by a factor.
func (p *prices) ripe(proposal *rules.MatchProposal, now time.Time, factor float64) bool {
	worth := 0.0
	players := 0.0
	low := math.Inf(1)
	high := math.Inf(-1)
	for _, e := range proposal.Entries {
		size := float64(len(e.Ticket.Players))
		worth += size * p.worth(e.Wait(now))
		players += size
		low = min(low, e.Ticket.Rating)
		high = max(high, e.Ticket.Rating)
	}
	return worth/players+p.headStart >= factor*(high-low)
}
