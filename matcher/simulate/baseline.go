package simulate

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/teams"
)

const (
	// greedyPassInterval is the period of a typical greedy matchmaker's loop.
	greedyPassInterval = time.Second
	// maxCompletionAttempts is how many candidates for the last seats of a match are tried before the match is dropped.
	maxCompletionAttempts = 8
)

// greedyMatcher is a baseline for the planner. In each pass it builds a match around each ticket, oldest first.
//
// So that the comparison is fair, it differs from the planner only in which tickets it groups and when: it tries each
// datacenter, skips parties that would not fit, splits teams optimally, and tries other candidates if the team gap is
// too wide. It forms only full matches, and does not support roles.
type greedyMatcher struct {
	mode *rules.Mode
	// prefersNearest orders candidates by rating distance instead of by age.
	prefersNearest bool
	tickets        map[int64]*rules.Ticket
	nextPassAt     time.Time
}

// candidate is a queued ticket during one pass.
type candidate struct {
	*rules.Ticket
	band      float64
	isMatched bool
}

// newFirstFitMatcher returns the most common algorithm: the oldest ticket takes the oldest compatible tickets.
func newFirstFitMatcher(mode *rules.Mode) Matcher {
	return &greedyMatcher{mode: mode, tickets: map[int64]*rules.Ticket{}}
}

// newNearestMatcher returns a matcher in which the oldest ticket takes the compatible tickets nearest in rating.
func newNearestMatcher(mode *rules.Mode) Matcher {
	return &greedyMatcher{mode: mode, prefersNearest: true, tickets: map[int64]*rules.Ticket{}}
}

func (g *greedyMatcher) Add(ticket *rules.Ticket) {
	g.tickets[ticket.ID] = ticket
}

func (g *greedyMatcher) Remove(id int64) {
	delete(g.tickets, id)
}

func (g *greedyMatcher) Plan(input plan.Input) []*rules.MatchProposal {
	now := input.Now
	if now.Before(g.nextPassAt) {
		return nil
	}
	g.nextPassAt = now.Truncate(greedyPassInterval).Add(greedyPassInterval)

	pass := &greedyPass{greedyMatcher: g, now: now, candidatesByDatacenter: map[string][]*candidate{}}
	for _, id := range slices.Sorted(maps.Keys(g.tickets)) {
		ticket := g.tickets[id]
		band := g.mode.Band(ticket, ticket.Wait(now)) + rules.Tolerance
		pass.candidatesByAge = append(pass.candidatesByAge, &candidate{Ticket: ticket, band: band})
	}

	var proposals []*rules.MatchProposal
	for _, anchor := range pass.candidatesByAge {
		if anchor.isMatched {
			continue
		}
		if proposal := pass.findMatch(anchor); proposal != nil {
			pass.markMatched(proposal)
			proposals = append(proposals, proposal)
		}
	}
	return proposals
}

// greedyPass is the state of one call to Plan.
type greedyPass struct {
	*greedyMatcher
	now time.Time
	// candidatesByAge is sorted by ticket ID, which in a simulation increases with time.
	candidatesByAge []*candidate
	// candidatesByDatacenter caches the results of getCandidates.
	candidatesByDatacenter map[string][]*candidate
}

// findMatch returns a match that contains anchor, or nil. First-fit uses the first datacenter that has one; nearest
// uses the datacenter whose match has the smallest spread.
func (p *greedyPass) findMatch(anchor *candidate) *rules.MatchProposal {
	var best *rules.MatchProposal
	for _, datacenter := range listAllowedDatacenters(anchor.Ticket, p.now) {
		proposal := p.fillMatch(anchor, p.getCandidates(datacenter))
		if proposal == nil {
			continue
		}
		if !p.prefersNearest {
			return proposal
		}
		if best == nil || p.mode.MeasureQuality(proposal).Spread < p.mode.MeasureQuality(best).Spread {
			best = proposal
		}
	}
	return best
}

func (p *greedyPass) markMatched(proposal *rules.MatchProposal) {
	compareID := func(other *candidate, id int64) int { return cmp.Compare(other.ID, id) }
	for _, entry := range proposal.Entries {
		index, _ := slices.BinarySearchFunc(p.candidatesByAge, entry.Ticket.ID, compareID)
		p.candidatesByAge[index].isMatched = true
	}
}

// getCandidates returns the tickets that may use datacenter, sorted by rating if prefersNearest and otherwise by age.
func (p *greedyPass) getCandidates(datacenter string) []*candidate {
	if cached, ok := p.candidatesByDatacenter[datacenter]; ok {
		return cached
	}

	candidates := slices.DeleteFunc(slices.Clone(p.candidatesByAge), func(other *candidate) bool {
		option, isUsable := other.FindDatacenter(datacenter)
		return !isUsable || option.After > other.Wait(p.now)
	})
	if p.prefersNearest {
		slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(a.Rating, b.Rating) })
	}
	p.candidatesByDatacenter[datacenter] = candidates
	return candidates
}

// fillMatch adds candidates to anchor in order of preference, and returns the first valid full match, or nil.
func (p *greedyPass) fillMatch(anchor *candidate, candidates []*candidate) *rules.MatchProposal {
	group := []*candidate{anchor}
	vacancyCount := p.mode.PlayerCount() - len(anchor.Players)
	if vacancyCount == 0 {
		return p.buildProposal(group)
	}

	preferred := slices.Values(candidates)
	if p.prefersNearest {
		preferred = iterateByDistance(anchor, candidates)
	}

	attemptCount := 0
	for next := range preferred {
		if next.isMatched || next == anchor || len(next.Players) > vacancyCount || !p.canAdd(group, next) {
			continue
		}
		if len(next.Players) < vacancyCount {
			group = append(group, next)
			vacancyCount -= len(next.Players)
			continue
		}

		if proposal := p.buildProposal(append(group, next)); proposal != nil {
			return proposal
		}
		attemptCount++
		if attemptCount == maxCompletionAttempts {
			break
		}
	}
	return nil
}

// canAdd checks the skill bands, the build and the party sizes of group with next.
func (p *greedyPass) canAdd(group []*candidate, next *candidate) bool {
	isOutOfBand := func(member *candidate) bool {
		return math.Abs(member.Rating-next.Rating) > min(member.band, next.band)
	}
	if slices.ContainsFunc(group, isOutOfBand) || next.ServerBuild != group[0].ServerBuild {
		return false
	}
	return len(next.Players) == 1 || p.canPackIntoTeams(append(group, next))
}

// canPackIntoTeams uses first-fit decreasing: each party, largest first, goes to the first team with enough seats.
func (p *greedyPass) canPackIntoTeams(group []*candidate) bool {
	emptyMatch := rules.MatchProposal{Setup: model.Setup{Teams: p.mode.Shape}}
	vacancies := emptyMatch.Vacancies()
	largestFirst := slices.SortedFunc(slices.Values(group), func(a, b *candidate) int {
		return cmp.Compare(len(b.Players), len(a.Players))
	})

	for _, party := range largestFirst {
		teamIndex := slices.IndexFunc(vacancies, func(count int) bool { return count >= len(party.Players) })
		if teamIndex < 0 {
			return false
		}
		vacancies[teamIndex] -= len(party.Players)
	}
	return true
}

// buildProposal splits group into teams. It returns nil if the result is not a valid match.
func (p *greedyPass) buildProposal(group []*candidate) *rules.MatchProposal {
	proposal := &rules.MatchProposal{Setup: model.Setup{Teams: p.mode.Shape}}
	for _, member := range group {
		proposal.Entries = append(proposal.Entries, rules.Entry{Ticket: member.Ticket})
	}
	proposal.Datacenter, _ = proposal.SelectDatacenter(p.now)

	isSplit := teams.Split(p.mode, proposal)
	if !isSplit || p.mode.Validate(proposal, p.now) != nil {
		return nil
	}
	return proposal
}

// listAllowedDatacenters returns the datacenters that ticket may use at now. For AnyDatacenter it returns one empty name.
func listAllowedDatacenters(ticket *rules.Ticket, now time.Time) []string {
	if ticket.AnyDatacenter {
		return []string{""}
	}

	var datacenters []string
	for _, option := range ticket.Datacenters {
		if option.After <= ticket.Wait(now) {
			datacenters = append(datacenters, option.Datacenter)
		}
	}
	return datacenters
}

// iterateByDistance yields the elements of byRating that are within the band of anchor, nearest first.
func iterateByDistance(anchor *candidate, byRating []*candidate) iter.Seq[*candidate] {
	return func(yield func(*candidate) bool) {
		above, _ := slices.BinarySearchFunc(byRating, anchor.Rating, func(other *candidate, rating float64) int {
			return cmp.Compare(other.Rating, rating)
		})
		below := above - 1

		for below >= 0 || above < len(byRating) {
			isAboveNearer := below < 0 ||
				(above < len(byRating) && byRating[above].Rating-anchor.Rating <= anchor.Rating-byRating[below].Rating)

			var next *candidate
			if isAboveNearer {
				next = byRating[above]
				above++
			} else {
				next = byRating[below]
				below--
			}
			if math.Abs(next.Rating-anchor.Rating) > anchor.band || !yield(next) {
				return
			}
		}
	}
}
