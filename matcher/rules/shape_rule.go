package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
)

// stackPlayerCount is the number of player IDs that checkEntries can sort without a heap allocation.
const stackPlayerCount = 32

// shapeRule requires each player to have one seat, and a new match to have teams that its Phase allows.
type shapeRule struct{ mode *Mode }

func (shapeRule) Name() string {
	return shapeRuleName
}

func (r shapeRule) Check(proposal *MatchProposal, now time.Time) string {
	if detail := checkEntries(proposal); detail != "" {
		return detail
	}

	isBackfill := proposal.MatchID != 0
	for teamIndex, vacancyCount := range proposal.Vacancies() {
		if vacancyCount < 0 || (vacancyCount > 0 && !isBackfill) {
			team := proposal.Teams[teamIndex]
			return fmt.Sprintf("team %s has %d players for %d seats", team.Name, team.Size-vacancyCount, team.Size)
		}
	}
	if isBackfill || slices.Equal(proposal.Teams, r.mode.Shape) {
		return ""
	}

	phase := r.mode.PhaseAt(proposal.OldestEntry().Wait(now))
	return r.checkPartialMatch(proposal.Teams, phase)
}

// checkEntries requires at least one entry, a valid team index in each, and no duplicate player.
func checkEntries(proposal *MatchProposal) string {
	if len(proposal.Entries) == 0 {
		return "the match has no tickets"
	}

	playerIDs := make([]string, 0, stackPlayerCount)
	for _, entry := range proposal.Entries {
		if entry.Team < 0 || entry.Team >= len(proposal.Teams) {
			return fmt.Sprintf("ticket %d has the invalid team index %d", entry.Ticket.ID, entry.Team)
		}
		for i := range entry.Ticket.Players {
			playerIDs = append(playerIDs, entry.Ticket.Players[i].ID)
		}
	}

	slices.Sort(playerIDs)
	for i := 1; i < len(playerIDs); i++ {
		if playerIDs[i] == playerIDs[i-1] {
			return fmt.Sprintf("player %q has two seats", playerIDs[i])
		}
	}
	return ""
}

// checkPartialMatch checks the teams of a new match that is not full. They must be a subsequence of phase.TeamLimits.
func (r shapeRule) checkPartialMatch(teams []model.Team, phase *Phase) string {
	// max_size_gap applies among the teams that have the same size when they are full.
	type sizeRange struct{ low, high int }
	rangeByFullSize := map[int]sizeRange{}

	for _, limits := range phase.TeamLimits {
		if len(teams) == 0 || teams[0].Name != limits.Name {
			if !limits.Optional {
				return fmt.Sprintf("team %s is missing", limits.Name)
			}
			continue
		}
		team := teams[0]
		teams = teams[1:]
		if detail := checkTeamSize(team, limits, phase.Bots); detail != "" {
			return detail
		}

		sizes, ok := rangeByFullSize[limits.Size]
		if !ok {
			sizes.low = team.Size
		}
		sizes.low = min(sizes.low, team.Size)
		sizes.high = max(sizes.high, team.Size)
		if !phase.Bots && sizes.high-sizes.low > r.mode.MaxSizeGap {
			return fmt.Sprintf("teams of %d and %d are too uneven", sizes.low, sizes.high)
		}
		rangeByFullSize[limits.Size] = sizes
	}

	if len(teams) > 0 {
		return fmt.Sprintf("team %s is unknown or out of order", teams[0].Name)
	}
	return ""
}

func checkTeamSize(team model.Team, limits TeamLimits, hasBots bool) string {
	if team.Size < limits.MinSize || team.Size > limits.Size {
		const format = "team %s has %d players, and needs %d to %d"
		return fmt.Sprintf(format, team.Name, team.Size, limits.MinSize, limits.Size)
	}

	expectedBotCount := 0
	if hasBots {
		expectedBotCount = limits.Size - team.Size
	}
	if team.Bots != expectedBotCount {
		return fmt.Sprintf("team %s may not have %d bots", team.Name, team.Bots)
	}
	return ""
}
