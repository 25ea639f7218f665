package admission

import (
	"cmp"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// buildTicket copies request into a ticket, and also returns the players for whom request has no skill. It omits the
// values that only other modes use, because a party member stores one set of details for all modes.
func buildTicket(mode *rules.Mode, request *model.TicketRequest) (*rules.Ticket, []*model.Player, error) {
	if err := validatePlayerList(mode, request); err != nil {
		return nil, nil, err
	}
	attributes, err := convertAttributes(mode, request.Attributes)
	if err != nil {
		return nil, nil, err
	}

	ticket := &rules.Ticket{
		Region: request.Region,
		Details: model.Details{
			Players:    make([]model.Player, len(request.PlayerIDs)),
			Build:      request.Build,
			Attributes: attributes,
		},
	}

	var unratedPlayers []*model.Player
	shared := getSharedDetails(request)
	for i, playerID := range request.PlayerIDs {
		details := request.Players[playerID]
		player := &ticket.Players[i]
		player.ID = playerID
		if err := setPlayerDetails(mode, player, details, shared); err != nil {
			return nil, nil, err
		}
		if err := moveTicketAttributes(mode, ticket, player); err != nil {
			return nil, nil, err
		}
		if details.Skill == nil && shared.Skill == nil {
			unratedPlayers = append(unratedPlayers, player)
		}
	}
	return ticket, unratedPlayers, nil
}

// validatePlayerList bounds the work of buildTicket, and rejects an entry for a player who is not in the ticket.
func validatePlayerList(mode *rules.Mode, request *model.TicketRequest) error {
	if partySize := len(request.PlayerIDs); partySize > mode.PlayerCount() {
		return newFieldError(model.CodePartyTooLarge, "player_ids", "a party of %d does not fit a match", partySize)
	}
	for playerID := range request.Players {
		if !slices.Contains(request.PlayerIDs, playerID) {
			return newFieldError(model.CodeInvalid, "players", "%.128q is not in player_ids", playerID)
		}
	}
	return nil
}

// setPlayerDetails sets each field of player from details, or from shared if details omits it. Shared attributes are
// not copied, because the ticket holds them.
func setPlayerDetails(mode *rules.Mode, player *model.Player, details, shared model.PlayerRequest) error {
	if err := rules.ValidateText("player_ids", player.ID); err != nil {
		return err
	}

	readings := details.Latency
	if readings == nil {
		readings = shared.Latency
	}
	player.Pings = slices.Grow(player.Pings, len(readings))
	for _, reading := range readings {
		player.Pings = append(player.Pings, model.Ping(reading))
	}

	if err := setPlayerRating(player, details, shared); err != nil {
		return err
	}
	if err := setPlayerRoles(mode, player, details, shared); err != nil {
		return err
	}

	attributes, err := convertAttributes(mode, details.Attributes)
	if err != nil {
		return err
	}
	player.Attributes = attributes
	return nil
}

func setPlayerRating(player *model.Player, details, shared model.PlayerRequest) error {
	if err := checkAmbiguousRating(details.Skill, details.Deviation); err != nil {
		return err
	}
	if err := checkAmbiguousRating(shared.Skill, shared.Deviation); err != nil {
		return err
	}

	skill := cmp.Or(details.Skill, shared.Skill)
	if skill != nil {
		player.Skill = *skill
	}

	// A deviation of 0 without a skill is a game engine's unset field, so it does not override shared.Deviation.
	if details.Skill == nil && isZeroNumber(details.Deviation) {
		details.Deviation = nil
	}
	deviation := cmp.Or(details.Deviation, shared.Deviation)
	if deviation == nil || *deviation == 0 {
		return nil
	}
	if skill == nil {
		return newFieldError(model.CodeInvalid, "deviation", "requires skill; a stored rating has its own deviation")
	}
	player.Deviation = *deviation
	return nil
}

// setPlayerRoles does nothing in a mode without roles.
func setPlayerRoles(mode *rules.Mode, player *model.Player, details, shared model.PlayerRequest) error {
	if mode.Roles == nil {
		return nil
	}

	player.Roles = details.Roles
	if player.Roles == nil {
		player.Roles = shared.Roles
	}
	player.RoleSkills = details.RoleSkills
	if player.RoleSkills == nil {
		player.RoleSkills = shared.RoleSkills
	}

	for role := range player.RoleSkills {
		if !slices.Contains(mode.Roles, role) {
			return newFieldError(model.CodeUnknownRole, "role_skills", "the mode has no role %.64q", role)
		}
	}
	return nil
}

// checkAmbiguousRating rejects a skill of 0 with a deviation of 0, which may be a rating or two unset fields.
func checkAmbiguousRating(skill, deviation *float64) error {
	if !isZeroNumber(skill) || !isZeroNumber(deviation) {
		return nil
	}
	const detail = "skill 0 with deviation 0 is ambiguous: omit skill or send null to use the stored rating, " +
		"or omit deviation for a rating of 0"
	return newFieldError(model.CodeInvalid, "skill", detail)
}

func isZeroNumber(number *float64) bool {
	return number != nil && *number == 0
}
