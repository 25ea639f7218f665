// Package plan decides who plays together. It is pure: tickets and a time go in, and lobbies come out.
//
// Tickets wait in lanes, one for each datacenter and build, in order of rating. Each pass:
//
//  1. Fills the free seats of running matches.
//  2. Rescues long waiters: it searches around each, and may hold the tickets found until their limits allow the match.
//     Where partners pass too few at a time, it gathers them.
//  3. Cuts into lobbies those stretches of the lanes that an arrival or the clock has changed. A lobby is ripe once
//     its players' waits are worth more than its faults cost, and a dynamic programme takes the best set of ripe ones.
//     Where waits are long, a second cut looks ahead, and may put a lobby that is nearly legal in a ripe one's place.
//
// A mode with rules beyond band, ping and team gap has step 3 done by package fill, oldest ticket first.
//
// It is not optimal: lanes are cut one after another, the lobbies of one round do not interleave, and every search
// is bounded.
package plan

import (
	"cmp"
	"math"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// moment is a time, counted from a queue's epoch.
type moment = time.Duration

const (
	atOnce moment = math.MinInt64
	never  moment = math.MaxInt64
)

// Queue is the waiting tickets of one mode, as one matcher sees them. It is not safe for concurrent use.
type Queue struct {
	mode   *rules.Mode
	policy policy
	epoch  time.Time

	waiters  map[int64]*waiter
	departed int // since the lanes were last cleared of such
	lanes    map[laneKey]*lane
	lastLane *lane
	dueLanes timers[*lane]
	rescues  timers[*waiter]
	holds    timers[*hold]
	ruled    *ruled // nil for a plain mode
	offers   map[int64]offer
	cutter   cutter
	scratch  rescueScratch

	passes  int
	pass    Input
	now     moment
	taken   []*waiter
	lobbies []*rules.MatchProposal
}

// Input is what one call of Plan is told.
type Input struct {
	Now time.Time
	// Owns says whether this matcher leases a ticket's pool; nil stands for all. A lobby is proposed only by the
	// owner of its oldest newcomer. The answer may change from one pass to the next.
	Owns func(*rules.Ticket) bool
	// Open are the running matches with seats on offer. They are filled before new ones are opened.
	Open []*rules.MatchProposal
}

func (p *Input) owns(t *rules.Ticket) bool {
	return p.Owns == nil || p.Owns(t)
}

type state uint8

const (
	free  state = iota
	held        // for a rescue
	taken       // until the next pass
	gone
)

// waiter is a ticket in a queue. It fills one cache line, with all that a pass needs of most tickets: a deep queue is
// walked in order of rating, in which each ticket read would be several trips to memory.
type waiter struct {
	ticket   *rules.Ticket // nil once gone
	id       int64
	queuedAt moment
	rating   float64
	strength float64
	size     int32
	state    state
	anywhere bool
	roams    bool      // it has several places
	setbacks *setbacks // nil for the many who meet none
}

// setbacks is what is remembered of a ticket that was not simply matched.
type setbacks struct {
	starving    bool
	rescueAt    moment // the next attempt
	restUntil   moment // before which no arrival brings on an attempt
	hold        *hold
	passers     *passers
	retryAt     moment // the next search, in a mode that is not plain
	balkedUntil moment // a lobby that began with this ticket could not be split
	yieldedAt   moment // when a lobby that it leads was first left to its owner
}

func (w *waiter) troubles() *setbacks {
	if w.setbacks == nil {
		w.setbacks = &setbacks{rescueAt: never, restUntil: atOnce, balkedUntil: atOnce, yieldedAt: never}
	}
	return w.setbacks
}

func (w *waiter) older(other *waiter) bool {
	return w.queuedAt < other.queuedAt || w.queuedAt == other.queuedAt && w.id < other.id
}

func byAge(a, b *waiter) int {
	return cmp.Or(cmp.Compare(a.queuedAt, b.queuedAt), cmp.Compare(a.id, b.id))
}

// NewQueue returns an empty queue.
func NewQueue(mode *rules.Mode) *Queue {
	q := &Queue{mode: mode, policy: newPolicy(mode), waiters: map[int64]*waiter{}, lanes: map[laneKey]*lane{}}
	q.cutter = newCutter(mode, &q.policy)
	if !mode.HasOnlyBuiltinRules() {
		q.ruled = newRuled(mode)
	}
	return q
}

// Add queues an admitted ticket, unless it is there already.
func (q *Queue) Add(t *rules.Ticket) {
	if q.waiters[t.ID] != nil {
		return
	}
	if len(q.lanes) == 0 && q.epoch.IsZero() {
		q.epoch = t.QueuedAt
	}
	w := &waiter{
		ticket:   t,
		id:       t.ID,
		queuedAt: t.QueuedAt.Sub(q.epoch),
		rating:   t.Rating,
		strength: q.mode.Strength(rules.Entry{Ticket: t}),
		size:     int32(len(t.Players)),
		anywhere: t.AnyDatacenter,
		roams:    len(t.Datacenters) > 1,
	}
	q.waiters[t.ID] = w
	q.policy.observe(t.Rating)
	for l, place := range q.lanesOf(t) {
		q.wake(l, l.add(w, place))
		q.alertStarving(l, w)
	}
	if q.ruled != nil {
		q.ruled.add(w)
	}
}

// Remove forgets a ticket, if it is there.
func (q *Queue) Remove(id int64) {
	w := q.waiters[id]
	if w == nil {
		return
	}
	delete(q.waiters, id)
	q.unhold(w)
	w.state = gone
	w.ticket = nil
	w.setbacks = nil
	if q.ruled != nil {
		q.ruled.index.Remove(id)
	}
	q.departed++
	if q.departed > len(q.waiters)+1024 {
		q.forgetDeparted()
	}
}

// Len is the number of tickets.
func (q *Queue) Len() int {
	return len(q.waiters)
}

// Plan proposes lobbies that share no ticket. The tickets stay queued until they are removed.
func (q *Queue) Plan(pass Input) []*rules.MatchProposal {
	if len(q.waiters) == 0 {
		return nil
	}
	q.passes++
	q.pass = pass
	q.now = pass.Now.Sub(q.epoch)
	q.lobbies = nil
	for _, w := range q.taken {
		if w.state == taken {
			q.restore(w)
		}
	}
	clear(q.taken)
	q.taken = q.taken[:0]

	lanes := q.openDueLanes()
	q.backfill()
	q.seatHolds()
	effort := rescueEffort
	q.rescueDue(&effort)
	if q.ruled != nil {
		q.planRuled()
	}
	allowance := timedTickets
	for _, l := range lanes {
		q.sweep(l, &allowance)
	}
	q.rescueDue(&effort)
	return q.lobbies
}

// restore puts a ticket that was held or proposed back in play.
func (q *Queue) restore(w *waiter) {
	w.state = free
	for l := range q.lanesOf(w.ticket) {
		l.open.touch(w)
		q.wake(l, atOnce)
	}
	if w.setbacks != nil && w.setbacks.starving {
		q.scheduleRescue(w, q.now)
	}
	if q.ruled != nil {
		q.ruled.retry(w)
	}
}

// yieldFor is how long a lobby is left to its owner. After that the owner is taken to see things otherwise, and the
// lobby's other tickets are planned without its oldest.
const yieldFor = 2 * time.Second

// propose takes a lobby's newcomers out of the pass, and returns the lobby from it if it is this matcher's.
func (q *Queue) propose(proposal *rules.MatchProposal, newcomers []*waiter) {
	oldest := newcomers[0]
	for _, w := range newcomers[1:] {
		if w.older(oldest) {
			oldest = w
		}
	}
	if q.pass.owns(oldest.ticket) {
		q.lobbies = append(q.lobbies, proposal)
	} else if s := oldest.troubles(); s.yieldedAt == never {
		s.yieldedAt = q.now
	} else if q.now-s.yieldedAt > yieldFor {
		newcomers = []*waiter{oldest}
	}
	for _, w := range newcomers {
		w.state = taken
	}
	q.taken = append(q.taken, newcomers...)
}

// proposeFound proposes a lobby that package fill made, and returns the tickets that this takes.
func (q *Queue) proposeFound(proposal *rules.MatchProposal) []*waiter {
	before := len(q.taken)
	if newcomers := q.newcomers(proposal); len(newcomers) > 0 {
		q.propose(proposal, newcomers)
	}
	return q.taken[before:]
}

func (q *Queue) newcomers(proposal *rules.MatchProposal) []*waiter {
	newcomers := make([]*waiter, 0, len(proposal.Entries))
	for _, e := range proposal.Entries {
		if w := q.waiters[e.Ticket.ID]; w != nil && !e.IsSeated() {
			newcomers = append(newcomers, w)
		}
	}
	return newcomers
}
