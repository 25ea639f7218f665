package teams

import (
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// Arrange makes a valid new match of a lobby's entries, which have their roles: it sizes the teams as the wait allows,
// splits the entries over them and settles the chosen values. It takes its work out of *steps, and gives up when they
// run out, though never before one try.
func Arrange(mode *rules.Mode, l *rules.MatchProposal, now time.Time, steps *int) bool {
	phase := mode.PhaseAt(l.OldestEntry().Wait(now))
	arranged := false
	l.Chosen = nil
	layouts(mode, phase, l, steps, func(layout []model.Team) bool {
		l.Teams = layout
		*steps -= len(l.Entries)
		if mode.Roles == nil && !mode.HasTeamExpression && mode.DeviationWeight == 0 &&
			!slices.ContainsFunc(layout, isEmpty) {
			arranged = !hopeless(mode, l, now) && Split(mode, l)
		} else {
			arranged = newDeal(mode, l).best(now, steps)
		}
		arranged = arranged && mode.Validate(l, now) == nil
		return !arranged && *steps > 0
	})
	if arranged {
		mode.ChooseValues(l, now)
	}
	return arranged
}

// hopeless reports whether some ticket of a large lobby would put its team over the gap even with the teammates who
// best offset it. An exact split takes longest to learn just that.
func hopeless(mode *rules.Mode, l *rules.MatchProposal, now time.Time) bool {
	const quickToSplit = 12
	size := l.Teams[0].Size
	if len(l.Entries) <= quickToSplit || len(l.Teams) == 1 ||
		slices.ContainsFunc(l.Teams, func(team model.Team) bool { return team.Size != size }) {
		return false
	}
	var ratings []float64
	for _, e := range l.Entries {
		for range e.Ticket.Players {
			ratings = append(ratings, mode.Strength(e)/float64(len(e.Ticket.Players)))
		}
	}
	slices.Sort(ratings)
	players := len(ratings)
	sums := make([]float64, len(ratings)+1)
	for i, rating := range ratings {
		sums[i+1] = sums[i] + rating
	}
	lead := func(team float64) float64 { return team/float64(size) - (sums[players]-team)/float64(players-size) }
	limit := mode.MaxTeamGap.At(l.OldestEntry().Wait(now)) + 2*rules.Tolerance
	return slices.ContainsFunc(l.Entries, func(e rules.Entry) bool {
		own := mode.Strength(e)
		mates := max(0, size-len(e.Ticket.Players))
		return lead(own+sums[mates]) > limit || -lead(own+sums[players]-sums[players-mates]) > limit
	})
}

func isEmpty(team model.Team) bool {
	return team.Size == 0
}

// layouts offers each way to size the teams for a lobby's players, the most even first, until try returns false.
func layouts(mode *rules.Mode, phase *rules.Phase, l *rules.MatchProposal, steps *int, try func([]model.Team) bool) {
	players := l.PlayerCount()
	if players == mode.PlayerCount() {
		try(mode.Shape)
		return
	}
	s := &sizer{phase: phase, sizes: make([]int, len(phase.TeamLimits)), gap: mode.MaxSizeGap, try: try}
	if phase.Bots {
		s.gap = mode.PlayerCount()
		if s.spread(l) && !try(s.layout()) {
			return
		}
	}
	allowed := max(*steps, 4*mode.PlayerCount())
	s.steps = allowed
	s.size(0, players)
	*steps -= allowed - s.steps
}

// sizer chooses how many people each team of a short match has.
type sizer struct {
	phase *rules.Phase
	sizes []int
	gap   int
	steps int
	try   func([]model.Team) bool
}

// spread puts each party, largest first, where there is most room. It reports whether they all fit.
func (s *sizer) spread(l *rules.MatchProposal) bool {
	parties := make([]int, len(l.Entries))
	for i, e := range l.Entries {
		parties[i] = len(e.Ticket.Players)
	}
	slices.Sort(parties)
	for _, party := range slices.Backward(parties) {
		emptiest := -1
		for i, room := range s.phase.TeamLimits {
			if s.sizes[i]+party <= room.Size &&
				(emptiest < 0 || s.sizes[i]*s.phase.TeamLimits[emptiest].Size < s.sizes[emptiest]*room.Size) {
				emptiest = i
			}
		}
		if emptiest < 0 {
			return false
		}
		s.sizes[emptiest] += party
	}
	return true
}

// size shares some players among the teams from one onward, and reports whether to go on. Teams of a kind are alike,
// so their sizes only fall.
func (s *sizer) size(team, players int) bool {
	rooms := s.phase.TeamLimits
	if team == len(rooms) {
		return players > 0 || s.try(s.layout())
	}
	room := rooms[team]
	alike := 0
	beyond := 0
	for _, later := range rooms[team:] {
		if later.Kind == room.Kind {
			alike++
		} else {
			beyond += later.Size
		}
	}
	most := min(room.Size, players)
	if team > 0 && rooms[team-1].Kind == room.Kind {
		most = min(most, s.sizes[team-1])
	}
	for size := 0; size <= most; size++ {
		if size*alike+beyond < players || (size > 0 || !room.Optional) && (size < room.MinSize || !s.even(team, size)) {
			continue
		}
		s.sizes[team] = size
		s.steps--
		if s.steps < 0 || !s.size(team+1, players-size) {
			return false
		}
	}
	return true
}

func (s *sizer) even(team, size int) bool {
	for i, other := range s.sizes[:team] {
		if other > 0 && s.phase.TeamLimits[i].Size == s.phase.TeamLimits[team].Size && abs(other-size) > s.gap {
			return false
		}
	}
	return true
}

func (s *sizer) layout() []model.Team {
	var teams []model.Team
	for i, room := range s.phase.TeamLimits {
		switch size := s.sizes[i]; {
		case s.phase.Bots:
			teams = append(teams, model.Team{Name: room.Name, Size: size, Bots: room.Size - size})
		case size > 0:
			teams = append(teams, model.Team{Name: room.Name, Size: size})
		}
	}
	return teams
}
