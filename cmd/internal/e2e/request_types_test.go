package e2e

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// requestTypes are the types of all request bodies, of the items of batches, and of frames.
var requestTypes = []any{
	api.TicketRequest{},
	api.TicketBatch{},
	api.PlayerRequest{},
	api.MemberRequest{},
	api.JoinRequest{},
	api.LeaderRequest{},
	api.PrivateMatchRequest{},
	api.Reply{},
	api.Result{},
	api.Rating{},
	api.PlayerRating{},
	api.RatingBatch{},
	api.BanRequest{},
	api.TokenRequest{},
	api.TokenBatch{},
	api.HostRequest{},
	api.ServerRequest{},
	api.ServerBatch{},
	api.Heartbeat{},
	api.Report{},
	api.ReportBatch{},
	api.DrainRequest{},
	api.PauseRequest{},
	api.Frame{},
}

// listUnsetEncodings returns the JSON values that engines write for an unset field of fieldType.
func listUnsetEncodings(fieldType reflect.Type) []string {
	switch {
	case fieldType == reflect.TypeFor[api.ID]():
		return []string{"null", `""`, "0", "0.0"}
	case fieldType == reflect.TypeFor[*api.Result]():
		return []string{"null"} // {} ends a match
	}
	switch fieldType.Kind() {
	case reflect.String:
		return []string{"null", `""`}
	case reflect.Bool:
		return []string{"null", "false"}
	case reflect.Slice:
		return []string{"null", "[]"}
	case reflect.Map:
		return []string{"null", "{}"}
	case reflect.Struct:
		return []string{"null", "{}", encodeUnsetObject(fieldType)}
	case reflect.Pointer:
		if fieldType.Elem().Kind() == reflect.Struct {
			return listUnsetEncodings(fieldType.Elem())
		}
		return []string{"null"} // 0 and false are stated values
	default:
		return []string{"null", "0", "0.0"}
	}
}

func encodeUnsetObject(objectType reflect.Type) string {
	var members []string
	for name, fieldType := range listJSONFields(objectType) {
		encodings := listUnsetEncodings(fieldType)
		members = append(members, `"`+name+`":`+encodings[min(1, len(encodings)-1)])
	}
	return "{" + strings.Join(members, ",") + "}"
}

func listJSONFields(objectType reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(objectType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

func checkUnsetFields(t *testing.T, requestType reflect.Type, schema *openapi3.Schema) {
	for name, fieldType := range listJSONFields(requestType) {
		for _, encoding := range listUnsetEncodings(fieldType) {
			body := `{"` + name + `":` + encoding + `}`
			decoded := reflect.New(requestType)
			require.NoError(t, api.Decode([]byte(body), decoded.Interface()), body)
			assert.True(t, decoded.Elem().IsZero(), body)
			if slices.Contains(schema.Required, name) {
				continue
			}
			var value any
			require.NoError(t, json.Unmarshal([]byte(encoding), &value))
			assert.NoError(t, schema.Properties[name].Value.VisitJSON(value), body)
		}
		if kind := fieldType.Kind(); kind >= reflect.Int && kind <= reflect.Uint64 {
			decoded := reflect.New(requestType).Interface()
			require.NoError(t, api.Decode([]byte(`{"`+name+`": 7.0}`), decoded), name)
			encoded, err := json.Marshal(decoded)
			require.NoError(t, err)
			assert.Regexp(t, `"`+name+`":"?7\b`, string(encoded))
		}
	}
}

func TestDecode_EveryRequestFieldAcceptsEngineEncodings(t *testing.T) {
	t.Parallel()
	document := fetchOpenAPIDocument(testenv.New(t, clientConfig))
	covered := map[string]bool{}
	for _, request := range requestTypes {
		requestType := reflect.TypeOf(request)
		covered[requestType.Name()] = true
		t.Run(requestType.Name(), func(t *testing.T) {
			t.Parallel()
			checkUnsetFields(t, requestType, document.Components.Schemas[requestType.Name()].Value)
		})
	}
	for route, operation := range document.operations {
		if operation.RequestBody == nil {
			continue
		}
		if reference := operation.RequestBody.Value.Content.Get("application/json").Schema.Ref; reference != "" {
			assert.True(t, covered[path.Base(reference)], "add the body of %s to requestTypes", route)
		}
	}
	assertMatchesSchema(
		t,
		document.Components.Schemas["TicketRequest"],
		[]byte(
			`{"game_mode": "m", "player_ids": [7.0], "latency": [{"dc": "a"}, {"dc": "b", "ms": null}], "role_skills": {"tank": null}}`,
		),
	)
}
