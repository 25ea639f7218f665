package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/ratings/wenglin"
	"github.com/muster/muster/db/sqlc"
)

// minRatedTeamCount is the number of teams with players below which a result says nothing about skill.
const minRatedTeamCount = 2

type ratingKey struct {
	playerID string
	gameMode string
}

func compareRatingKeys(a, b ratingKey) int {
	return cmp.Or(cmp.Compare(a.playerID, b.playerID), cmp.Compare(a.gameMode, b.gameMode))
}

// getRatingSettings returns the rating_updates of the match's mode, or nil if it has none.
func (m *trackedMatch) getRatingSettings() *config.RatingUpdates {
	return m.config.Modes[m.GameMode].RatingUpdates
}

// isRated reports whether the match's result updates ratings. That of a private match or of a match with bots says
// little about skill.
func (m *trackedMatch) isRated() bool {
	hasBots := slices.ContainsFunc(m.Setup.Teams, func(team model.Team) bool { return team.Bots > 0 })
	return m.getRatingSettings() != nil && !m.Private && !hasBots
}

// updateRatings applies the new results of matches to the stored ratings of their players.
func (u *unitOfWork) updateRatings(ctx context.Context, matches []*trackedMatch) error {
	completeMatches, err := u.readCompleteMatches(ctx, matches)
	if err != nil {
		return err
	}

	// A player with no stored rating starts from the default_skill of the match's own configuration version.
	ratings := map[ratingKey]wenglin.Rating{}
	for _, match := range matches {
		for _, seat := range completeMatches[match.ID].Roster() {
			key := ratingKey{playerID: seat.PlayerID, gameMode: match.GameMode}
			ratings[key] = wenglin.Rating{Skill: match.config.Players.DefaultSkill}
		}
	}

	// The keys are sorted so that concurrent transactions lock the rows in the same order.
	keys := slices.SortedFunc(maps.Keys(ratings), compareRatingKeys)
	var params sqlc.RatingsUpdateParams
	var defaultSkills []float64
	for _, key := range keys {
		params.PlayerIDs = append(params.PlayerIDs, key.playerID)
		params.GameModes = append(params.GameModes, key.gameMode)
		defaultSkills = append(defaultSkills, ratings[key].Skill)
	}
	rows, err := u.tx.RatingsLock(ctx, params.PlayerIDs, params.GameModes, defaultSkills)
	if err != nil {
		return fmt.Errorf("lock ratings: %w", err)
	}
	for _, row := range rows {
		key := ratingKey{playerID: row.PlayerID, gameMode: row.GameMode}
		ratings[key] = wenglin.Rating{Skill: row.Skill, Deviation: row.Deviation}
	}

	for _, match := range matches {
		applyResultToRatings(completeMatches[match.ID], match.getRatingSettings(), ratings)
	}
	for _, key := range keys {
		params.Skills = append(params.Skills, ratings[key].Skill)
		params.Deviations = append(params.Deviations, ratings[key].Deviation)
	}
	u.tx.Defer(func(q *sqlc.Queries) error { return q.RatingsUpdate(ctx, params) })
	return nil
}

// applyResultToRatings updates the elements of ratings that belong to the players of match.
func applyResultToRatings(match *model.Match, settings *config.RatingUpdates, ratings map[ratingKey]wenglin.Rating) {
	var teams []wenglin.Team
	var seatsByTeam [][]*model.Seat
	for teamIndex, seats := range listRatedSeats(match) {
		if len(seats) == 0 {
			continue
		}
		team := wenglin.Team{Placing: int(match.Placings[teamIndex])}
		for _, seat := range seats {
			rating := ratings[ratingKey{playerID: seat.PlayerID, gameMode: match.GameMode}]
			rating.Deviation = cmp.Or(rating.Deviation, settings.Deviation)
			team.Players = append(team.Players, rating)
		}
		teams = append(teams, team)
		seatsByTeam = append(seatsByTeam, seats)
	}
	if len(teams) < minRatedTeamCount {
		return
	}

	ratingModel := wenglin.Model{Beta: settings.Beta, Tau: *settings.Tau}
	for i, newRatings := range ratingModel.Rate(teams) {
		for j, newRating := range newRatings {
			seat := seatsByTeam[i][j]
			key := ratingKey{playerID: seat.PlayerID, gameMode: match.GameMode}
			ratings[key] = limitRating(match, seat, teams[i].Players[j], newRating)
		}
	}
}

// limitRating returns newRating within the allowed range. A player who left cannot gain skill, and a player who
// replaced one cannot lose any.
func limitRating(match *model.Match, seat *model.Seat, oldRating, newRating wenglin.Rating) wenglin.Rating {
	switch {
	case seat.State == model.SeatLeft:
		newRating.Skill = min(newRating.Skill, oldRating.Skill)
	case hasReplacedLeaver(match, seat):
		newRating.Skill = max(newRating.Skill, oldRating.Skill)
	}
	newRating.Skill = min(max(newRating.Skill, -config.MaxSkill), config.MaxSkill)
	newRating.Deviation = min(newRating.Deviation, config.MaxSkill)
	return newRating
}

// listRatedSeats returns the first seat of each player who played, by team. So a player who left and was added again
// is rated once, as a leaver.
func listRatedSeats(match *model.Match) [][]*model.Seat {
	roster := slices.Clone(match.Roster())
	slices.SortStableFunc(roster, func(a, b *model.Seat) int { return a.SeatedAt.Compare(b.SeatedAt) })

	seatsByTeam := make([][]*model.Seat, len(match.Placings))
	seenPlayerIDs := map[string]bool{}
	for _, seat := range roster {
		if !seenPlayerIDs[seat.PlayerID] {
			seenPlayerIDs[seat.PlayerID] = true
			seatsByTeam[seat.Team] = append(seatsByTeam[seat.Team], seat)
		}
	}
	return seatsByTeam
}

// hasReplacedLeaver reports whether seat was added after a player of its team had left.
func hasReplacedLeaver(match *model.Match, seat *model.Seat) bool {
	return slices.ContainsFunc(match.Vacated, func(vacated *model.Seat) bool {
		return vacated.State == model.SeatLeft && vacated.Team == seat.Team && !vacated.StateSince.After(seat.SeatedAt)
	})
}
