package server

import (
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/rs/cors"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/server/api"
)

// preflightMaxAgeSeconds is how long a browser may cache the response to a CORS preflight request.
const preflightMaxAgeSeconds = 600

// corsPolicyCache holds the CORS policy of the current configuration version.
type corsPolicyCache = lru.Cache[*config.Players, *cors.Cors]

func newCORSPolicyCache() *corsPolicyCache {
	cache, _ := lru.New[*config.Players, *cors.Cors](1) // fails only for a size below 1
	return cache
}

// getCORSPolicy returns the policy for the current value of players.origins.
func (s *Server) getCORSPolicy() *cors.Cors {
	settings := s.auth.PlayerSettings()
	if policy, ok := s.corsPolicies.Peek(settings); ok {
		return policy
	}
	policy := newCORSPolicy(settings.Origins)
	s.corsPolicies.Add(settings, policy)
	return policy
}

func newCORSPolicy(origins []string) *cors.Cors {
	options := cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete},
		AllowedHeaders: []string{"Authorization", "Content-Type", "Idempotency-Key"},
		ExposedHeaders: []string{"Retry-After"},
		MaxAge:         preflightMaxAgeSeconds,
	}
	if len(origins) == 0 {
		// The library would allow every origin for an empty list.
		options.AllowOriginFunc = func(string) bool { return false }
	}
	return cors.New(options)
}

// checkSocketOrigin applies players.origins to a WebSocket upgrade, for which browsers do not enforce CORS. A client
// that is not a browser sends no origin, or Muster's own.
func (s *Server) checkSocketOrigin(r *http.Request) error {
	origin := r.Header.Get("Origin")
	if origin == "" || s.getCORSPolicy().OriginAllowed(r) || s.isOwnOrigin(origin, r.Host) {
		return nil
	}
	return api.Refuse(api.CodeForbidden, "%.200q is not listed in players.origins", origin).About("Origin")
}
