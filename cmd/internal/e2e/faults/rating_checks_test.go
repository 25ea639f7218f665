//go:build extra && linux

package faults

import (
	"cmp"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/ratings/wenglin"
	"github.com/muster/muster/matcher/rules"
)

// resultsSQL lists the rated results in order, each with the first seat of every player who took part.
const resultsSQL = `
SELECT m.game_mode, m.placings, (
    SELECT coalesce(json_agg(p), '[]') FROM (
        SELECT DISTINCT ON (s.player_id) s.player_id AS "PlayerID", s.team AS "Team", s.state = 'LEFT' AS "Left",
               EXISTS (SELECT FROM history.seats AS l
                       WHERE l.match_id = m.id AND l.team = s.team AND l.state = 'LEFT'
                         AND l.ended_at <= s.seated_at) AS "ReplacedLeaver"
        FROM history.seats AS s WHERE s.match_id = m.id AND s.state IN ('PLAYED', 'LEFT')
        ORDER BY s.player_id, s.seated_at) AS p)
FROM history.matches AS m
WHERE m.placings IS NOT NULL AND NOT m.private AND NOT jsonb_path_exists(m.setup::jsonb, '$.teams[*] ? (@.bots > 0)')
ORDER BY m.ended_at`

type matchResult struct {
	GameMode string
	Placings []int
	Seats    []ratedSeat
}

type ratedSeat struct {
	PlayerID       string
	Team           int
	Left           bool
	ReplacedLeaver bool
}

type ratingKey struct{ playerID, gameMode string }

// checkRatings applies each result in history once, and asserts that this gives the stored ratings. A lost or repeated
// update changes a deviation. Every player must have started with the default rating.
func (c *cluster) checkRatings(compiledConfig *rules.CompiledConfig) {
	rows, err := c.DB.Pool().Query(c.t.Context(), resultsSQL)
	require.NoError(c.t, err)
	results, err := pgx.CollectRows(rows, pgx.RowToStructByPos[matchResult])
	require.NoError(c.t, err)

	defaultSkill := compiledConfig.Players.DefaultSkill
	expected := map[ratingKey]wenglin.Rating{}
	for _, result := range results {
		applyResult(expected, result, compiledConfig.Modes[result.GameMode].RatingUpdates, defaultSkill)
	}
	assert.NotEmpty(c.t, expected, "ratings that results changed")
	c.t.Logf("%d results changed %d ratings", len(results), len(expected))

	// A row that no result has changed has no deviation.
	const updatedRatingsQuery = "SELECT player_id, game_mode, skill, deviation FROM ratings WHERE deviation > 0"
	rows, err = c.DB.Pool().Query(c.t.Context(), updatedRatingsQuery)
	require.NoError(c.t, err)

	var mismatches []string
	var key ratingKey
	var stored wenglin.Rating
	_, err = pgx.ForEachRow(rows, []any{&key.playerID, &key.gameMode, &stored.Skill, &stored.Deviation}, func() error {
		const tolerance = 1e-6
		rating := expected[key]
		if math.Abs(stored.Skill-rating.Skill) > tolerance || math.Abs(stored.Deviation-rating.Deviation) > tolerance {
			mismatches = append(mismatches, fmt.Sprintf("%v is %v, expected %v", key, stored, rating))
		}
		delete(expected, key)
		return nil
	})
	require.NoError(c.t, err)

	for key, rating := range expected {
		mismatches = append(mismatches, fmt.Sprintf("%v was not updated, expected %v", key, rating))
	}
	c.assertNoFindings(mismatches, "ratings that were not updated exactly once for each result")
}

// applyResult updates ratings by the rules in docs/guides/ratings.md.
func applyResult(
	ratings map[ratingKey]wenglin.Rating,
	result matchResult,
	settings *config.RatingUpdates,
	defaultSkill float64,
) {
	defaultRating := wenglin.Rating{Skill: defaultSkill, Deviation: settings.Deviation}
	var teams []wenglin.Team
	var seatsByTeam [][]ratedSeat
	for teamIndex, placing := range result.Placings {
		var seats []ratedSeat
		team := wenglin.Team{Placing: placing}
		for _, seat := range result.Seats {
			if seat.Team == teamIndex {
				key := ratingKey{playerID: seat.PlayerID, gameMode: result.GameMode}
				seats = append(seats, seat)
				team.Players = append(team.Players, cmp.Or(ratings[key], defaultRating))
			}
		}
		if len(seats) > 0 {
			teams = append(teams, team)
			seatsByTeam = append(seatsByTeam, seats)
		}
	}
	if len(teams) < 2 {
		return
	}

	model := wenglin.Model{Beta: settings.Beta, Tau: *settings.Tau}
	for i, team := range model.Rate(teams) {
		for j, rating := range team {
			seat := seatsByTeam[i][j]
			previousSkill := teams[i].Players[j].Skill
			if seat.Left {
				rating.Skill = min(rating.Skill, previousSkill)
			} else if seat.ReplacedLeaver {
				rating.Skill = max(rating.Skill, previousSkill)
			}
			ratings[ratingKey{playerID: seat.PlayerID, gameMode: result.GameMode}] = rating
		}
	}
}
