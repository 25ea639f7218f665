package teams

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// packSteps bounds the search for a way to fit the parties.
const packSteps = 20_000

type packer struct {
	*split
	free     []int
	sums     []float64
	steps    int
	deadEnds map[string]bool

	tryAll  bool
	best    []piece
	bestGap float64
}

// pack puts every piece on a team, so that all are full. With tryAll, it takes the way with the smallest gap.
func (s *split) pack(tryAll bool) bool {
	seats := 0
	for _, size := range s.sizes {
		seats += size
	}
	for _, p := range s.pieces {
		seats -= p.size
	}
	if seats != 0 {
		return false
	}
	k := packer{
		split:   s,
		free:    slices.Clone(s.sizes),
		sums:    make([]float64, len(s.sizes)),
		tryAll:  tryAll,
		bestGap: math.Inf(1),
	}
	packed := k.place(0)
	if tryAll {
		copy(s.pieces, k.best)
		return k.best != nil
	}
	return packed
}

// place seats the pieces from i on, and reports whether the search is done.
func (k *packer) place(i int) bool {
	if i == len(k.pieces) {
		if k.tryAll && k.gap() < k.bestGap {
			k.best, k.bestGap = slices.Clone(k.pieces), k.gap()
		}
		return !k.tryAll
	}
	k.steps++
	if k.steps > packSteps || k.deadEnds != nil && k.deadEnds[k.state(i)] {
		return false
	}
	p := &k.pieces[i]
	for team := k.nextTeam(p, -1); team >= 0; team = k.nextTeam(p, team) {
		sum := k.sums[team]
		p.team = team
		k.free[team] -= p.size
		k.sums[team] = sum + p.strength
		done := k.place(i + 1)
		k.free[team] += p.size
		k.sums[team] = sum
		if done {
			return true
		}
	}
	if !k.tryAll {
		if k.deadEnds == nil {
			k.deadEnds = map[string]bool{}
		}
		k.deadEnds[k.state(i)] = true
	}
	return false
}

// nextTeam is the team to try after another, or -1: the emptiest first, and then the weakest. Of teams that are
// alike, only one is tried.
func (k *packer) nextTeam(p *piece, after int) int {
	order := func(a, b int) int {
		return cmp.Or(k.free[b]-k.free[a], cmp.Compare(k.sums[a], k.sums[b]), k.sizes[a]-k.sizes[b])
	}
	next := -1
	for team, free := range k.free {
		tried := after >= 0 && (order(team, after) <= 0 || !k.tryAll && free == k.free[after])
		if free >= p.size && !tried && (next < 0 || order(team, next) < 0) {
			next = team
		}
	}
	return next
}

// state is all that decides whether the pieces from i on can still be seated.
func (k *packer) state(i int) string {
	return fmt.Sprint(i, slices.Sorted(slices.Values(k.free)))
}
