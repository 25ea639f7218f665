package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
)

func TestParse_ValidatesWebhooksWithoutQuotingSecrets(t *testing.T) {
	t.Parallel()
	for webhook, key := range map[string]string{
		"{url: 'https://a.test', secret_env: whsec_hunter2}":    "secret_env",
		"{url: 'https://me:hunter2@a.test', secret_env: X}":     "url",
		"{url: 'a.test/hunter2', secret_env: X}":                "url",
		"{url: 'https://a.test', secret_env: X, events: [end]}": "events[0]",
	} {
		source := "modes: {duel: {teams: {count: 2, size: 1}}}\nwebhooks: {a: " + webhook + "}"
		_, err := config.Parse("muster.yaml", []byte(source))
		require.ErrorContains(t, err, "muster.yaml:2: webhooks.a."+key)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
