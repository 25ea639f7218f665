package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// openAPIDocument is /openapi.json, parsed by a different library from the one that generates it.
type openAPIDocument struct {
	*openapi3.T
	operations map[string]*openapi3.Operation // by method and path
}

func fetchOpenAPIDocument(env *testenv.Env) openAPIDocument {
	env.T.Helper()
	response := sendRawRequest(env.T, env.NewClient(""), http.MethodGet, "/openapi.json", "")
	parsed, err := openapi3.NewLoader().LoadFromData(response.body)
	require.NoError(env.T, err)
	document := openAPIDocument{T: parsed, operations: map[string]*openapi3.Operation{}}
	for path, item := range parsed.Paths.Map() {
		for method, operation := range item.Operations() {
			document.operations[method+" "+path] = operation
		}
	}
	return document
}

func (d openAPIDocument) checkResponse(t *testing.T, route string, response rawResponse) {
	t.Helper()
	documented := d.operations[route].Responses.Value(strconv.Itoa(response.status))
	if documented == nil && response.status >= http.StatusBadRequest {
		documented = d.operations[route].Responses.Default()
	}
	require.NotNil(t, documented, "%s does not describe %d", route, response.status)

	if len(response.body) == 0 {
		return
	}
	mediaType := response.header.Get("Content-Type")
	content := documented.Value.Content.Get(mediaType)
	require.NotNil(t, content, route)

	if strings.Contains(mediaType, "json") {
		assertMatchesSchema(t, content.Schema, response.body)
	}
}

func assertMatchesSchema(t *testing.T, schema *openapi3.SchemaRef, data []byte) {
	t.Helper()
	var value any
	require.NoError(t, json.Unmarshal(data, &value))
	assert.NoError(t, schema.Value.VisitJSON(value), "%s", data)
}

func TestOpenAPI_DocumentIsValidAndComplete(t *testing.T) {
	t.Parallel()
	document := fetchOpenAPIDocument(testenv.New(t, clientConfig))
	require.NoError(t, document.Validate(t.Context()))
	for route, operation := range document.operations {
		assert.NotEmpty(t, operation.OperationID, route)
		assert.NotEmpty(t, operation.Summary, route)
		assert.NotEmpty(t, operation.Extensions["x-roles"], route)
		assert.NotNil(t, operation.Security, route)
		assert.NotNil(t, operation.Responses.Default(), route)
	}
}

func TestOpenAPI_MatchTrafficConformsToSchemas(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	document := fetchOpenAPIDocument(env)
	callRoute := func(route, id, body string) {
		method, path, _ := strings.Cut(strings.Replace(route, "{id}", id, 1), " ")
		if body != "" {
			assertMatchesSchema(
				t,
				document.operations[route].RequestBody.Value.Content.Get("application/json").Schema,
				[]byte(body),
			)
		}
		response := sendRawRequest(t, env.Client, method, path, body)
		require.Less(t, response.status, 300, "%s", response.body)
		document.checkResponse(t, route, response)
	}
	socket := dialRawSession(t, newPlayerClient(env, "a"))
	sendFrame := func(frame string) {
		assertMatchesSchema(t, document.Components.Schemas["Frame"], []byte(frame))
		require.NoError(t, socket.sendFrame(frame))
	}
	waitForMessage := func(expectedType api.MessageType) api.Message {
		var message api.Message
		for message.Type != expectedType {
			data, err := socket.readFrame()
			require.NoError(t, err)
			assertMatchesSchema(t, document.Components.Schemas["Message"], data)
			require.NoError(t, json.Unmarshal(data, &message))
		}
		return message
	}
	callRoute("POST /api/matchmaking/parties", "", `{"player_id": "a"}`)
	waitForMessage(api.MessageParty)
	callRoute("POST /api/matchmaking/players/{id}/ratings", "a", `{"skill": 1420}`)
	sendFrame(`{"type": "queue", "ref": "1", "ticket": {"game_mode": "duel"}}`)
	ticketID := waitForMessage(api.MessageQueued).TicketID.String()
	callRoute("POST /api/matchmaking/tickets/batch", "", `{"tickets": [{"game_mode": "chess"},
		{"player_ids": ["b"], "game_mode": "duel", "skill": 1420, "players": {"b": {"latency": [{"dc": "fra", "ms": 22}]}}}]}`)
	matchID := waitForMessage(api.MessageMatched).MatchID.String()
	sendFrame(`{"type": "accept", "match_id": "` + matchID + `"}`)
	waitForMessage(api.MessageOK)
	sendFrame(`{"type": "cancel", "ticket_id": "` + ticketID + `"}`)
	waitForMessage(api.MessageError)
	callRoute("POST /api/matchmaking/matches/{id}/accept", matchID, `{"player_id": "b"}`)
	callRoute("POST /api/fleet/servers", "", `{"fleet": "arena", "datacenter": "fra", "address": "fra.test:7777"}`)
	waitForMessage(api.MessageServer)
	callRoute("GET /api/matchmaking/tickets/{id}", ticketID, "")
	callRoute("GET /api/matchmaking/matches/{id}", matchID, "")
	callRoute("POST /api/matchmaking/matches/{id}/result", matchID, `{"placings": {"A": 1, "B": 2}}`)
	waitForMessage(api.MessageEnded)
	callRoute("POST /api/matchmaking/matches", "", `{"game_mode": "peer", "teams": [{"player_ids": ["a"]}]}`)
	waitForMessage(api.MessageReady)
}
