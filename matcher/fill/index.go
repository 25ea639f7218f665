// Package fill completes a lobby from the queue, under every rule of its mode. It is pure.
//
//  1. A pass shelves the waiting tickets by build, unmixable values, datacenter and role, each shelf in rating order.
//     A deep shelf is divided again by the labels of a rule, such as a map, when a search first seeks one.
//  2. The free seats of a lobby form lanes: one for each role or, in a running match, for each team and role. A lane
//     draws tickets from its shelves as they are needed, nearest rating first and the older of equals.
//  3. A depth-first search seats one ticket at a time, asking the band and the rules of each. Its first descent is the
//     greedy choice, and it backtracks through every other. It tries for a full lobby, then for a short one.
//  4. Package teams splits a new lobby, and the validator passes it.
//
// Every search has a few steps for each seat. One that needs more draws on a reserve that the whole pass shares, and
// starts again in another order. So a small queue is searched to the end, and a pass stays linear in a deep one,
// where a match that needs several rare tickets at once may be missed.
package fill

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// Index is the waiting tickets of one mode. It is not safe for concurrent use.
type Index struct {
	mode   *rules.Mode
	byID   map[int64]*item
	sorted []*item // by rating, then age
	fresh  []*item // added since the last sort
	passes uint64
}

type item struct {
	ticket  *rules.Ticket
	rating  float64
	band    float64 // in the present pass
	size    int
	takenIn uint64 // a pass
	picked  bool   // in the lobby being searched
	removed bool
}

func newItem(t *rules.Ticket) *item {
	return &item{ticket: t, rating: t.Rating, size: len(t.Players)}
}

func compareItems(a, b *item) int {
	if a.rating != b.rating {
		return cmp.Compare(a.rating, b.rating)
	}
	return cmp.Or(a.ticket.QueuedAt.Compare(b.ticket.QueuedAt), cmp.Compare(a.ticket.ID, b.ticket.ID))
}

// NewIndex returns an empty index.
func NewIndex(mode *rules.Mode) *Index {
	return &Index{mode: mode, byID: map[int64]*item{}}
}

// Add indexes an admitted ticket, in place of any with its id.
func (x *Index) Add(t *rules.Ticket) {
	x.Remove(t.ID)
	it := newItem(t)
	x.byID[t.ID] = it
	x.fresh = append(x.fresh, it)
}

// Remove forgets a ticket, if it is there.
func (x *Index) Remove(id int64) {
	if it := x.byID[id]; it != nil {
		it.removed = true
		delete(x.byID, id)
		if len(x.sorted)+len(x.fresh) > 2*len(x.byID)+64 {
			x.sweep()
		}
	}
}

func (x *Index) sweep() {
	removed := func(it *item) bool { return it.removed }
	x.sorted = slices.DeleteFunc(x.sorted, removed)
	x.fresh = slices.DeleteFunc(x.fresh, removed)
}

// inOrder merges the fresh tickets into the sorted ones, from the back.
func (x *Index) inOrder() []*item {
	x.sweep()
	slices.SortFunc(x.fresh, compareItems)
	old := len(x.sorted) - 1
	fresh := len(x.fresh) - 1
	x.sorted = append(x.sorted, x.fresh...)
	for to := len(x.sorted) - 1; fresh >= 0; to-- {
		if old >= 0 && compareItems(x.sorted[old], x.fresh[fresh]) > 0 {
			x.sorted[to] = x.sorted[old]
			old--
		} else {
			x.sorted[to] = x.fresh[fresh]
			fresh--
		}
	}
	x.fresh = nil
	return x.sorted
}

// SearchSession is the index at one time.
type SearchSession struct {
	index   *Index
	mode    *rules.Mode
	number  uint64
	now     time.Time
	reserve int
	spent   int

	bins        map[binKey]*bin // nil until the first search
	datacenters []string        // that any ticket names
	search      search
}

// Begin starts a pass, which lasts until the index changes or the next begins. It costs nothing until it searches.
func (x *Index) Begin(now time.Time) *SearchSession {
	x.passes++
	p := &SearchSession{
		index:   x,
		mode:    x.mode,
		number:  x.passes,
		now:     now,
		reserve: baseReserve + reservePerTicket*len(x.byID),
	}
	if len(x.byID) <= smallQueue {
		p.reserve = smallReserve
	}
	return p
}

// StepCount is the steps that the pass's searches have taken, each about one ticket looked at.
func (p *SearchSession) StepCount() int {
	return p.spent
}

// Take puts a ticket out of the rest of the pass. Searches step over taken tickets at no cost, unlike excluded ones.
func (p *SearchSession) Take(t *rules.Ticket) {
	if it := p.index.byID[t.ID]; it != nil {
		it.takenIn = p.number
	}
}
