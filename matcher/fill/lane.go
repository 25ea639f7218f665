package fill

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/muster/muster/matcher/rules"
)

// lane is the free seats of one role, and the tickets that have been drawn for them.
type lane struct {
	team   int // in a running match
	role   int
	seats  int     // that are free
	rating float64 // that would suit best
	supply int     // tickets on its shelves

	cursors []cursor
	drawn   []*item
	players []int // among the drawn tickets before each index
	// from is the first drawn ticket that the lane may still pick, so that each set is tried once.
	from int
}

// stock points the lane at the tickets with a label in some bins.
func (ln *lane) stock(bins []*bin, l label) {
	ln.cursors = ln.cursors[:0]
	ln.drawn = ln.drawn[:0]
	ln.players = append(ln.players[:0], 0)
	ln.from = 0
	ln.supply = 0
	for _, b := range bins {
		for tier := range tiers {
			if part := b.roles[ln.role][tier].part(l); part != nil {
				up, down := part.cursors(ln.rating, tier)
				ln.cursors = append(ln.cursors, up, down)
				ln.supply += len(part.rising.items)
			}
		}
	}
}

// reach draws until a lane has so many players from an index on, and reports whether it has.
func (s *search) reach(ln *lane, from, players int) bool {
	for from > len(ln.drawn) || ln.players[len(ln.drawn)]-ln.players[from] < players {
		if s.steps <= 0 {
			return false
		}
		it := s.next(ln)
		if it == nil {
			return false
		}
		s.steps--
		if s.window.admits(it) && it.ticket != s.anchor && (s.exclude == nil || !s.exclude(it.ticket)) &&
			s.mode.CanAdd(&s.given, it.ticket, s.now) {
			ln.drawn, ln.players = append(ln.drawn, it), append(ln.players, ln.players[len(ln.drawn)]+it.size)
		}
	}
	return true
}

// next takes the best ticket off a lane's shelves: a first choice, then the nearest, then the oldest.
func (s *search) next(ln *lane) (best *item) {
	var from *cursor
	var nearest float64
	for i := range ln.cursors {
		c := &ln.cursors[i]
		it := c.peek(s.number)
		if it == nil || !s.window.holds(it.rating) {
			continue
		}
		distance := math.Abs(it.rating - ln.rating)
		if best == nil || c.tier < from.tier ||
			c.tier == from.tier && (distance < nearest || distance == nearest && it.ticket.IsOlderThan(best.ticket)) {
			best = it
			from = c
			nearest = distance
		}
	}
	if best != nil {
		from.at++
	}
	return best
}

// reorder gives a search that is stuck a new start: the first time with the largest parties, which are the hardest to
// fit, and then at random.
func (ln *lane) reorder(first bool, random *rand.Rand) {
	if first {
		slices.SortStableFunc(ln.drawn, func(a, b *item) int { return b.size - a.size })
	} else {
		random.Shuffle(len(ln.drawn), func(i, j int) { ln.drawn[i], ln.drawn[j] = ln.drawn[j], ln.drawn[i] })
	}
	for i, it := range ln.drawn {
		ln.players[i+1] = ln.players[i] + it.size
	}
}

// window is the mutual band of a lobby: its ratings run from low to high, and all accept floor to ceiling.
type window struct{ low, high, floor, ceiling float64 }

var wideOpen = window{low: math.Inf(1), high: math.Inf(-1), floor: math.Inf(-1), ceiling: math.Inf(1)}

func (w window) with(rating, band float64) window {
	return window{min(w.low, rating), max(w.high, rating), max(w.floor, rating-band), min(w.ceiling, rating+band)}
}

func (w window) holds(rating float64) bool {
	return rating >= w.floor-rules.Tolerance && rating <= w.ceiling+rules.Tolerance
}

func (w window) admits(it *item) bool {
	return w.holds(it.rating) && it.rating-w.low <= it.band+rules.Tolerance &&
		w.high-it.rating <= it.band+rules.Tolerance
}
