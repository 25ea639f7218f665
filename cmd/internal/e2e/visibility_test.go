package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

const (
	visibilityConfig = `
modes:
  duos:
    teams: {count: 2, size: 2}
    ready_check: 5m
    deviation_weight: 1
    attributes:
      pool: {type: text, default: normal}
      map: {type: text, default: reef, stated_by: player}
    rules: [{same: pool}, {same: map}]
`
	revealEverything = "    reveal: {ratings: true, roster: true, attributes: [pool]}\n"

	otherRating     = 1511.125
	otherRatingText = "1511.125"
)

// queueSuspectedDuos queues two parties with a backend-only attribute, and returns the socket of the player "self".
func queueSuspectedDuos(env *testenv.Env) *testenv.Watcher {
	own := testenv.NewTicketRequest("duos", otherRating, "self", "mate")
	own.Attributes = api.Attributes{"pool": "suspected_cheater"}
	own.Players = map[string]api.PlayerRequest{"self": {Skill: new(1490.5)}}
	opposing := testenv.NewTicketRequest("duos", otherRating, "rival_1", "rival_2")
	opposing.Attributes = own.Attributes
	socket := env.EnqueueAndWatch(own)
	env.EnqueueAndWatch(opposing)
	return socket
}

func getMatchBody(t *testing.T, caller *client.Client, matchID api.ID) string {
	t.Helper()
	response := sendRawRequest(t, caller, http.MethodGet, "/api/matchmaking/matches/"+matchID.String(), "")
	require.Equal(t, http.StatusOK, response.status, "%s", response.body)
	return string(response.body)
}

func acceptDuos(env *testenv.Env, matchID api.ID) {
	for _, playerID := range []string{"self", "mate", "rival_1", "rival_2"} {
		_, err := env.Accept(env.T.Context(), matchID, playerID)
		require.NoError(env.T, err)
	}
}

func readReadyMessage(t *testing.T, socket rawSession) string {
	t.Helper()
	for {
		data, err := socket.readFrame()
		require.NoError(t, err)
		if strings.Contains(string(data), `"type":"ready"`) {
			return string(data)
		}
	}
}

func TestVisibility_PlayerSeesNoHiddenDataOnRoutesOrSockets(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, visibilityConfig)
	player := newPlayerClient(env, "self")
	ticketSocket := queueSuspectedDuos(env)
	matchID := ticketSocket.Expect(api.MessageMatched).MatchID
	playerSession := dialRawSession(t, player)
	require.Equal(t, api.MessageMatched, playerSession.readMessage().Type)
	backendSession := dialRawSession(t, env.Client)
	backendSession.sendAndReceive(`{"type": "watch", "ticket_id": "` + ticketSocket.Ticket.TicketID.String() + `"}`)

	duringReadyCheck := getMatchBody(t, player, matchID)
	for _, visible := range []string{"1490.5", `"mate"`, `"reef"`} {
		assert.Contains(t, duringReadyCheck, visible)
	}
	for _, hidden := range []string{"rival", otherRatingText, "pool", "suspected_cheater", `"skill":0`} {
		assert.NotContains(t, duringReadyCheck, hidden)
	}
	for _, role := range []auth.Role{auth.Backend, auth.Viewer} {
		body := getMatchBody(t, env.NewClient(env.CreateKey(role)), matchID)
		for _, visible := range []string{"rival_1", otherRatingText, "suspected_cheater"} {
			assert.Contains(t, body, visible, role)
		}
	}

	acceptDuos(env, matchID)
	ticketMessage, err := json.Marshal(ticketSocket.Expect(api.MessageReady))
	require.NoError(t, err)
	sessionMessage := readReadyMessage(t, playerSession)
	afterAcceptance := getMatchBody(t, player, matchID)
	for _, body := range []string{string(ticketMessage), sessionMessage, afterAcceptance} {
		assert.Contains(t, body, "rival_1")
		assert.NotContains(t, body, otherRatingText)
		assert.NotContains(t, body, "suspected_cheater")
	}
	assert.Contains(t, readReadyMessage(t, backendSession), otherRatingText)

	description := fetchOpenAPIDocument(env)
	assertMatchesSchema(t, description.Components.Schemas["Match"], []byte(afterAcceptance))
	assertMatchesSchema(t, description.Components.Schemas["Message"], []byte(sessionMessage))
}

func TestVisibility_MatchKeepsTheRevealOfItsConfigurationVersion(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, visibilityConfig+revealEverything)
	socket := queueSuspectedDuos(env)
	matchID := socket.Expect(api.MessageMatched).MatchID
	env.ApplyConfig(visibilityConfig)

	body := getMatchBody(t, newPlayerClient(env, "self"), matchID)
	for _, visible := range []string{"rival_1", otherRatingText, "suspected_cheater"} {
		assert.Contains(t, body, visible)
	}
	acceptDuos(env, matchID)
	reopened := env.WatchTicket(socket.Ticket.WS)
	reopened.Expect(api.MessageMatched)
	for _, watcher := range []*testenv.Watcher{socket, reopened} {
		message, err := json.Marshal(watcher.Expect(api.MessageReady))
		require.NoError(t, err)
		assert.Contains(t, string(message), otherRatingText)
	}
}

func TestVisibility_ExplanationIsIndependentOfBackendAttributes(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, visibilityConfig)
	env.StartNode(node.RoleAPI)
	queuePlayer := func(playerID string, attributes api.Attributes) api.ID {
		request := testenv.NewTicketRequest("duos", 1500, playerID)
		request.Attributes = attributes
		return enqueueTicket(t, env.Client, request).TicketID
	}
	explainTicket := func(caller *client.Client, ticketID api.ID) api.Explanation {
		explanation, err := caller.Explain(t.Context(), ticketID)
		require.NoError(t, err)
		explanation.TicketID = 0
		explanation.WaitSeconds = 0
		explanation.SearchBand = 0
		return *explanation
	}
	suspectTicket := queuePlayer("suspect", api.Attributes{"pool": "suspected_cheater"})
	normalTicket := queuePlayer("normal", nil)
	queuePlayer("third", nil)
	queuePlayer("other_map", api.Attributes{"map": "dune"})

	forSuspect := explainTicket(newPlayerClient(env, "suspect"), suspectTicket)
	assert.Equal(t, explainTicket(newPlayerClient(env, "normal"), normalTicket), forSuspect)
	assert.Equal(t, []api.RuledOut{{Rule: "same_map", Tickets: 1, ForGood: 1}}, forSuspect.RuledOut)
	complete := []api.RuledOut{{Rule: "same_pool", Tickets: 3, ForGood: 3}}
	assert.Equal(t, complete, explainTicket(env.Client, suspectTicket).RuledOut)

	env.ApplyConfig(visibilityConfig + revealEverything)
	assert.Equal(t, complete, explainTicket(newPlayerClient(env, "suspect"), suspectTicket).RuledOut)
}

func TestVisibility_PartyLeaderLearnsNoHiddenDataOfAMember(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, visibilityConfig)
	leader := newPlayerClient(env, "leader")
	party, err := leader.CreateParty(t.Context(), api.MemberRequest{})
	require.NoError(t, err)
	member := api.MemberRequest{PlayerID: "member"}
	member.Skill = new(1500.0)
	member.Deviation = new(7000.0)
	member.Attributes = api.Attributes{"pool": "suspected_cheater"}
	_, err = env.JoinParty(t.Context(), party.Code, member)
	require.NoError(t, err)
	request := api.TicketRequest{GameMode: "duos", PartyID: party.PartyID}

	_, err = leader.Queue(t.Context(), request)
	forPlayer := env.RequireErrorCode(err, api.CodeRuleNeverMet)
	assert.NotContains(t, forPlayer.Detail, "pool")
	frame := `{"type": "queue", "ticket": {"game_mode": "duos", "party_id": "` + party.PartyID.String() + `"}}`
	session := dialRawSession(t, leader)
	require.Equal(t, api.MessageParty, session.readMessage().Type)
	assert.Equal(t, forPlayer, session.sendAndReceive(frame).Error)
	_, err = env.Queue(t.Context(), request)
	forBackend := env.RequireErrorCode(err, api.CodeRuleNeverMet)
	assert.Contains(t, forBackend.Detail, "same_pool")

	env.ApplyConfig(strings.Replace(visibilityConfig, "{same: pool}, ", "", 1))
	const widestBand = 450.0
	ticket := enqueueTicket(t, leader, request)
	assert.LessOrEqual(t, ticket.SearchBand, widestBand, "search_band includes the member's deviation")
	explanation, err := leader.Explain(t.Context(), ticket.TicketID)
	require.NoError(t, err)
	assert.LessOrEqual(t, explanation.SearchBand, widestBand, "search_band includes the member's deviation")
}

// The table in server/visibility/fields_test.go has a decision for each field of these schemas.
func TestVisibility_PlayerRoutesReturnOnlyDecidedSchemas(t *testing.T) {
	t.Parallel()
	decided := []string{
		"Cancellation", "Datacenters", "Explanation", "Match", "Party", "PlayerToken", "Problem", "Queues", "Ratings",
		"ReadyCheck", "Standing", "Ticket",
	}
	for route, operation := range fetchOpenAPIDocument(testenv.New(t, visibilityConfig)).operations {
		roles, _ := operation.Extensions["x-roles"].([]any)
		if !slices.Contains(roles, any(string(auth.Player))) {
			continue
		}
		for _, response := range operation.Responses.Map() {
			for _, content := range response.Value.Content {
				assert.Contains(t, decided, strings.TrimPrefix(content.Schema.Ref, "#/components/schemas/"), route)
			}
		}
	}
}
