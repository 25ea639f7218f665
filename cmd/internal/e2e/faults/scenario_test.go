//go:build extra && linux

package faults

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/matcher/rules"
)

const (
	// reactionTime is the maximum delay before a player accepts, and before they connect. It ensures that ready checks
	// and connect deadlines are open when a fault begins.
	reactionTime = time.Second
	gameLength   = 2 * time.Second
)

// scenario is a cluster of two nodes whose modes all have ready checks, rating updates and a webhook.
type scenario struct {
	*cluster

	configSource []byte
	config       *rules.CompiledConfig
	receiver     *webhookReceiver
}

// startScenario applies baseConfig, as completed by buildScenarioConfig, and starts the nodes.
func startScenario(t *testing.T, baseConfig []byte, readyCheck time.Duration) *scenario {
	receiver := startWebhookReceiver(t)
	c := newClusterWithPostgres(t)

	source := buildScenarioConfig(t, baseConfig, readyCheck, receiver.url)
	services := node.NewServices(c.DB, slog.New(slog.DiscardHandler))
	compiledConfig, err := services.Configs.Apply(t.Context(), "muster.yaml", source)
	require.NoError(t, err)

	c.addNode(webhookSecretEnv)
	c.addNode(webhookSecretEnv)
	return &scenario{cluster: c, configSource: source, config: compiledConfig, receiver: receiver}
}

// buildScenarioConfig adds readyCheck and rating updates to each mode of baseConfig that does not set them, and
// replaces its webhooks with one for webhookURL.
func buildScenarioConfig(t *testing.T, baseConfig []byte, readyCheck time.Duration, webhookURL string) []byte {
	var document struct {
		Modes    map[string]map[string]any `yaml:"modes"`
		Webhooks map[string]any            `yaml:"webhooks"`
		Rest     map[string]any            `yaml:",inline"`
	}
	require.NoError(t, yaml.Unmarshal(baseConfig, &document))

	for _, mode := range document.Modes {
		if mode["ready_check"] == nil {
			mode["ready_check"] = readyCheck.String()
		}
		if mode["rating_updates"] == nil {
			mode["rating_updates"] = map[string]any{"method": "weng_lin"}
		}
	}
	document.Webhooks = map[string]any{
		"receiver": map[string]any{
			"url":        webhookURL,
			"secret_env": webhookSecretVariable,
			"events":     checkedEventTypes,
		},
	}

	source, err := yaml.Marshal(document)
	require.NoError(t, err)
	return source
}

// waitForNewMatch waits until a match forms after this call, so that the next fault affects a working service.
func (s *scenario) waitForNewMatch() {
	s.waitForQuery("a new match forms", "SELECT EXISTS (SELECT FROM history.matches WHERE formed_at > $1)", time.Now())
}

// checkOutcome checks the report of a finished load against the tables and the webhook receiver.
func (s *scenario) checkOutcome(report *load.Report) {
	s.assertNoFindings(report.Violations, "violations that the clients observed")
	s.WaitUntilEmpty()

	const strikesQuery = `SELECT ARRAY(
		SELECT format('%s for %s at %s', player_id, reason, struck_at::time(1)) FROM cooldowns
		WHERE player_id <> ALL (coalesce($1::text[], '{}')) ORDER BY struck_at)`
	undeservedStrikes := testenv.QueryValue[[]string](s.Env, strikesQuery, report.MisbehavingPlayers)
	s.assertNoFindings(undeservedStrikes, "strikes of players who did not misbehave")

	ticketCount := s.queryCount("SELECT count(*) FROM history.tickets")
	assert.Equal(s.t, report.EnqueueMs.Count, ticketCount, "every acknowledged ticket is stored once")
	resultCount := s.queryCount("SELECT count(placings) FROM history.matches WHERE server_address LIKE 'load-%'")
	assert.Equal(s.t, report.Results, resultCount, "every acknowledged result of a simulated server is stored")

	s.checkRatings(s.config)
	s.checkWebhooks(s.receiver)

	const summaryQuery = `
		SELECT string_agg(format('%s %s %s', match_count, state, reason), ', ' ORDER BY match_count DESC)
		FROM (SELECT state, reason, count(*) AS match_count FROM history.matches GROUP BY 1, 2) AS outcomes`
	s.t.Logf("matches: %s", testenv.QueryValue[string](s.Env, summaryQuery))
}
