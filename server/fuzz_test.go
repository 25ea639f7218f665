package server

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
)

func FuzzCursor(f *testing.F) {
	f.Add("zz.1.a")
	f.Fuzz(func(t *testing.T, text string) {
		cursor, err := parseCursor(text)
		if err != nil || text == "" {
			return
		}
		reparsed, err := parseCursor(formatCursor(cursor))
		require.NoError(t, err)
		require.Equal(t, cursor, reparsed)
	})
}

// No X-Forwarded-For value from a client changes the address that the proxy appended to it.
func FuzzClientAddress(f *testing.F) {
	f.Add("198.51.100.1, [2001:db8::1]:80")
	f.Add("fe80::1%eth0")
	f.Fuzz(func(t *testing.T, clientValue string) {
		resolveAddress := func(limits config.Limits, headerLines ...string) string {
			request := &http.Request{RemoteAddr: "192.0.2.1:1", Header: http.Header{"X-Forwarded-For": headerLines}}
			return resolveClientAddress(request, &limits)
		}
		oneProxy := config.Limits{Proxies: 1}
		trustedPeer := config.Limits{TrustedProxies: []string{"192.0.2.0/24"}}

		require.Equal(t, "192.0.2.1", resolveAddress(config.Limits{}, clientValue))
		require.Equal(t, "203.0.113.7", resolveAddress(oneProxy, clientValue+", 203.0.113.7"))
		require.Equal(t, "203.0.113.7", resolveAddress(oneProxy, clientValue, "203.0.113.7"))
		require.Equal(t, "203.0.113.7", resolveAddress(trustedPeer, clientValue, "203.0.113.7"))

		const maxKeyLength = len("ffff:ffff:ffff:ffff::/64")
		rateLimitKey := resolveAddress(oneProxy, clientValue)
		require.LessOrEqual(t, len(rateLimitKey), maxKeyLength, "the rate limiter stores the key")
	})
}
