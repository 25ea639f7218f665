package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

var invalidTickets = []struct {
	body  string
	code  api.Code
	field string
}{
	{`[]`, api.CodeInvalid, "body"},
	{`{"game_mode": "duel"}`, api.CodeInvalid, "player_ids"},
	{`{"player_ids": ["a"]}`, api.CodeUnknownMode, "game_mode"},
	{`{"player_ids": ["a"], "game_mode": "chess"}`, api.CodeUnknownMode, "game_mode"},
	{`{"player_ids": "a", "game_mode": "duel"}`, api.CodeInvalid, "player_ids"},
	{`{"player_ids": [""], "game_mode": "duel"}`, api.CodeInvalid, "player_ids"},
	{`{"player_ids": ["a\u0000"], "game_mode": "duel"}`, api.CodeInvalid, "player_ids"},
	{`{"player_ids": ["` + strings.Repeat("a", 129) + `"], "game_mode": "duel"}`, api.CodeInvalid, "player_ids"},
	{`{"player_ids": ["d", "d"], "game_mode": "duos"}`, api.CodeInvalid, "player_ids"},
	{`{"player_ids": ["a", "b", "c"], "game_mode": "duos"}`, api.CodePartyTooLarge, "player_ids"},
	{`{"player_ids": ["a"], "party_id": "1", "game_mode": "duos"}`, api.CodeInvalid, "party_id"},
	{`{"player_ids": ["a"], "game_mode": "duel", "region": "moon"}`, api.CodeUnknownRegion, "region"},
	{
		`{"player_ids": ["a"], "game_mode": "duel", "latency": [{"dc": "moon", "ms": 1}]}`,
		api.CodeUnknownDatacenter,
		"latency",
	},
	{
		`{"player_ids": ["a"], "game_mode": "duel", "latency": [{"dc": "fra", "ms": 20}, {"dc": "fra", "ms": 30}]}`,
		api.CodeInvalid,
		"latency",
	},
	{
		`{"player_ids": ["a"], "game_mode": "duel", "latency": [{"dc": "fra", "ms": 900}]}`,
		api.CodePingTooHigh,
		"latency",
	},
	{`{"player_ids": ["a"], "game_mode": "duel", "skill": 1e999}`, api.CodeInvalid, "skill"},
	{`{"player_ids": ["a"], "game_mode": "duel", "skill": 1e300}`, api.CodeInvalid, "skill"},
	{`{"player_ids": ["a"], "game_mode": "duel", "skill": "NaN"}`, api.CodeInvalid, "skill"},
	{`{"player_ids": ["a"], "game_mode": "duel", "skil": 1}`, api.CodeInvalid, "skil"},
	{`{"player_ids": ["a"], "game_mode": "duel", "players": {"b": {}}}`, api.CodeInvalid, "players"},
}

const invalidInputConfig = "regions: {eu: {datacenters: [fra]}}" + clientConfig

func TestQueue_InvalidTicketErrorNamesTheField(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, invalidInputConfig)
	for _, invalid := range invalidTickets {
		problem := sendRawRequest(t, env.Client, http.MethodPost, ticketsPath, invalid.body).decodeProblem(t)
		assert.Equal(
			t,
			[]any{422, invalid.code, invalid.field},
			[]any{problem.Status, problem.Code, problem.Field},
			invalid.body,
		)
	}
	for body, field := range map[string]string{
		``:                         "body",
		`{"player_ids": ["a"`:      "player_ids",
		`{"skill": NaN}`:           "skill",
		"{\"build\": \"\xff\"}":    "build",
		`{} {}`:                    "body",
		`{"skill": 1, "skill": 2}`: "skill",
	} {
		problem := sendRawRequest(t, env.Client, http.MethodPost, ticketsPath, body).decodeProblem(t)
		assert.Equal(t, []any{400, field}, []any{problem.Status, problem.Field}, body)
	}
	storedRowCount := testenv.QueryValue[int](
		env,
		"SELECT (SELECT count(*) FROM tickets) + (SELECT count(*) FROM players)",
	)
	require.Zero(t, storedRowCount)
}

func TestQueueBatch_InvalidItemDoesNotFailOthers(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, invalidInputConfig)
	items := []string{`{"player_ids": ["a"], "game_mode": "duos"}`}
	for _, invalid := range invalidTickets {
		items = append(items, invalid.body)
	}
	party := createParty(env, "b")
	items = append(
		items,
		`{"game_mode": "duos", "party_id": "`+party.PartyID.String()+`"}`,
		`{"player_ids": ["c"], "game_mode": "duos"}`,
	)
	var batch api.TicketResults
	response := sendRawRequest(
		t,
		env.Client,
		http.MethodPost,
		ticketsPath+"/batch",
		`{"tickets": [`+strings.Join(items, ",")+"]}",
	)
	require.NoError(t, json.Unmarshal(response.body, &batch))
	require.Len(t, batch.Results, len(items))

	for i, invalid := range invalidTickets {
		require.Equal(t, invalid.code, batch.Results[i+1].Error.Code, invalid.body)
	}
	activePlayers := testenv.QueryValue[[]string](env, "SELECT array_agg(player_id ORDER BY player_id) FROM players")
	require.Equal(t, []string{"a", "b", "c"}, activePlayers)
}

func TestRequestBody_OversizedIsRejected(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	validBody := `{"player_ids": ["a"], "game_mode": "duel"}`
	for field, response := range map[string]rawResponse{
		"body":    sendRawRequest(t, env.Client, http.MethodPost, ticketsPath, validBody+strings.Repeat(" ", api.MaxBodyBytes)),
		"tickets": sendRawRequest(t, env.Client, http.MethodPost, ticketsPath+"/batch", `{"tickets": [`+strings.Repeat(validBody+",", api.MaxBatch)+validBody+"]}"),
	} {
		problem := response.decodeProblem(t)
		require.Equal(t, []any{413, api.CodeTooLarge, field}, []any{problem.Status, problem.Code, problem.Field})
	}
	paddedBody := validBody + strings.Repeat(" ", api.MaxPlayerBytes)
	playerResponse := sendRawRequest(t, newPlayerClient(env, "a"), http.MethodPost, ticketsPath, paddedBody)
	require.Equal(t, api.CodeTooLarge, playerResponse.decodeProblem(t).Code)
	require.Zero(t, env.CountRows("tickets"))
}

func TestRequest_HeaderVariantsAreAcceptedAndBadPathsRejected(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	for _, headers := range [][]string{
		{"Content-Type", "application/x-www-form-urlencoded"},
		{"Content-Type", "text/plain;charset=UTF-8"},
		{"Content-Type", ""},
		{"Content-Type", "Application/JSON; charset=utf-8"},
		{"Accept", "text/html"},
		{"Authorization", "bearer  " + env.Token},
	} {
		response := sendRawRequest(
			t,
			env.Client,
			http.MethodPost,
			"/api/matchmaking/tokens",
			"\uFEFF{\r\n\"player_id\": \"a\"\r\n}\r\n",
			headers...)
		assert.Equal(t, http.StatusCreated, response.status, "%v: %s", headers, response.body)
	}
	unknownPaths := []string{
		"/nowhere",
		ticketsPath + "/abc",
		ticketsPath + "/-1",
		ticketsPath + "/9223372036854775807",
		"/api/matchmaking/matches/%ff",
	}
	for _, path := range unknownPaths {
		response := sendRawRequest(t, env.Client, http.MethodGet, path, "")
		require.Equal(t, api.CodeNotFound, response.decodeProblem(t).Code, path)
	}
	for _, path := range []string{"/api/matchmaking/players/%00", "/api/matchmaking/players/%ff/ratings"} {
		response := sendRawRequest(t, env.Client, http.MethodGet, path, "")
		require.Equal(t, api.CodeInvalid, response.decodeProblem(t).Code, path)
	}
	response := sendRawRequest(t, env.Client, http.MethodGet, "/ws/matchmaking", "")
	require.Equal(t, "Upgrade", response.decodeProblem(t).Field)
}

func TestInternalError_RevealsNoDetails(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	env.Exec("ALTER TABLE tickets ADD CONSTRAINT inner_workings CHECK (rating <> 13)")
	response := sendRawRequest(
		t,
		env.Client,
		http.MethodPost,
		ticketsPath,
		`{"player_ids": ["a"], "game_mode": "duel", "skill": 13}`,
	)
	require.Equal(t, api.CodeInternal, response.decodeProblem(t).Code)
	require.NotRegexp(t, "inner_workings|SQLSTATE|tickets", string(response.body))
	enqueueTicket(t, env.Client, testenv.NewTicketRequest("duel", 1500, "a"))
}

func TestQueue_IdempotencyKeyCreatesOneTicket(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	env.StartNode("api")
	ticketIDs := make([]api.ID, 20)
	var senders sync.WaitGroup
	for i := range ticketIDs {
		senders.Go(func() {
			response := sendRawRequest(
				t,
				env.Nodes[i%2].Client,
				http.MethodPost,
				ticketsPath,
				`{"player_ids": ["a"], "game_mode": "duel"}`,
				"Idempotency-Key",
				"k",
			)
			var ticket api.Ticket
			assert.Equal(t, http.StatusCreated, response.status, "%s", response.body)
			assert.NoError(t, json.Unmarshal(response.body, &ticket))
			ticketIDs[i] = ticket.TicketID
		})
	}
	senders.Wait()
	found, err := newPlayerClient(env, "a").PlayerTicket(ctx, "a")
	require.NoError(t, err)
	for _, ticketID := range ticketIDs {
		require.Equal(t, found.TicketID, ticketID)
	}
	require.Equal(t, 1, env.CountRows("tickets"))
	_, err = env.Queue(ctx, api.TicketRequest{GameMode: "duos", PlayerIDs: []string{"b"}, IdempotencyKey: "k"})
	env.RequireErrorCode(err, api.CodeKeyReused)

	leader := newPlayerClient(env, "b")
	request := api.TicketRequest{GameMode: "duos", PartyID: createParty(env, "b", "c").PartyID, IdempotencyKey: "k"}
	require.Equal(
		t,
		enqueueTicket(t, leader, request).TicketID,
		enqueueTicket(t, leader, request).TicketID,
		"idempotency keys are scoped to the player",
	)
}
