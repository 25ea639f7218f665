package fill

import (
	"math/rand/v2"
	"slices"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/teams"
)

// The bounds on work. A step is about one ticket looked at.
const (
	baseSteps    = 32
	stepsPerSeat = 8
	// A pass over a queue that is small enough to search to the end has the reserve for that.
	smallQueue       = 12
	smallReserve     = 400_000
	baseReserve      = 20_000
	reservePerTicket = 5
	// reserveShare is the part of what is left of the reserve that one search may have.
	reserveShare = 4
)

// search is the state of one call. A pass has one, and keeps its buffers from call to call.
type search struct {
	*SearchSession
	exclude func(*rules.Ticket) bool
	anchor  *rules.Ticket       // nil in a backfill
	given   rules.MatchProposal // the anchor, or the running match
	window  window              // of the given lobby
	lanes   []lane

	lobby   rules.MatchProposal
	vacant  []int // by team, in a backfill
	seats   int   // free in all lanes
	wanted  int   // the fewest players who must yet join
	short   bool  // whether seats may stay empty
	trimmed bool
	steps   int
	found   *rules.MatchProposal
}

// run searches the tickets with a label. A patient search goes on, with the pass's reserve, when its own steps run out.
func (s *search) run(bins []*bin, l label, patient bool) bool {
	for i := range s.lanes {
		s.lanes[i].stock(bins, l)
	}
	if s.anchor != nil {
		// The scarcest role first: it fails soonest, and has the first call on flexible players.
		slices.SortStableFunc(s.lanes, func(a, b lane) int { return a.supply*b.seats - b.supply*a.seats })
	}
	steps := baseSteps + stepsPerSeat*s.seats
	s.attempt(steps)
	for round, granted := 0, s.reserve/reserveShare; patient && s.found == nil && s.steps <= 0 && granted >= 2*steps; round++ {
		steps = min(granted, 4*steps)
		if round > 0 {
			random := rand.New(rand.NewPCG(uint64(s.now.UnixNano()), uint64(s.reserve)))
			for i := range s.lanes {
				s.lanes[i].reorder(round == 1, random)
			}
		}
		s.attempt(steps)
		granted -= steps - s.steps
		s.reserve -= steps - s.steps
	}
	return s.found != nil
}

func (s *search) attempt(steps int) {
	entries := s.lobby.Entries[:0]
	s.lobby = s.given
	s.steps = steps
	s.trimmed = false
	defer func() { s.spent += steps - s.steps }()
	s.lobby.Entries = entries
	if s.anchor != nil {
		s.seat(newItem(s.anchor), nil, s.window)
		return
	}
	s.lobby.Entries = append(s.lobby.Entries, s.given.Entries...)
	s.grow(s.window)
}

// grow fills the next seat in each way that it can, and reports whether that led to a lobby. It leaves all as it was.
func (s *search) grow(w window) bool {
	ln := s.nextLane()
	if ln == nil {
		return s.finish()
	}
	for i := range s.lanes {
		if other := &s.lanes[i]; s.due(other) > 0 && !s.reach(other, other.from, s.due(other)) {
			return false
		}
	}
	from := ln.from
	done := false
	for i := from; !done && s.steps > 0 && s.reach(ln, i, max(1, s.due(ln))); i++ {
		s.steps--
		if it := ln.drawn[i]; !it.picked && it.size <= s.seats && w.admits(it) &&
			s.mode.CanAdd(&s.lobby, it.ticket, s.now) {
			ln.from = i + 1
			it.picked = true
			done = s.seat(it, ln, w.with(it.rating, it.band))
			it.picked = false
		}
	}
	ln.from = from
	if done || s.due(ln) > 0 {
		return done
	}
	empty := ln.seats
	ln.seats = 0
	s.seats -= empty
	done = s.grow(w)
	ln.seats = empty
	s.seats += empty
	return done
}

// due is how many players a lane must find, even if all the others fill.
func (s *search) due(ln *lane) int {
	return s.wanted - (s.seats - ln.seats)
}

// nextLane is the first with a free seat or, in a running match, that of the team which is shortest of players.
func (s *search) nextLane() (next *lane) {
	for i := range s.lanes {
		if ln := &s.lanes[i]; ln.seats > 0 &&
			(next == nil || s.anchor == nil && s.vacant[ln.team] > s.vacant[next.team]) {
			next = ln
		}
	}
	return next
}

// seat adds a ticket with at least one player in a lane, if one is given, and grows on.
func (s *search) seat(it *item, ln *lane, w window) bool {
	e := rules.Entry{Ticket: it.ticket}
	if ln != nil {
		e.Team = ln.team
	}
	if it.size > s.vacant[e.Team] {
		return false
	}
	if s.mode.Roles != nil {
		e.Roles = make([]string, it.size)
	}
	s.lobby.Entries = append(s.lobby.Entries, e)
	s.vacant[e.Team] -= it.size
	s.seats -= it.size
	s.wanted -= it.size
	done := s.cast(e, 0, ln, w)
	s.lobby.Entries = s.lobby.Entries[:len(s.lobby.Entries)-1]
	s.vacant[e.Team] += it.size
	s.seats += it.size
	s.wanted += it.size
	return done
}

// cast gives roles to an entry's players from one onward, in each way. If owed is not nil, one must go to that lane.
func (s *search) cast(e rules.Entry, player int, owed *lane, w window) bool {
	players := e.Ticket.Players
	if player == len(players) {
		if s.anchor != nil && player > 1 {
			s.steps -= player
			if !teams.Fit(s.mode, s.lobby.Entries) {
				return false
			}
		}
		return s.grow(w)
	}
	take := func(ln *lane) bool {
		if ln.team != e.Team || ln.seats == 0 || owed != nil && ln != owed && player == len(players)-1 {
			return false
		}
		stillOwed := owed
		if ln == owed {
			stillOwed = nil
		}
		if e.Roles != nil {
			e.Roles[player] = s.mode.Roles[ln.role]
			s.steps--
			if s.steps < -len(players) {
				return false
			}
		}
		ln.seats--
		done := s.cast(e, player+1, stillOwed, w)
		ln.seats++
		return done
	}
	// A player with no preference goes where the need is greatest, which is the order of the lanes.
	open := []string{""}
	ranked := e.Roles != nil && len(players[player].Roles) > 0
	if ranked {
		open = s.mode.OpenRoles(&players[player], e.Wait(s.now))
	}
	for _, role := range open {
		for i := range s.lanes {
			if ln := &s.lanes[i]; (!ranked || s.mode.Roles[ln.role] == role) && take(ln) {
				return true
			}
		}
	}
	return false
}

// finish reports whether the lobby as it stands is a match. The first short lobby that is not, perhaps for uneven
// teams, is also tried without its last tickets, which backtracking would be slow to reach.
func (s *search) finish() bool {
	entries := s.lobby.Entries
	spare := -s.wanted
	trim := s.short && s.anchor != nil && !s.trimmed
	for s.trimmed = true; spare >= 0 && (s.steps > 0 || trim || s.anchor == nil && s.steps > -len(entries)); {
		if s.accept(entries) || !trim || len(entries) == 1 {
			break
		}
		entries, spare = entries[:len(entries)-1], spare-len(entries[len(entries)-1].Ticket.Players)
	}
	return s.found != nil
}

func (s *search) accept(entries []rules.Entry) bool {
	l := s.lobby
	l.Entries = slices.Clone(entries)
	if s.anchor == nil {
		s.steps -= len(entries)
		if s.mode.Validate(&l, s.now) != nil {
			return false
		}
	} else if l.Datacenter, _ = l.SelectDatacenter(s.now); !teams.Arrange(s.mode, &l, s.now, &s.steps) {
		return false
	}
	s.found = &l
	return true
}
