package admission

import (
	"slices"
	"strings"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// validateRoles checks each player's roles and role ratings, and that some team has seats for the whole party. A mode
// without roles accepts any.
func validateRoles(mode *rules.Mode, players []model.Player) error {
	if mode.Roles == nil {
		return nil
	}

	for i := range players {
		if err := validatePlayerRoles(mode, &players[i]); err != nil {
			return err
		}
	}

	if len(players) > 1 && !mode.CanSeatParty(players) {
		const detail = "no team has seats for the party in the roles that its players accept"
		return newFieldError(model.CodeRolesDoNotFit, "roles", detail)
	}
	return nil
}

func validatePlayerRoles(mode *rules.Mode, player *model.Player) error {
	for i, role := range player.Roles {
		if !slices.Contains(mode.Roles, role) {
			const format = "there is no role %.64q; the mode has %s"
			return newFieldError(model.CodeUnknownRole, "roles", format, role, strings.Join(mode.Roles, ", "))
		}
		if slices.Contains(player.Roles[:i], role) {
			return newFieldError(model.CodeInvalid, "roles", "%q lists %s twice", player.ID, role)
		}
	}

	for _, skill := range player.RoleSkills {
		if !isInRange(skill, -config.MaxSkill, config.MaxSkill) {
			const format = "the ratings of %q must lie within ±%g"
			return newFieldError(model.CodeInvalid, "role_skills", format, player.ID, config.MaxSkill)
		}
	}
	return nil
}

// filterRoles returns the elements of roles that mode has, without modifying roles. If mode has none of them it returns
// them all, because an empty list would accept roles that the player did not choose.
func filterRoles(mode *rules.Mode, roles []string) []string {
	isUnknown := func(role string) bool { return !slices.Contains(mode.Roles, role) }
	if !slices.ContainsFunc(roles, isUnknown) {
		return roles
	}

	knownRoles := slices.DeleteFunc(slices.Clone(roles), isUnknown)
	if len(knownRoles) == 0 {
		return roles
	}
	return knownRoles
}
