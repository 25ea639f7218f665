package server

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// ValidatePublicURL checks a value for Options.PublicURL, which may be empty.
func ValidatePublicURL(publicURL string) error {
	if publicURL == "" {
		return nil
	}
	hasHTTPScheme := strings.HasPrefix(publicURL, "http://") || strings.HasPrefix(publicURL, "https://")
	if !hasHTTPScheme || parseHost(publicURL) == "" || strings.ContainsAny(publicURL, "?#") {
		const format = "the public URL %q must be an http or https URL without a query, such as %s"
		return fmt.Errorf(format, publicURL, "https://muster.example.com")
	}
	return nil
}

// getSocketBaseURL returns the start of every ws URL: publicURL or, if that is empty, the URL at which r arrived, with
// the scheme ws or wss.
func getSocketBaseURL(r *http.Request, publicURL string) string {
	scheme := "http://"
	if r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") {
		scheme = "https://"
	}
	baseURL := strings.TrimSuffix(cmp.Or(publicURL, scheme+r.Host), "/")
	return "ws" + strings.TrimPrefix(baseURL, "http")
}

// isOwnOrigin reports whether origin names requestHost or the host of the public URL. The scheme is not compared,
// because a TLS proxy hides it.
func (s *Server) isOwnOrigin(origin, requestHost string) bool {
	originHost := parseHost(origin)
	if originHost == "" {
		return false
	}
	return originHost == normalizeHost(requestHost) || originHost == parseHost(s.options.PublicURL)
}

// parseHost returns the normalized host of rawURL, or "" if it has none.
func parseHost(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return normalizeHost(parsed.Host)
}

// normalizeHost converts host to lower case and removes a default port.
func normalizeHost(host string) string {
	host = strings.TrimSuffix(host, ":443")
	host = strings.TrimSuffix(host, ":80")
	return strings.ToLower(host)
}
