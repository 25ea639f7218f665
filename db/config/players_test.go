package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
)

func TestParse_ValidatesPlayersWithoutQuotingSecrets(t *testing.T) {
	t.Parallel()
	const header = "modes: {duel: {teams: {count: 2, size: 1}}}\nplayers:\n  "
	const secret = "the-secret-itself"
	for _, test := range []struct{ source, expectedKey string }{
		{"identity: {secret_env: SECRET}", "identity"},
		{"identity: {issuer: a, audience: b}", "identity"},
		{"identity: {issuer: a, audience: b, secret_env: S, jwks_url: 'https://id.test'}", "identity"},
		{"identity: {issuer: a, audience: b, secret_env: " + secret + "}", "identity.secret_env"},
		{"identity: {issuer: a, audience: b, jwks_url: 'http://id.test'}", "identity.jwks_url"},
		{"identity: {issuer: a, audience: b, jwks_url: 'https://u:" + secret + "@a.test'}", "identity.jwks_url"},
		{"origins: ['https://game.test/']", "origins[0]"},
		{"origins: [game.test]", "origins[0]"},
		{"token_lifetime: 0s", "token_lifetime"},
		{"limits: {burst: 0}", "limits.burst"},
		{"limits: {requests_per_second: .nan}", "limits.requests_per_second"},
		{"limits: {trusted_proxies: [balancer.test]}", "limits.trusted_proxies[0]"},
		{"limits: {trusted_proxies: [10.0.0.1, 0.0.0.0/0]}", "limits.trusted_proxies[1]"},
		{"limits: {trusted_proxies: [10.0.0.0/8], proxies: 1}", "limits.trusted_proxies"},
		{"parties: {max_size: 1}", "parties.max_size"},
	} {
		_, err := config.Parse("muster.yaml", []byte(header+test.source))
		require.ErrorContains(t, err, "muster.yaml:3: players."+test.expectedKey+": ")
		require.NotContains(t, err.Error(), secret)
	}
}
