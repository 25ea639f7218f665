package admission

import (
	"math"
	"slices"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// validatePlayers checks the party size, and each player's ID, rating and latency readings.
func validatePlayers(mode *rules.Mode, players []model.Player) error {
	if len(players) == 0 {
		return newFieldError(model.CodeInvalid, "player_ids", "must name at least one player")
	}
	if len(players) > mode.MaxTeamSize {
		const format = "a party of %d does not fit a team of %d"
		return newFieldError(model.CodePartyTooLarge, "player_ids", format, len(players), mode.MaxTeamSize)
	}

	for i := range players {
		player := &players[i]
		if err := rules.ValidateText("player_ids", player.ID); err != nil {
			return err
		}
		if slices.ContainsFunc(players[:i], func(earlier model.Player) bool { return earlier.ID == player.ID }) {
			return newFieldError(model.CodeInvalid, "player_ids", "%q is listed twice", player.ID)
		}
		if err := validateRating(player); err != nil {
			return err
		}
		if err := validateReadings(player); err != nil {
			return err
		}
		if err := validateLowestPing(mode, player); err != nil {
			return err
		}
	}
	return nil
}

func validateRating(player *model.Player) error {
	if !isInRange(player.Skill, -config.MaxSkill, config.MaxSkill) {
		const format = "the rating of %q must lie within ±%g"
		return newFieldError(model.CodeInvalid, "skill", format, player.ID, config.MaxSkill)
	}
	if !isInRange(player.Deviation, 0, config.MaxSkill) {
		const format = "the deviation of %q must be from 0 to %g"
		return newFieldError(model.CodeInvalid, "deviation", format, player.ID, config.MaxSkill)
	}
	return nil
}

// computeRating sets the ticket's Rating, PartyRatingOffset and BandExtension, and enforces max_party_spread. In a mode
// with roles, each player counts with the rating of their preferred role.
func computeRating(mode *rules.Mode, ticket *rules.Ticket) error {
	var skillSum, deviationSum float64
	minSkill := math.Inf(1)
	maxSkill := math.Inf(-1)
	for i := range ticket.Players {
		player := &ticket.Players[i]
		skill := player.Skill
		if mode.Roles != nil && len(player.Roles) > 0 {
			skill = player.SkillForRole(player.Roles[0])
		}
		skillSum += skill
		deviationSum += player.Deviation
		minSkill = min(minSkill, skill)
		maxSkill = max(maxSkill, skill)
	}

	if mode.MaxPartySpread != nil && maxSkill-minSkill > *mode.MaxPartySpread+rules.Tolerance {
		const format = "the party's ratings are further apart than the mode's limit of %g"
		return newFieldError(model.CodePartySpreadTooWide, "player_ids", format, *mode.MaxPartySpread)
	}

	partySize := float64(len(ticket.Players))
	meanSkill := skillSum / partySize
	ticket.PartyRatingOffset = float64(mode.PartyRating) * (maxSkill - meanSkill)
	ticket.BandExtension = mode.DeviationWeight * deviationSum / partySize
	ticket.Rating = meanSkill + ticket.PartyRatingOffset + mode.PartyBonus(len(ticket.Players))
	return nil
}

// isInRange reports whether low <= value <= high. It is false for NaN.
func isInRange(value, low, high float64) bool {
	return value >= low && value <= high
}
