package teams

import (
	"math"
	"slices"
	"sync"

	"github.com/muster/muster/matcher/rules"
)

const (
	halfBits = 16
	widest   = 2 * halfBits
	sumBits  = 62 - halfBits - 1
)

// allowance is how much gap a split may give up to spread parties, and the gap that it may not pass for that.
type allowance struct{ extra, limit float64 }

// candidate is a way to choose the first team from the movable pieces.
type candidate struct {
	chosen    uint32 // a bit for each movable piece
	gap       float64
	imbalance int  // the difference in friendships
	parted    bool // the two strongest movable pieces are on different teams
}

// class is what a subset brings beside its strength. Subsets of one class differ only in that, so they can be sorted by it.
type class struct {
	players, friendships int
	strongest            int // how many of the two strongest pieces it has
}

// subset is a sum of strengths in fixed point, above the bits that name its pieces: subsets add and sort as integers.
type subset = int64

// half is every subset of up to halfBits pieces, sorted within each class.
type half struct {
	classes      []class
	lists        [][]subset
	arena, spare []subset
}

var halves = sync.Pool{New: func() any { return new([2]half) }}

// resplit finds the best way to share two teams' pieces between them again, moving at most width of them.
func (s *split) resplit(a, b, width int, allowed allowance) candidate {
	movable := s.movable(a, b, width)
	var fixedSum, total, magnitude float64
	var fixed class
	friendships := 0
	for i := range s.pieces {
		if p := &s.pieces[i]; p.team == a || p.team == b {
			total += p.strength
			magnitude += math.Abs(p.strength)
			friendships += p.friendships()
			if p.team == a && !slices.Contains(movable, p) {
				fixedSum += p.strength
				fixed.players += p.size
				fixed.friendships += p.friendships()
			}
		}
	}
	_, exponent := math.Frexp(magnitude + 1)
	scale := math.Ldexp(1, sumBits-exponent) // a power of two, so that whole ratings stay exact
	sizeA := float64(s.sizes[a])
	sizeB := float64(s.sizes[b])
	target := int64(math.Round((total*sizeA/(sizeA+sizeB) - fixedSum) * scale))

	both, _ := halves.Get().(*[2]half)
	defer halves.Put(both)
	cut := len(movable) / 2
	top := twoStrongest(movable)
	// Between equal teams every split has a mirror image, so one piece can stay where it is.
	pinned := s.sizes[a] == s.sizes[b] && fixed.players == 0 && s.countOn(a, b) == len(movable)
	both[0].enumerate(movable[:cut], top, scale, s.sizes[a]-fixed.players, pinned)
	both[1].enumerate(movable[cut:], top, scale, s.sizes[a]-fixed.players, false)

	found := make([]candidate, 0, 32)
	for i, left := range both[0].classes {
		for j, right := range both[1].classes {
			if fixed.players+left.players+right.players != s.sizes[a] {
				continue
			}
			l, r, miss := closest(both[0].lists[i], both[1].lists[j], target)
			found = append(found, candidate{
				chosen:    uint32(uint16(l)) | uint32(uint16(r))<<cut,
				gap:       float64(miss) / scale * (1/sizeA + 1/sizeB),
				imbalance: abs(friendships - 2*(fixed.friendships+left.friendships+right.friendships)),
				parted:    left.strongest+right.strongest == 1,
			})
		}
	}
	best := allowed.choose(found)
	for i, p := range movable {
		p.team = b
		if best.chosen&(1<<i) != 0 {
			p.team = a
		}
	}
	return best
}

// movable picks up to width pieces of two teams: parties before solos, and the weakest solos before the strongest,
// whom packing has already parted.
func (s *split) movable(a, b, width int) []*piece {
	movable := make([]*piece, 0, min(width, len(s.pieces)))
	parties := 0
	for i := range s.pieces {
		if p := &s.pieces[i]; p.size > 1 && (p.team == a || p.team == b) && parties < width/2 {
			movable = append(movable, p)
			parties++
		}
	}
	for i := len(s.pieces) - 1; i >= 0 && len(movable) < width; i-- {
		if p := &s.pieces[i]; (p.team == a || p.team == b) && !slices.Contains(movable[:parties], p) {
			movable = append(movable, p)
		}
	}
	return movable
}

func (s *split) countOn(a, b int) (n int) {
	for _, p := range s.pieces {
		if p.team == a || p.team == b {
			n++
		}
	}
	return n
}

func twoStrongest(pieces []*piece) (top [2]*piece) {
	stronger := func(p, than *piece) bool {
		return than == nil || p.strength/float64(p.size) > than.strength/float64(than.size)
	}
	for _, p := range pieces {
		if stronger(p, top[0]) {
			top = [2]*piece{p, top[0]}
		} else if stronger(p, top[1]) {
			top[1] = p
		}
	}
	return top
}

func (allowed allowance) choose(found []candidate) candidate {
	best := found[0]
	for _, c := range found {
		if c.gap < best.gap {
			best = c
		}
	}
	ceiling := max(best.gap, min(best.gap+allowed.extra, allowed.limit)) + rules.Tolerance
	for _, c := range found {
		tied := c.gap <= best.gap+rules.Tolerance
		if c.gap <= ceiling && (c.imbalance < best.imbalance ||
			c.imbalance == best.imbalance && (c.gap < best.gap-rules.Tolerance || tied && c.parted && !best.parted)) {
			best = c
		}
	}
	return best
}

// enumerate adds one piece at a time: each sorted list is merged with the list that the piece turns into its class.
// If pinned, every subset has the first piece.
func (h *half) enumerate(pieces []*piece, top [2]*piece, scale float64, room int, pinned bool) {
	if len(h.arena) < 1<<len(pieces) {
		h.arena = make([]subset, 1<<len(pieces))
		h.spare = make([]subset, 1<<len(pieces))
	}
	h.arena[0] = 0
	h.classes = append(h.classes[:0], class{})
	h.lists = append(h.lists[:0], h.arena[:1])
	var sources [][]subset
	for bit, p := range pieces {
		sources = slices.Grow(sources[:0], 2*len(h.classes))[:2*len(h.classes)]
		clear(sources)
		for i, c := range h.classes {
			c.players += p.size
			c.friendships += p.friendships()
			if p == top[0] || p == top[1] {
				c.strongest++
			}
			if c.players > room {
				continue
			}
			into := slices.Index(h.classes, c)
			if into < 0 {
				into = len(h.classes)
				h.classes = append(h.classes, c)
				h.lists = append(h.lists, nil)
			}
			sources[into] = h.lists[i]
		}
		step := int64(math.Round(p.strength*scale))<<halfBits | 1<<bit
		out := h.spare
		for i, kept := range h.lists {
			n := len(kept) + len(sources[i])
			merge(out[:n], kept, sources[i], step)
			h.lists[i] = out[:n]
			out = out[n:]
		}
		h.arena, h.spare = h.spare, h.arena
		if pinned && bit == 0 {
			h.classes = slices.Delete(h.classes, 0, 1)
			h.lists = slices.Delete(h.lists, 0, 1)
		}
	}
}

// merge fills out with kept, and with each of grown plus step, in order.
func merge(out, kept, grown []subset, step subset) {
	i := 0
	j := 0
	for i < len(kept) && j < len(grown) {
		x := kept[i]
		y := grown[j] + step
		first := int(uint64(x-y) >> 63) // 1 if x is less: a branch here would be mispredicted half the time
		out[i+j] = min(x, y)
		i += first
		j = j + 1 - first
	}
	for i += copy(out[i+j:], kept[i:]); j < len(grown); j++ {
		out[i+j] = grown[j] + step
	}
}

// closest finds the pair of subsets whose sum misses the target by least.
func closest(left, right []subset, target int64) (l, r subset, miss int64) {
	miss = math.MaxInt64
	for i, j := 0, len(right)-1; i < len(left) && j >= 0; {
		off := left[i]>>halfBits + right[j]>>halfBits - target
		if distance := max(off, -off); distance < miss {
			l = left[i]
			r = right[j]
			miss = distance
		}
		low := int(uint64(off) >> 63)
		i += low
		j = j - 1 + low
	}
	return l, r, miss
}
