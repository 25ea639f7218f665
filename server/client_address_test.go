package server

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/muster/muster/db/config"
)

func TestResolveClientAddress_TrustsOnlyConfiguredProxies(t *testing.T) {
	t.Parallel()
	google := config.Limits{TrustedProxies: []string{"35.191.0.0/16", "130.211.0.0/22", "192.0.2.80"}}
	private := config.Limits{TrustedProxies: []string{"10.0.0.0/8", "fd00::/8"}}
	for name, test := range map[string]struct {
		limits       config.Limits
		peer         string
		forwardedFor []string
		expected     string
	}{
		"Google appends two entries": {
			limits:       google,
			peer:         "35.191.0.9:1",
			forwardedFor: []string{"203.0.113.7,192.0.2.80"},
			expected:     "203.0.113.7",
		},
		"a client's entry is ignored": {
			limits:       google,
			peer:         "35.191.0.9:1",
			forwardedFor: []string{"198.51.100.1, 203.0.113.7,192.0.2.80"},
			expected:     "203.0.113.7",
		},
		"the peer is not a proxy": {
			limits:       google,
			peer:         "203.0.113.7:1",
			forwardedFor: []string{"198.51.100.1,192.0.2.80"},
			expected:     "203.0.113.7",
		},
		"a header line for each proxy": {
			limits:       private,
			peer:         "10.0.0.1:1",
			forwardedFor: []string{"203.0.113.7", "10.0.0.2"},
			expected:     "203.0.113.7",
		},
		"an entry with a port": {
			limits:       private,
			peer:         "10.0.0.1:1",
			forwardedFor: []string{"203.0.113.7:50000"},
			expected:     "203.0.113.7",
		},
		"IPv6 in brackets": {
			limits:       private,
			peer:         "[fd00::1]:1",
			forwardedFor: []string{"[2001:db8::1]"},
			expected:     "2001:db8::/64",
		},
		"an IPv4-mapped peer": {
			limits:       private,
			peer:         "[::ffff:10.0.0.1]:1",
			forwardedFor: []string{"203.0.113.7"},
			expected:     "203.0.113.7",
		},
		"an invalid entry": {
			limits:       private,
			peer:         "10.0.0.1:1",
			forwardedFor: []string{"198.51.100.1, unknown"},
			expected:     "10.0.0.1",
		},
		"an entry count of two": {
			limits:       config.Limits{Proxies: 2},
			peer:         "35.191.0.9:1",
			forwardedFor: []string{"203.0.113.7,192.0.2.80"},
			expected:     "203.0.113.7",
		},
		"an entry count and no header": {
			limits:       config.Limits{Proxies: 1},
			peer:         "203.0.113.7:1",
			forwardedFor: nil,
			expected:     "203.0.113.7",
		},
	} {
		request := &http.Request{RemoteAddr: test.peer, Header: http.Header{"X-Forwarded-For": test.forwardedFor}}
		assert.Equal(t, test.expected, resolveClientAddress(request, &test.limits), name)
	}
}
