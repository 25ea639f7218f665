package admission

import (
	"maps"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// expandParty rewrites a request that names a party into one that lists the party's members. A value in the request's
// entry for a member takes precedence over the value that is stored with the membership.
func expandParty(compiledConfig *rules.CompiledConfig, request Request) error {
	ticketRequest := request.Ticket
	if len(ticketRequest.PlayerIDs) > 0 {
		return newFieldError(model.CodeInvalid, "party_id", "give player_ids or party_id, not both")
	}
	if err := checkPartyPermission(request.Party, request.CallerPlayerID); err != nil {
		return err
	}

	if ticketRequest.Players == nil {
		ticketRequest.Players = map[string]model.PlayerRequest{}
	}
	players := ticketRequest.Players

	// A leader must not set values for other members, so the top-level fields of a player's request are moved to that
	// player's entry.
	if leaderID := request.CallerPlayerID; leaderID != "" {
		players[leaderID] = mergeDefaults(players[leaderID], getSharedDetails(ticketRequest))
		setSharedDetails(ticketRequest, model.PlayerRequest{})
	}

	mode := compiledConfig.Modes[ticketRequest.GameMode]
	for _, member := range request.Party.Members {
		stored := removeObsoleteDetails(compiledConfig, mode, member.Details)
		players[member.PlayerID] = mergeDefaults(players[member.PlayerID], stored)
	}
	ticketRequest.PlayerIDs = request.Party.PlayerIDs()
	return nil
}

// checkPartyPermission allows a backend and the leader to queue party. A player who is not a member gets the same error
// as for a party that does not exist.
func checkPartyPermission(party *model.Party, callerPlayerID string) error {
	if party == nil || (callerPlayerID != "" && !party.HasMember(callerPlayerID)) {
		return model.NewPartyNotFoundError()
	}
	if !party.IsLedBy(callerPlayerID) {
		return model.NewNotLeaderError()
	}
	return nil
}

// removeObsoleteDetails returns a copy of a member's stored details without the attributes that no mode declares any
// more, and without the roles that mode does not have. mode is nil if the request names an unknown mode.
func removeObsoleteDetails(
	compiledConfig *rules.CompiledConfig,
	mode *rules.Mode,
	details model.PlayerRequest,
) model.PlayerRequest {
	details.Attributes = maps.Clone(details.Attributes)
	maps.DeleteFunc(details.Attributes, func(name string, _ any) bool {
		return !isAttributeDeclared(compiledConfig, name)
	})
	if mode == nil {
		return details
	}

	details.Roles = filterRoles(mode, details.Roles)
	details.RoleSkills = maps.Clone(details.RoleSkills)
	maps.DeleteFunc(details.RoleSkills, func(role string, _ float64) bool {
		return !slices.Contains(mode.Roles, role)
	})
	return details
}

// ValidatePartyMember checks the details of a party member as far as is possible without a mode; the rest is checked
// when the party queues. callerPlayerID is as in Request. For a player, it also clears restricted zero values.
//
// It must be called before details are stored, because removeObsoleteDetails cannot distinguish a misspelled attribute
// or role from a removed one.
func ValidatePartyMember(
	compiledConfig *rules.CompiledConfig,
	details *model.PlayerRequest,
	callerPlayerID string,
) error {
	if callerPlayerID != "" {
		if err := restrictPlayerRequest(compiledConfig, nil, details); err != nil {
			return err
		}
	}
	if err := checkAmbiguousRating(details.Skill, details.Deviation); err != nil {
		return err
	}

	for _, name := range slices.Sorted(maps.Keys(details.Attributes)) {
		if !isAttributeDeclared(compiledConfig, name) {
			return newUnknownAttributeError(name)
		}
	}

	var knownRoles []string
	for _, mode := range compiledConfig.Modes {
		knownRoles = append(knownRoles, mode.Roles...)
	}
	if err := checkRoleNames("roles", details.Roles, knownRoles); err != nil {
		return err
	}
	return checkRoleNames("role_skills", slices.Sorted(maps.Keys(details.RoleSkills)), knownRoles)
}

// checkRoleNames accepts any name if knownRoles is empty, as a mode without roles does.
func checkRoleNames(field string, roles, knownRoles []string) error {
	for _, role := range roles {
		if len(knownRoles) > 0 && !slices.Contains(knownRoles, role) {
			return newFieldError(model.CodeUnknownRole, field, "no mode has a role %.64q", role)
		}
	}
	return nil
}
