// Package wenglin updates ratings by the Plackett-Luce model of Weng and Lin, "A Bayesian Approximation Method for
// Online Ranking". It is pure, and works on any scale.
package wenglin

import "math"

// kappa keeps a variance from reaching zero.
const kappa = 0.0001

// Rating is a belief about a player's skill: a normal distribution.
type Rating struct{ Skill, Deviation float64 }

// Team has at least one player. Placing 1 is the winner, and equal placings are a draw.
type Team struct {
	Players []Rating
	Placing int
}

// Model holds the method's constants, in rating points.
type Model struct {
	Beta float64 // how much a team's play varies from game to game
	Tau  float64 // the uncertainty that each game adds
}

// teamRating is the weighted sum of the ratings of a team's players.
type teamRating struct {
	placing         int
	weight          float64 // of each player
	skill, variance float64
}

// Rate returns the ratings after a game, by team and player.
//
// The paper adds up a team's skills. That would make a small team the underdog for its size alone, by an amount that
// depends on where the scale has its zero. So a smaller team's players count for more; equal teams are as published.
func (m Model) Rate(teams []Team) [][]Rating {
	maxTeamSize := 0
	for _, team := range teams {
		maxTeamSize = max(maxTeamSize, len(team.Players))
	}
	teamRatings := make([]teamRating, len(teams))
	var performanceVariance float64
	for i, team := range teams {
		rating := teamRating{placing: team.Placing, weight: float64(maxTeamSize) / float64(len(team.Players))}
		for _, player := range team.Players {
			rating.skill += rating.weight * player.Skill
			rating.variance += rating.weight * rating.weight * m.getPriorVariance(player)
		}
		teamRatings[i] = rating
		performanceVariance += rating.variance + m.Beta*m.Beta
	}
	performanceDeviation := math.Sqrt(performanceVariance) // c, in the paper
	excessWins, information := compareTeams(teamRatings, performanceDeviation)

	rated := make([][]Rating, len(teams))
	for i, rating := range teamRatings {
		gamma := math.Sqrt(rating.variance) / performanceDeviation
		for _, player := range teams[i].Players {
			variance := m.getPriorVariance(player)
			varianceShare := rating.weight * rating.weight * variance / performanceVariance
			varianceReduction := gamma * information[i] * varianceShare
			rated[i] = append(rated[i], Rating{
				Skill:     player.Skill + excessWins[i]*rating.weight*variance/performanceDeviation,
				Deviation: math.Sqrt(variance * max(1-varianceReduction, kappa)),
			})
		}
	}
	return rated
}

func (m Model) getPriorVariance(player Rating) float64 {
	return player.Deviation*player.Deviation + m.Tau*m.Tau
}

// compareTeams takes each placing as a contest among the teams that placed no better. For each team it returns
// its wins minus its expected wins, and the Fisher information of those contests.
func compareTeams(teamRatings []teamRating, performanceDeviation float64) (excessWins, information []float64) {
	excessWins = make([]float64, len(teamRatings))
	information = make([]float64, len(teamRatings))
	for winnerIndex, winner := range teamRatings {
		maxSkill := math.Inf(-1)
		tieCount := 0.0
		for _, rating := range teamRatings {
			if rating.placing >= winner.placing {
				maxSkill = max(maxSkill, rating.skill)
			}
			if rating.placing == winner.placing {
				tieCount++
			}
		}
		odds := make([]float64, len(teamRatings))
		total := 0.0
		for i, rating := range teamRatings {
			if rating.placing >= winner.placing {
				// Subtracting maxSkill prevents an overflow.
				odds[i] = math.Exp((rating.skill - maxSkill) / performanceDeviation)
				total += odds[i]
			}
		}
		excessWins[winnerIndex] += 1 / tieCount
		for i := range teamRatings {
			winProbability := odds[i] / total
			excessWins[i] -= winProbability / tieCount
			information[i] += winProbability * (1 - winProbability) / tieCount
		}
	}
	return excessWins, information
}
