package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

// batchReadTimeout replaces huma's 5 s for the body of a batch, which may be api.MaxBatchBytes long.
const batchReadTimeout = 30 * time.Second

// route is one entry of the table in routes.go.
type route struct {
	pattern string // the method and the path, in the syntax of http.ServeMux
	id      string // the OpenAPI operation id, which is a released name
	summary string
	roles   []auth.Role // every role that may call the route
	status  int         // the status of a successful response, or 0 for 200
	isBatch bool        // raises the size limit and the read timeout of the body
	handler routeHandler
}

// routeHandler adapts a handler function to the mux and the OpenAPI description.
type routeHandler struct {
	register func(s *Server, route route)
}

// requestContextKey is the context key under which the authorization middleware stores the requestContext.
type requestContextKey struct{}

// newJSONHandler adapts an operation that takes and returns JSON. The caller is authorized against the route's roles
// before the body is read. huma derives the schemas from Input and Output.
func newJSONHandler[Input, Output any](
	operation func(context.Context, requestContext, *Input) (*Output, error),
) routeHandler {
	register := func(s *Server, route route) {
		huma.Register(
			s.api,
			s.newJSONOperation(route),
			func(ctx context.Context, input *Input) (*response[Output], error) {
				call, _ := ctx.Value(requestContextKey{}).(requestContext)
				output, err := operation(ctx, call, input)
				if err != nil {
					problem := convertError(ctx, s.log, err)
					return nil, huma.ErrorWithHeaders(problem, getProblemHeaders(problem))
				}
				return &response[Output]{Body: output}, nil
			},
		)
	}
	return routeHandler{register: register}
}

// newRawHandler adapts a handler that bypasses huma. serve must authorize the caller itself, because these routes
// differ in where the credential is. describe completes the route's OpenAPI operation.
func newRawHandler(serve http.HandlerFunc, describe describeFunc) routeHandler {
	register := func(s *Server, route route) {
		s.mux.Handle(route.pattern, serve)
		addRawOperation(s.api.OpenAPI(), route, describe)
	}
	return routeHandler{register: register}
}

// newExternalHandler only describes a route. The node serves it, since it exists without the api role too.
func newExternalHandler(describe describeFunc) routeHandler {
	register := func(s *Server, route route) {
		addRawOperation(s.api.OpenAPI(), route, describe)
	}
	return routeHandler{register: register}
}

func (s *Server) newJSONOperation(route route) huma.Operation {
	operation := newOperation(route)
	pathSegments := strings.Split(operation.Path, "/")
	operation.Tags = []string{pathSegments[2]} // the segment after "/api"
	operation.DefaultStatus = route.status
	operation.SkipValidateBody = true // decodeBody validates it
	operation.Middlewares = huma.Middlewares{s.newAuthorizationMiddleware(route.roles)}
	operation.MaxBodyBytes = api.MaxBodyBytes
	if route.isBatch {
		operation.MaxBodyBytes = api.MaxBatchBytes
		operation.BodyReadTimeout = batchReadTimeout
	}
	return operation
}

func (s *Server) newAuthorizationMiddleware(roles []auth.Role) func(huma.Context, func(huma.Context)) {
	return func(humaContext huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(humaContext)
		call, err := s.authorizer.authorizeRequest(r, getBearerToken(r), roles)
		if err != nil {
			writeProblem(w, r, s.log, err)
			return
		}

		// Every body is decoded as JSON, whichever Content-Type curl or a game engine sends. That allows no cross-site
		// request forgery, because cookies are not accepted as credentials.
		r.Header.Del("Content-Type")
		if call.Role == auth.Player || call.Role == auth.Anonymous {
			r.Body = http.MaxBytesReader(w, r.Body, api.MaxPlayerBytes)
		}
		next(huma.WithValue(humaContext, requestContextKey{}, call))
	}
}

func (s *Server) serveUnknownRoute(w http.ResponseWriter, r *http.Request) {
	err := api.Refuse(api.CodeNotFound, "no route has this method and path; /openapi.json lists them")
	writeProblem(w, r, s.log, err)
}

// idInput is the input of a route with an id in its path.
type idInput struct {
	ID string `path:"id"`
}

// bodyInput is the input of a route with a body and no parameters.
type bodyInput[T any] struct {
	Body T
}

// idBodyInput is the input of a route with an id in its path, and a body.
type idBodyInput[T any] struct {
	ID   string `path:"id"`
	Body T
}

// emptyInput is the input of a route with neither parameters nor a body.
type emptyInput struct{}

// response wraps a response body for huma.
type response[T any] struct {
	Body *T
}

// done is an empty response body. Its name is released, as the OpenAPI schema Done.
type done struct{}

// parseID parses the id of a resource, such as "ticket". IDs are opaque to clients, so a malformed one is reported as
// not found.
func parseID(resource, text string) (int64, error) {
	var id api.ID
	if err := id.UnmarshalText([]byte(text)); err != nil {
		return 0, newNotFoundError(resource)
	}
	return int64(id), nil
}
