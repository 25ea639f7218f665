package admission

import (
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// PrivateMatchRequest is a backend's request for a match with a given roster.
type PrivateMatchRequest struct {
	GameMode string
	// Teams has the player IDs of each team, in the mode's order. A team may be short, and later teams omitted.
	Teams      [][]string
	Datacenter string
	Region     string
	Build      string
	Players    map[string]model.PlayerRequest
}

// PrivateMatchDraft is the Draft of a private match, which has one ticket for each player. Before it calls Complete,
// the caller must set the Skill and Deviation of UnratedPlayers.
type PrivateMatchDraft struct {
	Mode           *rules.Mode
	UnratedPlayers []*model.Player

	proposal *rules.MatchProposal
}

// NewPrivateMatchDraft validates the roster and builds the tickets. Each team's size is the number of its players, so
// that a short team has no vacancies to backfill.
func NewPrivateMatchDraft(
	compiledConfig *rules.CompiledConfig,
	request PrivateMatchRequest,
) (*PrivateMatchDraft, error) {
	mode, err := compiledConfig.FindMode(request.GameMode)
	if err != nil {
		return nil, err
	}
	if err := validateRoster(mode, request); err != nil {
		return nil, err
	}
	region, err := resolvePrivateMatchRegion(compiledConfig, request)
	if err != nil {
		return nil, err
	}

	proposal := &rules.MatchProposal{Datacenter: request.Datacenter}
	for _, team := range mode.Shape {
		proposal.Teams = append(proposal.Teams, model.Team{Name: team.Name})
	}

	draft := &PrivateMatchDraft{Mode: mode, proposal: proposal}
	for teamIndex, playerIDs := range request.Teams {
		proposal.Teams[teamIndex].Size = len(playerIDs)
		for _, playerID := range playerIDs {
			ticket, unratedPlayers, err := buildTicket(mode, &model.TicketRequest{
				Region:    region,
				Build:     request.Build,
				PlayerIDs: []string{playerID},
				Players:   map[string]model.PlayerRequest{playerID: request.Players[playerID]},
			})
			if err != nil {
				return nil, err
			}
			proposal.Entries = append(proposal.Entries, rules.Entry{Ticket: ticket, Team: teamIndex})
			draft.UnratedPlayers = append(draft.UnratedPlayers, unratedPlayers...)
		}
	}
	return draft, nil
}

// Complete prepares each ticket, and gives each player their preferred role. The mode's rules are not applied between
// the tickets of a private match.
func (d *PrivateMatchDraft) Complete(now time.Time) (*rules.MatchProposal, error) {
	for i := range d.proposal.Entries {
		entry := &d.proposal.Entries[i]
		if err := PrepareTicket(d.Mode, entry.Ticket); err != nil {
			return nil, err
		}
		if roles := entry.Ticket.Players[0].Roles; d.Mode.Roles != nil && len(roles) > 0 {
			entry.Roles = roles[:1]
		}
	}

	d.Mode.ChooseValues(d.proposal, now)
	return d.proposal, nil
}

func validateRoster(mode *rules.Mode, request PrivateMatchRequest) error {
	if len(request.Teams) > len(mode.Shape) {
		return newFieldError(model.CodeInvalid, "teams", "the mode has %d teams", len(mode.Shape))
	}

	var roster []string
	for teamIndex, playerIDs := range request.Teams {
		team := mode.Shape[teamIndex]
		if len(playerIDs) > team.Size {
			return newFieldError(model.CodePartyTooLarge, "teams", "team %s has %d seats", team.Name, team.Size)
		}
		for _, playerID := range playerIDs {
			if slices.Contains(roster, playerID) {
				return newFieldError(model.CodeInvalid, "teams", "%.128q is listed twice", playerID)
			}
			roster = append(roster, playerID)
		}
	}
	if len(roster) == 0 {
		return newFieldError(model.CodeInvalid, "teams", "must name at least one player")
	}

	for playerID := range request.Players {
		if !slices.Contains(roster, playerID) {
			return newFieldError(model.CodeInvalid, "players", "%.128q is not in teams", playerID)
		}
	}
	return nil
}

// resolvePrivateMatchRegion returns the region of request.Datacenter, or request.Region if no datacenter is given.
func resolvePrivateMatchRegion(compiledConfig *rules.CompiledConfig, request PrivateMatchRequest) (string, error) {
	datacenter := request.Datacenter
	if datacenter == "" {
		return request.Region, nil
	}

	region, isConfigured := compiledConfig.GetRegion(datacenter)
	if !isConfigured {
		return "", newFieldError(model.CodeUnknownDatacenter, "datacenter", "there is no datacenter %.64q", datacenter)
	}
	if request.Region != "" && request.Region != region {
		return "", newFieldError(model.CodeInvalid, "region", "the datacenter is in %s", region)
	}
	if err := rules.ValidateText("datacenter", datacenter); err != nil {
		return "", err
	}
	return region, nil
}
