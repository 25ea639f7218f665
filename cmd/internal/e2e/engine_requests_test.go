package e2e

import (
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

const engineConfig = `
regions: {eu: {datacenters: [fra]}, oce: {datacenters: [syd]}}
modes:
  duos:
    teams: {count: 2, size: 2, roles: {tank: 1, healer: 1}}
    attributes:
      platform: {type: text, default: pc, stated_by: player}
      language: {type: text, default: en, stated_by: player}
      pool: {type: text, default: normal}
      level: {type: number, default: 1}
`

// readStoredDetails returns the details of a player's live ticket.
func readStoredDetails(env *testenv.Env, playerID string) model.Details {
	env.T.Helper()
	var details model.Details
	stored := testenv.QueryValue[string](
		env,
		"SELECT t.details::text FROM tickets AS t JOIN players AS p ON p.ticket_id = t.id WHERE p.player_id = $1",
		playerID,
	)
	require.NoError(env.T, json.Unmarshal([]byte(stored), &details))
	return details
}

func TestQueue_UnityBodyEqualsCleanBody(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, engineConfig)
	for playerID, body := range map[string]string{
		"clean": `{"game_mode": "duos", "latency": [{"dc": "fra", "ms": 20}]}`,
		"unity": `{"player_ids": [], "party_id": "", "game_mode": "duos", "region": "", "build": "", "skill": 0.0, "deviation": 0.0,
			"latency": [{"dc": "syd", "ms": -1}, {"dc": "fra", "ms": 20}], "attributes": {"platform": "", "pool": "", "level": 0},
			"roles": [], "role_skills": {"tank": 0.0}, "players": {"unity": {"skill": 0, "latency": [], "role_skills": {}}}, "idempotency_key": ""}`,
	} {
		response := sendRawRequest(t, newPlayerClient(env, playerID), http.MethodPost, ticketsPath, body)
		require.Equal(t, http.StatusCreated, response.status, "%s", response.body)
	}
	actual := readStoredDetails(env, "unity")
	actual.Players[0].ID = "clean"
	require.Equal(t, readStoredDetails(env, "clean"), actual)
}

func TestQueue_BackendSkillOfZero(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	request := testenv.NewTicketRequest("duos", 0, "a")
	request.Deviation = new(0.0)
	_, err := env.Queue(t.Context(), request)
	problem := env.RequireErrorCode(err, api.CodeInvalid)
	require.Contains(t, problem.Detail, "ambiguous")
	enqueueTicket(t, env.Client, testenv.NewTicketRequest("duos", 0, "a"))
	require.Zero(t, readStoredDetails(env, "a").Players[0].Skill)
}

func TestDescribeMember_KeepsUnstatedFields(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, engineConfig)
	party, err := env.CreateParty(t.Context(), api.MemberRequest{PlayerID: "a", PlayerRequest: api.PlayerRequest{
		Skill:      new(1700.0),
		Latency:    []api.Latency{{Datacenter: "fra", Ms: 20}},
		Attributes: api.Attributes{"platform": "xbox", "pool": "smurf"},
	}})
	require.NoError(t, err)
	player := newPlayerClient(env, "a")
	_, err = player.DescribeMember(t.Context(), party.PartyID, "a", api.PlayerRequest{Roles: []string{"tank"}})
	require.NoError(t, err)
	update := api.MemberRequest{PlayerRequest: api.PlayerRequest{Attributes: api.Attributes{"language": "de"}}}
	_, err = player.JoinParty(t.Context(), party.Code, update)
	require.NoError(t, err)
	_, err = env.DescribeMember(t.Context(), party.PartyID, "a", api.PlayerRequest{Roles: []string{"tnak"}})
	env.RequireErrorCode(err, api.CodeUnknownRole)

	enqueueTicket(t, player, api.TicketRequest{GameMode: "duos", PartyID: party.PartyID})
	require.Equal(t, model.Player{
		ID:         "a",
		Skill:      1700,
		Pings:      []model.Ping{{Datacenter: "fra", Ms: 20}},
		Roles:      []string{"tank"},
		Attributes: model.Attributes{"platform": "xbox", "pool": "smurf", "language": "de"},
	}, readStoredDetails(env, "a").Players[0])
}

func TestSetRating_KeepsUnstatedDeviation(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	_, err := env.SetRating(t.Context(), "a", api.Rating{Skill: new(1400.0), Deviation: 80})
	require.NoError(t, err)
	stored, err := env.SetRating(t.Context(), "a", api.Rating{Skill: new(1450.0)})
	require.NoError(t, err)
	require.Equal(t, []api.Rating{{Skill: new(1450.0), Deviation: 80}}, stored.Ratings)
}

func TestDecline_CountsEarlierAccepts(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	matchID := testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("duos", "a", "b", "c", "d")...).MatchID
	env.AcceptAll(matchID, "a", "b")
	check, err := env.Decline(t.Context(), matchID, "d")
	require.NoError(t, err)
	require.Equal(t, api.ReadyCheck{MatchID: matchID, State: api.MatchDissolved, Accepted: 2, Needed: 4}, *check)
}
