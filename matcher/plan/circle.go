package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/muster/muster/matcher/fill"
)

// circle is a starving ticket and the tickets nearest to it in one of its lanes.
type circle struct {
	lane   *lane
	slots  []slot // by rating
	center int
}

func (c circle) players() (n int) {
	for _, s := range c.slots {
		n += int(s.size)
	}
	return n
}

// circlesOf returns those of w's circles that have enough players for a match, in parties that could fill teams.
// Each also has those of some others who are in its lane.
func (q *Queue) circlesOf(w *waiter, others []slot, effort *int) (circles []circle) {
	vacant := int32(q.cutter.seats) - w.size
	wanted := func(other *waiter) bool {
		*effort--
		return other != w && other.size <= vacant && w.mayTake(other)
	}
	for l := range q.lanesOf(w.ticket) {
		*effort--
		slots := l.open.around(q.scratch.slots[:0], w.rating, q.widestBand(w), q.cutter.reach, wanted)
		slots = l.later.around(slots, w.rating, q.widestBand(w), q.cutter.reach, wanted)
		for _, s := range others {
			if _, there := s.ticket.FindDatacenter(
				l.datacenter,
			); (there || l.datacenter == "") && wanted(s.waiter) &&
				!slices.Contains(slots, s) {
				slots = append(slots, s)
			}
		}
		if len(slots) == 0 && (vacant > 0 || q.ruled != nil) {
			continue
		}
		slots = append(slots, slotOf(w))
		q.scratch.slots = slots
		if q.ruled != nil || q.enough(slots) {
			slices.SortFunc(slots, func(a, b slot) int { return cmp.Compare(a.rating, b.rating) })
			circles = append(circles, circle{l, slices.Clone(slots), slices.Index(slots, slotOf(w))})
		}
	}
	return circles
}

func (q *Queue) enough(slots []slot) bool {
	players := 0
	sizes := make([]int, 0, 8)
	for _, s := range slots {
		players += int(s.size)
		if !slices.Contains(sizes, int(s.size)) {
			sizes = append(sizes, int(s.size))
		}
	}
	return players >= q.cutter.seats && q.cutter.packer.fillsTeams(sizes)
}

// packs reports whether a circle's parties, taken as they come, make teams with its center.
func (q *Queue) packs(c circle) bool {
	var parties packing
	center := int(c.slots[c.center].size)
	solos := 0
	vacant := q.cutter.seats - center
	q.cutter.packer.add(&parties, center)
	for i, s := range c.slots {
		switch size := int(s.size); {
		case i == c.center:
		case size == 1:
			solos++
		case size <= vacant && q.cutter.packer.add(&parties, size):
			vacant -= size
		}
	}
	return solos >= vacant
}

func (q *Queue) indexOf(circles []circle, radius float64) *fill.Index {
	index := fill.NewIndex(q.mode)
	for _, c := range circles {
		for _, s := range c.slots {
			if math.Abs(s.rating-c.slots[c.center].rating) <= radius {
				index.Add(s.ticket)
			}
		}
	}
	return index
}
