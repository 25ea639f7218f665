package plan

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// laneKey has no datacenter for the lane in which tickets that may play anywhere meet all others.
type laneKey struct{ datacenter, build string }

// lane is the tickets that could play on one build in one datacenter. A ticket is in a lane for each of its places.
type lane struct {
	laneKey
	open     ladder // those who may play there now
	later    ladder // those who may after a wait
	starving ladder // those of both who are owed a rescue
	due      moment
	resumeAt int // the block at which the last sweep ran out of allowance

	fresh     int     // arrivals since countedAt
	recent    float64 // earlier ones, each fading with its age
	countedAt moment
	arrivedAt moment // the latest
	usualWait time.Duration
	seated    int // the lobbies in that mean
	prices    prices
	pricedIn  int // a pass
}

// lanesOf yields a ticket's lanes, making those that are missing.
func (q *Queue) lanesOf(t *rules.Ticket) iter.Seq2[*lane, rules.DatacenterOption] {
	return func(yield func(*lane, rules.DatacenterOption) bool) {
		for _, place := range t.Datacenters {
			if !yield(q.lane(laneKey{place.Datacenter, t.ServerBuild}), place) {
				return
			}
		}
		if len(q.mode.CompiledConfig.Regions) == 0 {
			yield(q.lane(laneKey{build: t.ServerBuild}), rules.DatacenterOption{})
		}
	}
}

// homeOf is the lane of a ticket's nearest datacenter among those that open first.
func (q *Queue) homeOf(t *rules.Ticket) *lane {
	key := laneKey{build: t.ServerBuild}
	if len(t.Datacenters) > 0 {
		key.datacenter = slices.MinFunc(t.Datacenters, func(a, b rules.DatacenterOption) int {
			return cmp.Or(cmp.Compare(a.After, b.After), cmp.Compare(a.Ping, b.Ping))
		}).Datacenter
	}
	return q.lane(key)
}

func (q *Queue) lane(key laneKey) *lane {
	if q.lastLane == nil || q.lastLane.laneKey != key {
		q.lastLane = q.lanes[key]
		if q.lastLane == nil {
			q.lastLane = &lane{laneKey: key, due: never}
			q.lanes[key] = q.lastLane
		}
	}
	return q.lastLane
}

// add returns when the lane must be looked at for the ticket's sake.
func (l *lane) add(w *waiter, place rules.DatacenterOption) moment {
	if place.After > 0 {
		l.later.insert(w, w.queuedAt+place.After)
		return w.queuedAt + place.After
	}
	l.open.insert(w, atOnce)
	l.fresh++
	return atOnce
}

func (q *Queue) wake(l *lane, at moment) {
	if at < l.due {
		l.due = at
		q.dueLanes.set(at, l)
	}
}

// openDueLanes returns the lanes that are due, having let in the tickets to which they are now open.
func (q *Queue) openDueLanes() (lanes []*lane) {
	for timer, due := q.dueLanes.next(q.now); due; timer, due = q.dueLanes.next(q.now) {
		l := timer.value
		if timer.at != l.due {
			continue
		}
		l.due, lanes = never, append(lanes, l)
		for i := range l.later.blocks {
			if b := &l.later.blocks[i]; b.due <= q.now {
				l.letIn(b, q.now)
			}
		}
	}
	return lanes
}

func (l *lane) letIn(b *block, now moment) {
	b.due = never
	b.slots = slices.DeleteFunc(b.slots, func(s slot) bool {
		if s.state == gone {
			return true
		}
		place, _ := s.ticket.FindDatacenter(l.datacenter)
		if opensAt := s.queuedAt + place.After; opensAt > now {
			b.due = min(b.due, opensAt)
			return false
		}
		l.open.insert(s.waiter, atOnce)
		l.fresh++
		return true
	})
}

// memory is how long a lane's arrivals count towards its rate.
const memory = 20 * time.Second

// pricesOf sets a lane's prices, once a pass, by the arrivals that came before it.
func (q *Queue) pricesOf(l *lane) *prices {
	if l.pricedIn != q.passes {
		l.recent *= math.Exp(-max(0, q.now-l.countedAt).Seconds() / memory.Seconds())
		if l.fresh > 0 {
			l.arrivedAt = q.now
		}
		l.prices = q.policy.prices(l.recent, l.usualWait, q.now-l.arrivedAt)
		l.recent += float64(l.fresh)
		l.fresh = 0
		l.countedAt = q.now
		l.pricedIn = q.passes
	}
	return &l.prices
}

// noteSeated moves the usual wait towards that of a lobby's tickets.
func (l *lane) noteSeated(group []*waiter, now moment) {
	const proposals = 64
	l.seated = min(l.seated+1, proposals)
	l.usualWait += (meanWait(group, now) - l.usualWait) / time.Duration(l.seated)
}

// forgetDeparted frees the memory of tickets that have gone from places at which no pass has looked since.
func (q *Queue) forgetDeparted() {
	maps.DeleteFunc(q.lanes, func(_ laneKey, l *lane) bool {
		for _, d := range []*ladder{&l.open, &l.later, &l.starving} {
			for i := range d.blocks {
				d.blocks[i].prune()
			}
			d.tidy()
		}
		const busy = 100 // arrivals; such a lane is only empty for a moment, and its rate is worth keeping
		return len(l.open.blocks)+len(l.later.blocks) == 0 && (l.recent < busy || q.now-l.countedAt > time.Minute)
	})
	q.departed = 0
	q.lastLane = nil
}
