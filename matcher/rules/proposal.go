package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
)

// MatchProposal is a new match or a backfill. In a new match no entry is seated. A backfill has the seated entries of
// a stored match, and the entries to add to it.
type MatchProposal struct {
	// MatchID and Revision identify the stored match that a backfill extends. They are zero for a new match.
	MatchID  int64
	Revision int32
	// Datacenter is empty only if every ticket has AnyDatacenter.
	Datacenter string
	model.Setup
	Entries []Entry
}

// Entry is a ticket on a team.
type Entry struct {
	// Ticket omits the players of a seated party who have left the match.
	Ticket *Ticket
	// Team is an index into MatchProposal.Teams.
	Team int
	// Roles has the role of each of Ticket.Players, in a mode with roles.
	Roles []string
	// SeatedAt is when the ticket entered the stored match. It is zero for a ticket that the proposal adds.
	SeatedAt time.Time
}

// IsSeated reports whether the ticket is already in the stored match.
func (e Entry) IsSeated() bool {
	return !e.SeatedAt.IsZero()
}

// Wait returns the wait that determines the entry's limits. It stops increasing when the entry is seated.
func (e Entry) Wait(now time.Time) time.Duration {
	return e.Ticket.Wait(cmp.Or(e.SeatedAt, now))
}

// Skill returns the rating of one of the entry's players in their assigned role.
func (e Entry) Skill(playerIndex int) float64 {
	if e.Roles == nil {
		return e.Ticket.Players[playerIndex].Skill
	}
	return e.Ticket.Players[playerIndex].SkillForRole(e.Roles[playerIndex])
}

// OldestEntry returns the entry that was queued first.
func (p *MatchProposal) OldestEntry() Entry {
	oldest := p.Entries[0]
	for _, entry := range p.Entries[1:] {
		if entry.Ticket.IsOlderThan(oldest.Ticket) {
			oldest = entry
		}
	}
	return oldest
}

// PlayerCount returns the number of players in the proposal, without bots.
func (p *MatchProposal) PlayerCount() int {
	playerCount := 0
	for _, entry := range p.Entries {
		playerCount += len(entry.Ticket.Players)
	}
	return playerCount
}

// Vacancies returns the number of free seats on each team.
func (p *MatchProposal) Vacancies() []int {
	vacancies := make([]int, len(p.Teams))
	for i, team := range p.Teams {
		vacancies[i] = team.Size
	}
	for _, entry := range p.Entries {
		vacancies[entry.Team] -= len(entry.Ticket.Players)
	}
	return vacancies
}

// ListCandidateDatacenters returns the datacenters that every ticket may use now or later, sorted by their highest
// ping. If every ticket has AnyDatacenter, it returns one candidate with an empty name.
func (p *MatchProposal) ListCandidateDatacenters() []model.CandidateDatacenter {
	restrictedIndex := slices.IndexFunc(p.Entries, func(entry Entry) bool { return !entry.Ticket.AnyDatacenter })
	if restrictedIndex < 0 {
		return []model.CandidateDatacenter{{Ping: model.NoPing}}
	}

	var candidates []model.CandidateDatacenter
	for _, option := range p.Entries[restrictedIndex].Ticket.Datacenters {
		if candidate, ok := p.evaluateDatacenter(option.Datacenter); ok {
			candidates = append(candidates, candidate)
		}
	}
	slices.SortStableFunc(candidates, func(a, b model.CandidateDatacenter) int {
		return cmp.Or(cmp.Compare(a.Ping, b.Ping), a.OpensAt.Compare(b.OpensAt))
	})
	return candidates
}

// SelectDatacenter returns the first of ListCandidateDatacenters that every ticket may use at now.
func (p *MatchProposal) SelectDatacenter(now time.Time) (string, bool) {
	for _, candidate := range p.ListCandidateDatacenters() {
		if !candidate.OpensAt.After(now) {
			return candidate.Datacenter, true
		}
	}
	return "", false
}

// evaluateDatacenter returns the highest ping to datacenter and the time from which every ticket may use it. It returns
// false if some ticket never may.
func (p *MatchProposal) evaluateDatacenter(datacenter string) (model.CandidateDatacenter, bool) {
	candidate := model.CandidateDatacenter{Datacenter: datacenter, Ping: model.NoPing}
	for _, entry := range p.Entries {
		option, isUsable := entry.Ticket.FindDatacenter(datacenter)
		if !isUsable {
			return model.CandidateDatacenter{}, false
		}

		candidate.Ping = max(candidate.Ping, option.Ping)
		opensAt := entry.Ticket.QueuedAt.Add(option.After)
		if option.After > 0 && opensAt.After(candidate.OpensAt) {
			candidate.OpensAt = opensAt
		}
	}
	return candidate, true
}
