package server

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/visibility"
)

// newHumaAPI returns an API without operations, which serves its OpenAPI description on mux.
func newHumaAPI(mux *http.ServeMux, version string) huma.API {
	config := huma.DefaultConfig("Muster", cmp.Or(version, "devel"))
	config.Info.Description = "Matchmaking for multiplayer games. " +
		"Each operation lists the roles that may call it as x-roles."
	config.DocsPath = "" // huma's page would load from a CDN
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"bearer": {Type: "http", Scheme: "bearer"},
		"key":    {Type: "apiKey", In: "query", Name: "key"},
	}
	format := huma.Format{Marshal: encodeBody, Unmarshal: decodeBody}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	config.Transformers = append(config.Transformers, setTimeoutRetryAfter)

	schemas := config.Components.Schemas
	schemas.RegisterTypeAlias(reflect.TypeFor[visibility.Match](), reflect.TypeFor[api.Match]())
	registerBatchAlias[api.TicketRequest](schemas)
	registerBatchAlias[api.TokenRequest](schemas)
	registerBatchAlias[api.PlayerRating](schemas)
	registerBatchAlias[api.ServerRequest](schemas)
	registerBatchAlias[api.Report](schemas)
	return humago.New(mux, config)
}

// registerBatchAlias describes api.Batch[T] as the plain list of T that it is in JSON.
func registerBatchAlias[T any](schemas huma.Registry) {
	schemas.RegisterTypeAlias(reflect.TypeFor[api.Batch[T]](), reflect.TypeFor[[]T]())
}

// newOperation returns the fields of the OpenAPI operation that every kind of route has.
func newOperation(route route) huma.Operation {
	method, path, _ := strings.Cut(route.pattern, " ")
	security := map[string][]string{"bearer": {}}
	if slices.Contains(route.roles, auth.Anonymous) {
		security = map[string][]string{}
	}
	return huma.Operation{
		OperationID: route.id,
		Method:      method,
		Path:        path,
		Summary:     route.summary,
		Security:    []map[string][]string{security},
		Extensions:  map[string]any{"x-roles": route.roles},
	}
}

// describeFunc adds a tag, the responses and any query parameters to the operation of a route that bypasses huma.
type describeFunc func(operation *huma.Operation, schemas huma.Registry)

// addRawOperation adds a route that bypasses huma to description, with its path parameters and the error response.
func addRawOperation(description *huma.OpenAPI, route route, describe describeFunc) {
	schemas := description.Components.Schemas
	operation := newOperation(route)
	problemContent := map[string]*huma.MediaType{
		"application/problem+json": {Schema: getSchemaReference[api.Problem](schemas)},
	}
	operation.Responses = map[string]*huma.Response{"default": {Description: "Error", Content: problemContent}}
	for segment := range strings.SplitSeq(operation.Path, "/") {
		if strings.HasPrefix(segment, "{") {
			parameter := &huma.Param{
				Name:     strings.Trim(segment, "{}"),
				In:       "path",
				Required: true,
				Schema:   newStringSchema(),
			}
			operation.Parameters = append(operation.Parameters, parameter)
		}
	}

	describe(&operation, schemas)
	description.AddOperation(&operation)
}

func describeHealthCheck(operation *huma.Operation, _ huma.Registry) {
	operation.Tags = []string{"node"}
	operation.Responses["200"] = newPlainTextResponse("OK")
	operation.Responses["default"] = newPlainTextResponse("Unavailable")
}

func describeMetrics(operation *huma.Operation, _ huma.Registry) {
	operation.Tags = []string{"node"}
	operation.Responses["200"] = newPlainTextResponse("OK")
}

func describeAgonesWebhook(operation *huma.Operation, _ huma.Registry) {
	reviewSchema := &huma.Schema{Type: huma.TypeObject, Description: "Agones' FleetAutoscaleReview."}
	content := map[string]*huma.MediaType{"application/json": {Schema: reviewSchema}}
	buildParameter := &huma.Param{Name: "build", In: "query", Schema: newStringSchema()}

	operation.Tags = []string{"fleet"}
	operation.Security = []map[string][]string{{"key": {}}}
	operation.Parameters = append(operation.Parameters, buildParameter)
	operation.RequestBody = &huma.RequestBody{Required: true, Content: content}
	operation.Responses["200"] = &huma.Response{Description: "OK", Content: content}
}

func describeTicketSocket(operation *huma.Operation, schemas huma.Registry) {
	describeSocket(operation, schemas)
	tokenParameter := &huma.Param{Name: "token", In: "query", Required: true, Schema: newStringSchema()}
	operation.Parameters = append(operation.Parameters, tokenParameter)
}

func describeSessionSocket(operation *huma.Operation, schemas huma.Registry) {
	describeSocket(operation, schemas)
	operation.Description = "A browser, which can send no header, offers the subprotocols `muster` and `bearer.TOKEN`."
	operation.Extensions["x-sends"] = getSchemaReference[api.Frame](schemas)
}

func describeSocket(operation *huma.Operation, schemas huma.Registry) {
	operation.Tags = []string{"sockets"}
	operation.Responses["101"] = &huma.Response{
		Description: "The socket is open. x-receives is the schema of its messages, " +
			"and x-sends that of the client's frames.",
	}
	operation.Extensions["x-receives"] = getSchemaReference[api.Message](schemas)
}

// getSchemaReference registers the schema of T if necessary, and returns a reference to it.
func getSchemaReference[T any](schemas huma.Registry) *huma.Schema {
	return schemas.Schema(reflect.TypeFor[T](), true, "")
}

func newPlainTextResponse(description string) *huma.Response {
	content := map[string]*huma.MediaType{"text/plain": {Schema: newStringSchema()}}
	return &huma.Response{Description: description, Content: content}
}

func newStringSchema() *huma.Schema {
	return &huma.Schema{Type: huma.TypeString}
}
