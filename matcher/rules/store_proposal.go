package rules

import (
	"time"

	"github.com/muster/muster/db/model"
)

// BuildProposal converts a planned match or backfill to the form that the store commits. It does not validate it.
func (m *Mode) BuildProposal(planned *MatchProposal) model.Proposal {
	proposal := model.Proposal{
		MatchID:  planned.MatchID,
		Revision: planned.Revision,
		Tickets:  make([]model.ProposedTicket, 0, len(planned.Entries)),
	}
	for _, entry := range planned.Entries {
		if entry.IsSeated() {
			continue
		}
		proposal.Tickets = append(proposal.Tickets, model.ProposedTicket{
			ID:           entry.Ticket.ID,
			QueuedAt:     entry.Ticket.QueuedAt,
			StoredRating: entry.Ticket.StoredRating,
			Players:      entry.Ticket.Players,
			Team:         entry.Team,
			Roles:        entry.Roles,
		})
	}
	if planned.MatchID != 0 {
		return proposal
	}

	oldestTicket := planned.OldestEntry().Ticket
	proposal.ConfigVersion = m.CompiledConfig.Version
	proposal.GameMode = m.Name
	proposal.Settings = m.GetMatchSettings()
	proposal.Region = oldestTicket.Region
	proposal.Build = oldestTicket.ServerBuild
	proposal.Datacenter = planned.Datacenter
	proposal.CandidateDatacenters = planned.ListCandidateDatacenters()
	proposal.Setup = planned.Setup
	proposal.Quality = model.MatchQuality(m.MeasureQuality(planned))
	return proposal
}

// BuildPrivateProposal is BuildProposal for a roster that a backend chose. It sets the QueuedAt of the tickets to now.
// If roster.Datacenter is set, the match may use only that datacenter, whatever the players' pings.
func (m *Mode) BuildPrivateProposal(roster *MatchProposal, now time.Time) (model.Proposal, error) {
	for _, entry := range roster.Entries {
		entry.Ticket.QueuedAt = now
	}
	proposal := m.BuildProposal(roster)
	proposal.Private = true

	if roster.Datacenter != "" {
		proposal.CandidateDatacenters = []model.CandidateDatacenter{{Datacenter: roster.Datacenter, Ping: model.NoPing}}
		return proposal, nil
	}
	if len(proposal.CandidateDatacenters) == 0 {
		err := model.NewError(model.CodePingTooHigh, "no datacenter is within max_ping of every player; specify one")
		return model.Proposal{}, err.WithField("datacenter")
	}
	proposal.Datacenter, _ = roster.SelectDatacenter(now)
	return proposal, nil
}
