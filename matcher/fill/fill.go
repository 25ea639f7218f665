package fill

import (
	"cmp"
	"slices"

	"github.com/muster/muster/matcher/rules"
)

const (
	// deepBin is the size from which a bin is searched by label first.
	deepBin = 128
	// mostTried bounds the labels, and the datacenters of a ticket that names none, which one search tries.
	mostTried = 8
)

// SearchAround returns a valid new match with the anchor in it, or nil. It is full if it can be, and otherwise as short as
// the anchor's wait allows. Exclude may be nil.
func (p *SearchSession) SearchAround(anchor *rules.Ticket, exclude func(*rules.Ticket) bool) *rules.MatchProposal {
	s := p.newSearch(exclude)
	s.given = (rules.MatchProposal{Entries: s.given.Entries[:0]})
	if !p.mode.CanAdd(&s.given, anchor, p.now) {
		return nil
	}
	wait := anchor.Wait(p.now)
	phase := p.mode.PhaseAt(wait)
	s.anchor = anchor
	s.given.Entries = append(s.given.Entries, rules.Entry{Ticket: anchor})
	s.window = wideOpen.with(anchor.Rating, p.mode.Band(anchor, wait))
	for role := range phase.TeamLimits[0].Seats {
		seats := 0
		for _, room := range phase.TeamLimits {
			seats += room.Seats[role]
		}
		s.addLane(0, role, seats, anchor.Rating)
	}
	s.vacant = append(s.vacant[:0], s.seats)
	return s.complete(anchor, p.placesOf(anchor), phase.MinPlayers)
}

// placesOf are the datacenters that are open to a ticket, nearest first.
func (p *SearchSession) placesOf(t *rules.Ticket) []string {
	if t.AnyDatacenter {
		return append([]string{anywhere}, p.datacenters[:min(mostTried, len(p.datacenters))]...)
	}
	places := append(make([]rules.DatacenterOption, 0, 16), t.Datacenters...)
	slices.SortStableFunc(places, func(a, b rules.DatacenterOption) int { return cmp.Compare(a.Ping, b.Ping) })
	names := make([]string, 0, len(places))
	for _, place := range places {
		if t.Wait(p.now) >= place.After {
			names = append(names, place.Datacenter)
		}
	}
	return names
}

// Backfill returns a copy of a running match with newcomers in all its free seats or else in some, or nil. Each team
// gets the ratings that bring it nearest to the others. Exclude may be nil.
func (p *SearchSession) Backfill(open *rules.MatchProposal, exclude func(*rules.Ticket) bool) *rules.MatchProposal {
	if len(open.Entries) == 0 {
		return nil
	}
	s := p.newSearch(exclude)
	s.given = *open
	s.window = wideOpen
	s.vacant = open.Vacancies()
	s.given.Entries = slices.Clone(open.Entries)
	for _, e := range open.Entries {
		s.window = s.window.with(e.Ticket.Rating, p.mode.Band(e.Ticket, e.Wait(p.now)))
	}
	ratings := p.ratingsToEven(open)
	for team, vacant := range s.vacant {
		free := []int{vacant}
		if p.mode.Roles != nil && vacant > 0 {
			free = p.mode.FreeSeats(open, team)
		}
		for role, seats := range free {
			s.addLane(team, role, min(seats, vacant), min(max(ratings[team], s.window.floor), s.window.ceiling))
		}
	}
	if s.seats == 0 {
		return nil
	}
	return s.complete(open.Entries[0].Ticket, []string{open.Datacenter}, 1)
}

// ratingsToEven is, for each team, the rating of newcomers that would give it the mean of the full teams or, with none
// full, of everybody.
func (p *SearchSession) ratingsToEven(l *rules.MatchProposal) []float64 {
	vacant := l.Vacancies()
	sums := make([]float64, len(l.Teams))
	var all, full, inFull float64
	for _, e := range l.Entries {
		strength := p.mode.Strength(e)
		sums[e.Team] += strength
		all += strength
		if vacant[e.Team] == 0 {
			full += strength
			inFull += float64(len(e.Ticket.Players))
		}
	}
	goal := all / float64(l.PlayerCount())
	if inFull > 0 {
		goal = full / inFull
	}
	for team, sum := range sums {
		sums[team] = (goal*float64(l.Teams[team].Size) - sum) / float64(max(1, vacant[team]))
	}
	return sums
}

func (p *SearchSession) newSearch(exclude func(*rules.Ticket) bool) *search {
	p.shelve()
	s := &p.search
	s.SearchSession = p
	s.exclude = exclude
	s.anchor = nil
	s.lanes = s.lanes[:0]
	s.seats = 0
	s.found = nil
	return s
}

func (s *search) addLane(team, role, seats int, rating float64) {
	if seats > 0 {
		s.lanes = slices.Grow(s.lanes, 1)[:len(s.lanes)+1] // with the buffers of an earlier search
		ln := &s.lanes[len(s.lanes)-1]
		ln.team = team
		ln.role = role
		ln.seats = seats
		ln.rating = rating
		s.seats += seats
	}
}

// complete looks in each datacenter for tickets like a member: for all the seats, and then for the least.
func (s *search) complete(member *rules.Ticket, datacenters []string, least int) *rules.MatchProposal {
	for _, wanted := range slices.Compact([]int{s.seats, least}) {
		s.wanted = wanted
		s.short = wanted < s.seats
		for _, datacenter := range datacenters {
			bins := make([]*bin, 0, 2)
			for _, name := range slices.Compact([]string{datacenter, anywhere}) {
				if b := s.bins[binKey{member.ServerBuild, member.PartitionKey, name}]; b != nil {
					bins = append(bins, b)
				}
			}
			rule, values := s.narrowest(bins, member)
			for _, value := range values {
				if s.run(bins, label{rule, value}, false) {
					return s.found
				}
			}
			if s.run(bins, everything, true) {
				return s.found
			}
		}
	}
	return nil
}

// narrowest picks the rule under which a member seeks the fewest tickets of a deep bin, and the labels that it seeks.
func (s *search) narrowest(bins []*bin, member *rules.Ticket) (rule int, values []string) {
	if len(bins) == 0 || bins[0].tickets < deepBin {
		return 0, nil
	}
	fewest := 0
	for i := range s.mode.IndexCount() {
		sought := s.mode.LookupKeys(&s.given, member, i)
		sought = sought[:min(mostTried, len(sought))]
		if len(sought) == 0 {
			continue
		}
		tickets := 0
		for role := range bins[0].roles {
			if part := bins[0].roles[role][firstChoice].part(label{i, sought[0]}); part != nil {
				tickets += len(part.rising.items)
			}
		}
		if values == nil || tickets < fewest {
			rule = i
			values = sought
			fewest = tickets
		}
	}
	return rule, values
}
