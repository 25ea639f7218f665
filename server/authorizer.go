package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

// requestContext identifies an authorized caller, and how they reached this node.
type requestContext struct {
	auth.Caller
	socketBaseURL string // such as wss://muster.example; empty for an anonymous caller
	clientAddress string // the rate-limit key of an anonymous caller; empty for any other
}

// authorizer authenticates requests, and applies role checks and the players' request rate limit.
type authorizer struct {
	auth      *auth.Authenticator
	limits    *clientLimits
	publicURL string // see Options.PublicURL
}

// authorizeRequest returns the caller who holds token, or an error if their role is not in allowedRoles. If
// allowedRoles contains auth.Anonymous, token is ignored.
func (a *authorizer) authorizeRequest(r *http.Request, token string, allowedRoles []auth.Role) (requestContext, error) {
	if slices.Contains(allowedRoles, auth.Anonymous) {
		clientAddress := resolveClientAddress(r, &a.auth.PlayerSettings().Limits)
		return requestContext{Caller: auth.Caller{Role: auth.Anonymous}, clientAddress: clientAddress}, nil
	}

	caller, err := a.auth.Authenticate(r.Context(), token)
	if err != nil {
		return requestContext{}, err
	}
	if caller.Role == auth.Player {
		if err := a.limits.checkRequestRate(caller.PlayerID); err != nil {
			return requestContext{}, err
		}
	}
	if !slices.Contains(allowedRoles, caller.Role) {
		const detail = "this route requires one of the roles %v, not %s"
		return requestContext{}, api.Refuse(api.CodeForbidden, detail, allowedRoles, caller.Role)
	}
	return requestContext{Caller: caller, socketBaseURL: getSocketBaseURL(r, a.publicURL)}, nil
}

// getBearerToken returns the bearer token of the Authorization header, or "".
func getBearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// checkPlayerID returns an error about field if playerID is malformed, or if the caller is a different player.
func (c requestContext) checkPlayerID(field, playerID string) error {
	if err := rules.ValidateText(field, playerID); err != nil {
		return err
	}
	if c.Role == auth.Player && c.PlayerID != playerID {
		return api.Refuse(api.CodeForbidden, "must be the player id of the caller's token").About(field)
	}
	return nil
}

// parseServerID parses a server id from a path. It returns an error if the caller is a different server.
func (c requestContext) parseServerID(text string) (int64, error) {
	serverID, err := parseID("server", text)
	if err != nil {
		return 0, err
	}
	if c.Role == auth.Server && c.ServerID != serverID {
		return 0, api.Refuse(api.CodeForbidden, "a server token is valid only for its own server id")
	}
	return serverID, nil
}
