package plan

import (
	"iter"
	"slices"
	"sort"
)

// blockSlots is the size at which a block splits in two.
const blockSlots = 64

// ladder is waiters in order of rating, and of age among equals. It is kept in small blocks, each with the moment
// at which it must next be looked at. Those who have gone stay until their block is pruned.
type ladder struct{ blocks []block }

type block struct {
	floor slot // no slot of this block comes before it, unless the block is the first
	slots []slot
	due   moment
}

type slot struct {
	rating float64
	*waiter
}

func (s slot) before(other slot) bool {
	return s.rating < other.rating || s.rating == other.rating && s.older(other.waiter)
}

// position is a place between two slots.
type position struct{ block, slot int }

func slotOf(w *waiter) slot {
	return slot{w.rating, w}
}

// find is where s is, or would go.
func (d *ladder) find(s slot) position {
	if len(d.blocks) == 0 {
		return position{}
	}
	b := sort.Search(len(d.blocks)-1, func(i int) bool { return s.before(d.blocks[i+1].floor) })
	slots := d.blocks[b].slots
	return position{b, sort.Search(len(slots), func(i int) bool { return !slots[i].before(s) })}
}

// findRating is the place before the oldest with a rating, or with the next higher.
func (d *ladder) findRating(rating float64) position {
	return d.find(slot{rating, &waiter{queuedAt: atOnce}})
}

func (d *ladder) insert(w *waiter, due moment) {
	s := slotOf(w)
	if len(d.blocks) == 0 {
		d.blocks = append(d.blocks, block{floor: s, due: never})
	}
	at := d.find(s)
	b := &d.blocks[at.block]
	b.slots = slices.Insert(b.slots, at.slot, s)
	b.due = min(b.due, due)
	if len(b.slots) >= blockSlots {
		upper := block{floor: b.slots[blockSlots/2], slots: slices.Clone(b.slots[blockSlots/2:]), due: b.due}
		b.slots = slices.Delete(b.slots, blockSlots/2, len(b.slots))
		d.blocks = slices.Insert(d.blocks, at.block+1, upper)
	}
}

// touch makes a waiter's block due.
func (d *ladder) touch(w *waiter) {
	if len(d.blocks) > 0 {
		d.blocks[d.find(slotOf(w)).block].due = atOnce
	}
}

func (b *block) prune() {
	b.slots = slices.DeleteFunc(b.slots, func(s slot) bool { return s.state == gone })
}

// tidy drops empty blocks, and returns when the first of the others is due.
func (d *ladder) tidy() moment {
	due := never
	d.blocks = slices.DeleteFunc(d.blocks, func(b block) bool {
		if len(b.slots) > 0 {
			due = min(due, b.due)
		}
		return len(b.slots) == 0
	})
	return due
}

// upward yields the slots after a position, each with its block.
func (d *ladder) upward(from position) iter.Seq2[int, slot] {
	return func(yield func(int, slot) bool) {
		for b, i := from.block, from.slot; b < len(d.blocks); b, i = b+1, 0 {
			for _, s := range d.blocks[b].slots[i:] {
				if !yield(b, s) {
					return
				}
			}
		}
	}
}

// downward yields the slots before a position, the nearest first.
func (d *ladder) downward(from position) iter.Seq2[int, slot] {
	return func(yield func(int, slot) bool) {
		for b := min(from.block, len(d.blocks)-1); b >= 0; b-- {
			slots := d.blocks[b].slots
			if b == from.block {
				slots = slots[:from.slot]
			}
			for _, s := range slices.Backward(slots) {
				if !yield(b, s) {
					return
				}
			}
		}
	}
}

// around appends the wanted slots within a radius of a rating, up to a number on each side. It looks at a bounded
// number of others.
func (d *ladder) around(found []slot, rating, radius float64, each int, wanted func(*waiter) bool) []slot {
	from := d.findRating(rating)
	before := len(found)
	left := 0
	patience := 0
	visit := func(_ int, s slot) bool {
		if max(s.rating-rating, rating-s.rating) > radius {
			return false
		}
		patience--
		if s.state != gone && wanted(s.waiter) {
			found = append(found, s)
			left--
		}
		return left > 0 && patience > 0
	}
	left = each
	patience = 64 * each
	d.downward(from)(visit)
	slices.Reverse(found[before:])
	left = each
	patience = 64 * each
	d.upward(from)(visit)
	return found
}
