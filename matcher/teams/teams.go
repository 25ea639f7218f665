// Package teams splits the tickets of a lobby into teams. It is pure.
//
//  1. Pack the parties into the teams, largest first, going back on a dead end.
//  2. With two teams, try every split of up to 32 tickets by meeting in the middle. Smaller searches come first, and
//     one that cannot be bettered ends the work.
//  3. With more teams, try every split of a few tickets. Otherwise re-split two teams at a time until no pair gains.
//
// The gap is the smallest for two teams of up to 32 tickets; with fractional ratings and over 20 tickets, to within
// 0.0001. Step 3 may stop at a split that no exchange between two teams betters, though one among three would.
package teams

import (
	"cmp"
	"math"
	"slices"

	"github.com/muster/muster/matcher/rules"
)

const (
	// bandShare is the part of the starting band that a split gives up, at most, to spread parties evenly.
	bandShare = 1.0 / 50
	// triedWhole is the most tickets for which every split into three or more teams is tried.
	triedWhole = 9
	// pairWidth is how many tickets move when two teams of many are split again.
	pairWidth = 16
)

// piece is a ticket, as balancing sees it.
type piece struct {
	entry    int
	size     int
	strength float64 // the sum of its ratings, less the same amount for every player of the lobby
	team     int
}

// friendships is the number of pairs in a party, by which a party of four outweighs two of two.
func (p *piece) friendships() int {
	return p.size * (p.size - 1) / 2
}

// split is the pieces of a lobby, parties first and then by falling strength, on teams of the given sizes.
type split struct {
	pieces []piece
	sizes  []int
}

// Split puts each entry of a full, new lobby on a team, with parties whole and the team means as near as can be.
// It reports false if the parties do not fit the teams.
func Split(mode *rules.Mode, l *rules.MatchProposal) bool {
	return SplitWeighed(mode, l, func(i int) (int, float64) {
		return len(l.Entries[i].Ticket.Players), mode.Strength(l.Entries[i])
	})
}

// SplitWeighed is Split for a caller who has each entry's size and strength at hand. It reads no ticket.
func SplitWeighed(mode *rules.Mode, l *rules.MatchProposal, weigh func(entry int) (size int, strength float64)) bool {
	s := newSplit(l, weigh)
	if !s.pack(len(s.sizes) > 2 && len(s.pieces) <= triedWhole) {
		return false
	}
	switch {
	case len(s.sizes) == 2 && len(s.pieces) > 2:
		s.balanceTwo(allowance{extra: mode.SkillBand.At(0) * bandShare, limit: mode.MaxTeamGap.At(0)})
	case len(s.sizes) > 2 && len(s.pieces) > max(triedWhole, len(s.sizes)):
		s.balanceMany()
	}
	for _, p := range s.pieces {
		l.Entries[p.entry].Team = p.team
	}
	return true
}

func newSplit(l *rules.MatchProposal, weigh func(entry int) (int, float64)) *split {
	s := &split{pieces: make([]piece, len(l.Entries)), sizes: make([]int, len(l.Teams))}
	for i, team := range l.Teams {
		s.sizes[i] = team.Size
	}
	var total, players float64
	for i := range l.Entries {
		size, strength := weigh(i)
		s.pieces[i] = piece{entry: i, size: size, strength: strength}
		total += strength
		players += float64(size)
	}
	base := math.Round(total / players) // whole, so that whole ratings stay whole
	for i := range s.pieces {
		s.pieces[i].strength -= base * float64(s.pieces[i].size)
	}
	slices.SortFunc(s.pieces, func(a, b piece) int {
		return cmp.Or(b.size-a.size, cmp.Compare(b.strength, a.strength), a.entry-b.entry)
	})
	return s
}

func (s *split) means() []float64 {
	means := make([]float64, len(s.sizes))
	for _, p := range s.pieces {
		means[p.team] += p.strength / float64(s.sizes[p.team])
	}
	return means
}

func (s *split) gap() float64 {
	means := s.means()
	return slices.Max(means) - slices.Min(means)
}

func (s *split) balanceTwo(allowed allowance) {
	for _, width := range []int{20, 26, widest} {
		if width == widest && len(s.pieces) > widest {
			return
		}
		found := s.resplit(0, 1, width, allowed)
		if width >= len(s.pieces) || found.gap <= s.unbeatableGap() && found.imbalance <= s.leastImbalance() {
			return
		}
	}
}

// unbeatableGap is a gap between two teams below which nothing is to be gained.
func (s *split) unbeatableGap() float64 {
	var total, widestStrength float64
	whole := true
	for _, p := range s.pieces {
		total += p.strength
		widestStrength = max(widestStrength, math.Abs(p.strength))
		whole = whole && p.strength == math.Round(p.strength)
	}
	if !whole {
		return min(1e-4, widestStrength*2e-5)
	}
	a := float64(s.sizes[0])
	b := float64(s.sizes[1])
	fair := total * a / (a + b)
	return math.Abs(fair-math.Round(fair))*(1/a+1/b) + rules.Tolerance
}

// leastImbalance is the smallest difference in friendships between two teams that the parties allow.
func (s *split) leastImbalance() int {
	type share struct{ players, friendships int }
	shares := map[share]bool{{}: true}
	all := share{}
	for _, p := range s.pieces {
		if p.size == 1 {
			break
		}
		grown := make(map[share]bool, 2*len(shares))
		for before := range shares {
			grown[before] = true
			grown[share{before.players + p.size, before.friendships + p.friendships()}] = true
		}
		shares = grown
		all = share{all.players + p.size, all.friendships + p.friendships()}
	}
	least := math.MaxInt
	for first := range shares {
		if first.players <= s.sizes[0] && all.players-first.players <= s.sizes[1] {
			least = min(least, abs(all.friendships-2*first.friendships))
		}
	}
	return least
}

// balanceMany evens out the strongest and the weakest team, each against the others from the far end inward.
func (s *split) balanceMany() {
	const enough = 0.05
	order := make([]int, len(s.sizes))
	for i := range order {
		order[i] = i
	}
	for budget, gained := 40*len(s.sizes), true; gained && budget > 0; {
		means := s.means()
		last := len(order) - 1
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(means[a], means[b]) })
		narrows := func(weak, strong int) bool {
			budget--
			return s.resplit(weak, strong, pairWidth, allowance{}).gap < means[strong]-means[weak]-rules.Tolerance
		}
		gained = false
		for i := 0; i < last && !gained && means[order[last]]-means[order[0]] > enough; i++ {
			gained = narrows(order[0], order[last-i]) || i > 0 && narrows(order[i], order[last])
		}
	}
}

func abs(n int) int {
	return max(n, -n)
}
