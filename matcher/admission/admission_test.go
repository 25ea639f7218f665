package admission_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/rules"
)

const testConfig = `
fleets: {game: }
modes:
  casual:
    teams: {size: 2}
    attributes: {level: {type: number, stated_by: player}, map: {type: text, of: ticket, stated_by: player}}
  ranked: {teams: {size: 2}, attributes: {level: {type: number}}}
  hosted: {teams: {size: 2}, fleet: game}
`

func loadConfig(t *testing.T) *rules.CompiledConfig {
	t.Helper()
	compiledConfig, err := rules.Load("test.yaml", []byte(testConfig))
	require.NoError(t, err)
	return compiledConfig
}

func requireErrorCode(t *testing.T, err error, expected model.Code) {
	t.Helper()
	var modelErr *model.Error
	require.ErrorAs(t, err, &modelErr)
	require.Equal(t, expected, modelErr.Code)
}

func TestNewDraft_RestrictsPlayerAttributesByMode(t *testing.T) {
	compiledConfig := loadConfig(t)
	draftWithLevel := func(gameMode string) error {
		request := &model.TicketRequest{GameMode: gameMode, Attributes: model.Attributes{"level": 99}}
		_, err := admission.NewDraft(compiledConfig, admission.Request{Ticket: request, CallerPlayerID: "a"})
		return err
	}

	require.NoError(t, draftWithLevel("casual"))
	require.ErrorContains(t, draftWithLevel("ranked"), "only a backend")
}

func TestValidatePartyMember_RestrictsPlayerAttributesInAllModes(t *testing.T) {
	compiledConfig := loadConfig(t)
	validateAttribute := func(name string) error {
		details := &model.PlayerRequest{Attributes: model.Attributes{name: 99}}
		return admission.ValidatePartyMember(compiledConfig, details, "a")
	}

	require.ErrorContains(t, validateAttribute("level"), "only a backend", "a party may queue for any mode")
	require.ErrorContains(t, validateAttribute("undeclared"), "no mode declares")
}

func TestNewDraft_RequiresOneValueForTicketAttribute(t *testing.T) {
	compiledConfig := loadConfig(t)
	request := admission.Request{Ticket: &model.TicketRequest{
		GameMode:  "casual",
		PlayerIDs: []string{"a", "b"},
		Players:   map[string]model.PlayerRequest{"b": {Attributes: model.Attributes{"map": "reef"}}},
	}}
	draft, err := admission.NewDraft(compiledConfig, request)
	require.NoError(t, err)
	require.Len(t, draft.UnratedPlayers, 2)
	require.Equal(t, model.Attributes{"map": "reef"}, draft.Ticket.Attributes)
	require.ErrorContains(t, draft.Complete(), "level has no default")

	request.Ticket.Attributes = model.Attributes{"map": "dune"}
	_, err = admission.NewDraft(compiledConfig, request)
	require.ErrorContains(t, err, "a ticket has one value")

	request.Ticket.GameMode = "ranked"
	draft, err = admission.NewDraft(compiledConfig, request)
	require.NoError(t, err)
	require.Empty(t, draft.Ticket.Attributes, "an attribute of another mode must be dropped")
}

func TestNewDraft_ExpandsPartyForLeaderOnly(t *testing.T) {
	compiledConfig := loadConfig(t)
	party := &model.Party{
		ID:       1,
		LeaderID: "leader",
		Members:  []model.PartyMember{{PlayerID: "leader"}, {PlayerID: "member"}},
	}
	draftAs := func(playerID string) (admission.Draft, error) {
		request := &model.TicketRequest{GameMode: "casual", PartyID: 1, Attributes: model.Attributes{"level": 5.0}}
		return admission.NewDraft(
			compiledConfig,
			admission.Request{Ticket: request, CallerPlayerID: playerID, Party: party},
		)
	}

	_, err := draftAs("stranger")
	requireErrorCode(t, err, model.CodeNotFound)
	_, err = draftAs("member")
	requireErrorCode(t, err, model.CodeForbidden)

	draft, err := draftAs("leader")
	require.NoError(t, err)
	require.Equal(t, []string{"leader", "member"}, draft.Ticket.PlayerIDs())
	require.Equal(t, model.Attributes{"level": 5.0}, draft.Ticket.Players[0].Attributes)
	require.Empty(t, draft.Ticket.Players[1].Attributes, "the leader's values must not apply to other members")
	require.Empty(t, draft.Ticket.Attributes)
}

func TestDraft_RequiresPlayerReadingsForMultiDatacenterFleet(t *testing.T) {
	compiledConfig := loadConfig(t)
	request := &model.TicketRequest{GameMode: "hosted", PlayerIDs: []string{"a"}}

	backendDraft, err := admission.NewDraft(compiledConfig, admission.Request{Ticket: request})
	require.NoError(t, err)
	require.False(t, backendDraft.NeedsFleetLocations())

	playerDraft, err := admission.NewDraft(compiledConfig, admission.Request{Ticket: request, CallerPlayerID: "a"})
	require.NoError(t, err)
	require.True(t, playerDraft.NeedsFleetLocations())
	require.NoError(t, playerDraft.Complete())

	playerDraft.IsMultiDatacenterFleet = true
	require.ErrorContains(t, playerDraft.Complete(), "must give readings")
}
