package admission

import "github.com/muster/muster/db/model"

// The functions in this file must handle every field of model.PlayerRequest. The tests in player_details_test.go fail
// if one is missing.

// getSharedDetails returns the top-level fields of request that apply to each of its players.
func getSharedDetails(request *model.TicketRequest) model.PlayerRequest {
	return model.PlayerRequest{
		Skill:      request.Skill,
		Latency:    request.Latency,
		Deviation:  request.Deviation,
		Attributes: request.Attributes,
		Roles:      request.Roles,
		RoleSkills: request.RoleSkills,
	}
}

// setSharedDetails replaces the fields that getSharedDetails returns.
func setSharedDetails(request *model.TicketRequest, details model.PlayerRequest) {
	request.Skill = details.Skill
	request.Latency = details.Latency
	request.Deviation = details.Deviation
	request.Attributes = details.Attributes
	request.Roles = details.Roles
	request.RoleSkills = details.RoleSkills
}

// mergeDefaults returns details with each nil field, and each missing map key, taken from defaults. It may modify the
// maps of details, and the result may share those of defaults.
func mergeDefaults(details, defaults model.PlayerRequest) model.PlayerRequest {
	if details.Skill == nil {
		details.Skill = defaults.Skill
	}
	if details.Latency == nil {
		details.Latency = defaults.Latency
	}
	if details.Deviation == nil {
		details.Deviation = defaults.Deviation
	}
	if details.Roles == nil {
		details.Roles = defaults.Roles
	}
	details.Attributes = addMissingKeys(details.Attributes, defaults.Attributes)
	details.RoleSkills = addMissingKeys(details.RoleSkills, defaults.RoleSkills)
	return details
}

func addMissingKeys[Map ~map[string]Value, Value any](values, defaults Map) Map {
	if values == nil {
		return defaults
	}
	for key, value := range defaults {
		if _, ok := values[key]; !ok {
			values[key] = value
		}
	}
	return values
}
