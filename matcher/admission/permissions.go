package admission

import (
	"maps"
	"slices"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// restrictTicketRequest rejects what a game client may not set in a ticket request. If the request names neither a
// player nor a party, it adds playerID, the caller.
func restrictTicketRequest(compiledConfig *rules.CompiledConfig, request *model.TicketRequest, playerID string) error {
	if len(request.PlayerIDs) == 0 && request.PartyID == 0 {
		request.PlayerIDs = []string{playerID}
	}
	if slices.ContainsFunc(request.PlayerIDs, func(id string) bool { return id != playerID }) {
		const detail = "a player queues only themself, or the party that they lead"
		return newFieldError(model.CodeForbidden, "player_ids", detail)
	}

	mode := compiledConfig.Modes[request.GameMode]
	for id, details := range request.Players {
		if id != playerID {
			return newFieldError(model.CodeForbidden, "players", "a player may set only their own entry")
		}
		if err := restrictPlayerRequest(compiledConfig, mode, &details); err != nil {
			return err
		}
		request.Players[id] = details
	}

	shared := getSharedDetails(request)
	if err := restrictPlayerRequest(compiledConfig, mode, &shared); err != nil {
		return err
	}
	setSharedDetails(request, shared)
	return nil
}

// restrictPlayerRequest rejects the fields of details that only a backend may set. mode is nil if it is not known.
func restrictPlayerRequest(compiledConfig *rules.CompiledConfig, mode *rules.Mode, details *model.PlayerRequest) error {
	clearRestrictedZeros(compiledConfig, mode, details)

	const detail = "a player may not state a rating; the stored one is used"
	switch {
	case details.Skill != nil:
		return newFieldError(model.CodeForbidden, "skill", detail)
	case details.Deviation != nil:
		return newFieldError(model.CodeForbidden, "deviation", detail)
	case details.RoleSkills != nil:
		return newFieldError(model.CodeForbidden, "role_skills", detail)
	case len(details.Attributes) == 0:
		return nil
	}

	for _, name := range slices.Sorted(maps.Keys(details.Attributes)) {
		if err := checkAttributePermission(compiledConfig, mode, name); err != nil {
			return err
		}
	}
	return nil
}

// clearRestrictedZeros removes the zero values of the fields that only a backend may set. Game engines serialize an
// unset field as its zero value, and such a request must not be rejected.
func clearRestrictedZeros(compiledConfig *rules.CompiledConfig, mode *rules.Mode, details *model.PlayerRequest) {
	if isZeroNumber(details.Skill) {
		details.Skill = nil
	}
	if isZeroNumber(details.Deviation) {
		details.Deviation = nil
	}

	maps.DeleteFunc(details.RoleSkills, func(_ string, skill float64) bool { return skill == 0 })
	if len(details.RoleSkills) == 0 {
		details.RoleSkills = nil
	}

	maps.DeleteFunc(details.Attributes, func(name string, value any) bool {
		isZero := isEmptyValue(value) || value == 0.0 || value == false
		return isZero && checkAttributePermission(compiledConfig, mode, name) != nil
	})
}

// checkAttributePermission rejects an attribute that a player may not set in mode. If mode is nil, as it is when a
// player joins a party, every mode that declares the attribute must let players set it.
func checkAttributePermission(compiledConfig *rules.CompiledConfig, mode *rules.Mode, name string) error {
	if !isAttributeDeclared(compiledConfig, name) {
		return newUnknownAttributeError(name)
	}

	for _, candidate := range compiledConfig.Modes {
		if (mode == nil || candidate == mode) && isBackendOnly(candidate.Attributes, name) {
			return newFieldError(model.CodeForbidden, "attributes."+name, "only a backend may state it")
		}
	}
	return nil
}

func isBackendOnly(declarations map[string]config.Attribute, name string) bool {
	declaration, isDeclared := declarations[name]
	return isDeclared && !declaration.IsPlayerSettable()
}
