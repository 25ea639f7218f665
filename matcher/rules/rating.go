package rules

import (
	"math"
	"time"
)

// Quality measures how balanced a match is.
type Quality struct {
	// Spread is the highest ticket rating minus the lowest.
	Spread float64
	// Gap is the highest rating of a team with players minus the lowest.
	Gap float64
	// TeamRatings has each team's mean rating, including party bonuses. It is 0 for a team without players.
	TeamRatings []float64
}

// Band returns the largest rating difference that ticket accepts after wait.
func (m *Mode) Band(ticket *Ticket, wait time.Duration) float64 {
	return m.SkillBand.At(wait) + ticket.BandExtension
}

// PartyBonus returns what a party of partySize adds to its rating, and to each of its members when teams are balanced.
func (m *Mode) PartyBonus(partySize int) float64 {
	return m.PremadeBonus * float64(partySize-1)
}

// Strength returns what entry adds to the sum of its team's ratings.
func (m *Mode) Strength(entry Entry) float64 {
	var sum float64
	for i := range entry.Ticket.Players {
		sum += entry.Skill(i) + m.PartyBonus(len(entry.Ticket.Players)) + entry.Ticket.PartyRatingOffset
	}
	return sum
}

// MeasureQuality returns the Quality of proposal.
func (m *Mode) MeasureQuality(proposal *MatchProposal) Quality {
	teamRatings := make([]float64, len(proposal.Teams))
	playerCounts := make([]int, len(proposal.Teams))
	minRating := math.Inf(1)
	maxRating := math.Inf(-1)
	for _, entry := range proposal.Entries {
		minRating = min(minRating, entry.Ticket.Rating)
		maxRating = max(maxRating, entry.Ticket.Rating)
		teamRatings[entry.Team] += m.Strength(entry)
		playerCounts[entry.Team] += len(entry.Ticket.Players)
	}

	minTeamRating := math.Inf(1)
	maxTeamRating := math.Inf(-1)
	for teamIndex, playerCount := range playerCounts {
		if playerCount > 0 {
			teamRatings[teamIndex] /= float64(playerCount)
			minTeamRating = min(minTeamRating, teamRatings[teamIndex])
			maxTeamRating = max(maxTeamRating, teamRatings[teamIndex])
		}
	}

	return Quality{
		Spread:      max(0, maxRating-minRating),
		Gap:         max(0, maxTeamRating-minTeamRating),
		TeamRatings: teamRatings,
	}
}
