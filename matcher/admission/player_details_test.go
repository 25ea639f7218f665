package admission

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// newFullDetails returns a PlayerRequest in which every field is set. It fails the test if the type has a new field.
func newFullDetails(t *testing.T) model.PlayerRequest {
	t.Helper()
	details := model.PlayerRequest{
		Skill:      new(1500.0),
		Latency:    []model.Latency{{Datacenter: "fra", Ms: 20}},
		Deviation:  new(30.0),
		Attributes: model.Attributes{"level": 5.0},
		Roles:      []string{"tank"},
		RoleSkills: model.RoleSkills{"tank": 1400},
	}
	for field, value := range reflect.ValueOf(details).Fields() {
		require.False(t, value.IsZero(), "newFullDetails must set %s", field.Name)
	}
	return details
}

func TestMergeDefaults_MergesEveryField(t *testing.T) {
	require.Equal(t, newFullDetails(t), mergeDefaults(model.PlayerRequest{}, newFullDetails(t)))

	defaults := model.PlayerRequest{Skill: new(1.0), Attributes: model.Attributes{"level": 1.0, "map": "reef"}}
	expected := newFullDetails(t)
	expected.Attributes["map"] = "reef"
	require.Equal(t, expected, mergeDefaults(newFullDetails(t), defaults))
}

func TestSharedDetails_CoverEveryField(t *testing.T) {
	var request model.TicketRequest
	setSharedDetails(&request, newFullDetails(t))
	require.Equal(t, newFullDetails(t), getSharedDetails(&request))
}

func TestRestrictPlayerRequest_RejectsEveryFieldThatIsNotAllowed(t *testing.T) {
	const source = "modes: {duel: {teams: {size: 2}, attributes: {level: {type: number}}}}"
	compiledConfig, err := rules.Load("test.yaml", []byte(source))
	require.NoError(t, err)
	isAllowed := map[string]bool{"Latency": true, "Roles": true}

	for field, value := range reflect.ValueOf(newFullDetails(t)).Fields() {
		var details model.PlayerRequest
		reflect.ValueOf(&details).Elem().FieldByName(field.Name).Set(value)

		err := restrictPlayerRequest(compiledConfig, compiledConfig.Modes["duel"], &details)
		if isAllowed[field.Name] {
			require.NoError(t, err, field.Name)
			continue
		}
		var modelErr *model.Error
		require.ErrorAs(t, err, &modelErr, "a player must not be able to set %s", field.Name)
		require.Equal(t, model.CodeForbidden, modelErr.Code, field.Name)
	}
}
