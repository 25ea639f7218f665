package e2e

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/auth"
)

// allowedRolesByRoute lists the roles that may call each route and socket. Any other caller gets 401 if it has no valid
// credential, and 403 otherwise.
var allowedRolesByRoute = map[string]string{
	"POST /api/matchmaking/tickets":                 "admin backend player",
	"POST /api/matchmaking/tickets/batch":           "admin backend",
	"GET /api/matchmaking/tickets/{id}":             "admin backend player viewer",
	"GET /api/matchmaking/tickets/{id}/explanation": "admin backend player viewer",
	"DELETE /api/matchmaking/tickets/{id}":          "admin backend player",

	"POST /api/matchmaking/matches":              "admin backend",
	"GET /api/matchmaking/matches/{id}":          "admin backend player viewer",
	"POST /api/matchmaking/matches/{id}/accept":  "admin backend player",
	"POST /api/matchmaking/matches/{id}/decline": "admin backend player",
	"POST /api/matchmaking/matches/{id}/result":  "admin backend",

	"POST /api/matchmaking/tokens":       "admin backend",
	"POST /api/matchmaking/tokens/batch": "admin backend",
	"POST /api/matchmaking/guests":       "anybody",
	"GET /api/matchmaking/room-key":      "admin backend",

	"GET /api/matchmaking/players/{id}":             "admin backend player viewer",
	"GET /api/matchmaking/players/{id}/ticket":      "admin backend player viewer",
	"PUT /api/matchmaking/players/{id}/ban":         "admin backend",
	"DELETE /api/matchmaking/players/{id}/ban":      "admin backend",
	"DELETE /api/matchmaking/players/{id}/cooldown": "admin backend",
	"GET /api/matchmaking/players/{id}/ratings":     "admin backend player viewer",
	"POST /api/matchmaking/players/{id}/ratings":    "admin backend",
	"POST /api/matchmaking/ratings/batch":           "admin backend",

	"POST /api/matchmaking/parties":                            "admin backend player",
	"POST /api/matchmaking/parties/join":                       "admin backend player",
	"GET /api/matchmaking/parties/{id}":                        "admin backend player viewer",
	"DELETE /api/matchmaking/parties/{id}":                     "admin backend player",
	"PUT /api/matchmaking/parties/{id}/leader":                 "admin backend player",
	"PUT /api/matchmaking/parties/{id}/members/{player_id}":    "admin backend player",
	"DELETE /api/matchmaking/parties/{id}/members/{player_id}": "admin backend player",

	"GET /api/matchmaking/datacenters": "admin backend player viewer",
	"GET /api/matchmaking/queues":      "admin backend player viewer",

	"GET /api/fleet":                         "admin fleet viewer",
	"POST /api/fleet/drain":                  "admin",
	"POST /api/fleet/hosts":                  "admin fleet",
	"DELETE /api/fleet/hosts/{id}":           "admin fleet",
	"POST /api/fleet/hosts/{id}/drain":       "admin fleet",
	"POST /api/fleet/hosts/{id}/heartbeat":   "admin fleet",
	"POST /api/fleet/servers":                "admin fleet",
	"POST /api/fleet/servers/batch":          "admin fleet",
	"DELETE /api/fleet/servers/{id}":         "admin fleet server",
	"POST /api/fleet/servers/{id}/heartbeat": "admin fleet server",
	"POST /api/fleet/servers/{id}/report":    "admin fleet server",
	"POST /api/fleet/reports":                "admin fleet",

	"POST /api/fleet/agones/{fleet}/{datacenter}": "autoscaler", // its key is sent in the URL

	"GET /api/admin/status":              "admin viewer",
	"PUT /api/admin/modes/{id}/pause":    "admin",
	"DELETE /api/admin/modes/{id}/pause": "admin",

	"GET /ws/matchmaking":      "admin backend player",
	"GET /ws/matchmaking/{id}": "", // accepts only the token in the ticket's own URL

	"GET /healthz": "anybody",
	"GET /readyz":  "anybody",
	"GET /metrics": "admin viewer",
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func TestAccess_EveryRouteAllowsOnlyItsRoles(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	document := fetchOpenAPIDocument(env)
	for route := range allowedRolesByRoute {
		routes := slices.Collect(maps.Keys(document.operations))
		assert.Contains(t, routes, route, "allowedRolesByRoute has a route that does not exist")
	}
	// One ID fills every path parameter, and identifies both the player and the server, so only the role decides.
	server := env.RegisterWarmServer("arena", "fra")
	id := server.ServerID.String()
	tokens := map[string]string{
		"anonymous":   "",
		"invalid key": "msk_FORGED",
		"player":      newPlayerClient(env, id).Token,
		"server":      server.Token,
	}
	for _, role := range []auth.Role{auth.Admin, auth.Backend, auth.Fleet, auth.Viewer, auth.Autoscaler} {
		tokens[string(role)] = env.CreateKey(role)
	}
	for _, route := range slices.Sorted(maps.Keys(document.operations)) {
		operation := document.operations[route]
		allowedRoles, isListed := allowedRolesByRoute[route]
		if !isListed {
			t.Errorf("add %q to allowedRolesByRoute; its x-roles are %v", route, operation.Extensions["x-roles"])
			continue
		}
		methodAndPath := pathParameter.ReplaceAllString(route, id)
		method, path, _ := strings.Cut(methodAndPath, " ")
		body := "{}"
		headers := []string(nil)
		if strings.HasPrefix(path, "/ws/") {
			body = ""
			headers = upgradeHeaders
		}
		for role, token := range tokens {
			response := sendRawRequest(t, env.NewClient(token), method, path+"?key="+token, body, headers...)
			switch {
			case allowedRoles == "anybody" || slices.Contains(strings.Fields(allowedRoles), role):
				assert.NotContains(t, []int{401, 403, 500}, response.status, "%s as %s: %s", route, role, response.body)
			case allowedRoles == "" || role == "anonymous" || role == "invalid key":
				assert.Equal(t, http.StatusUnauthorized, response.status, "%s as %s", route, role)
			default:
				assert.Equal(t, http.StatusForbidden, response.status, "%s as %s", route, role)
			}
			document.checkResponse(t, route, response)
		}
	}
	for role, token := range tokens {
		response := sendRawRequest(t, env.NewClient(token), http.MethodGet, "/console/pages/pools", "")
		assert.Equal(
			t,
			role == "admin" || role == "viewer",
			response.status == http.StatusOK,
			"the console as %s",
			role,
		)
	}
}
