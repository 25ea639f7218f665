//go:build extra

package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestMetrics_PassPromtoolChecks(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, basicConfig)
	env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, "a"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, "b")).Expect(api.MessageMatched)
	fetchText(env, env.Token, "/api/matchmaking/tickets/chosen-by-a-caller")
	fetchText(env, env.Token, "/chosen-by-a-caller")
	_, metrics := fetchText(env, env.Token, "/metrics")
	require.Contains(t, metrics, `muster_requests_total{code="201",route="POST /api/matchmaking/tickets"}`)
	require.NotContains(t, metrics, "chosen-by-a-caller")

	invocations := []string{
		"check metrics",
		"check rules ../../../docs/alerts.yml",
		"test rules testdata/alerts_test.yml",
	}
	for _, args := range invocations {
		promtool := exec.CommandContext(t.Context(), "promtool", strings.Fields(args)...)
		promtool.Stdin = strings.NewReader(metrics)
		output, err := promtool.CombinedOutput()
		require.NoError(t, err, "promtool %s: %s", args, output)
	}
}

func TestMetrics_AlertsAndDocsNameRegisteredMetrics(t *testing.T) {
	t.Parallel()
	registry, _ := prometheus.DefaultRegisterer.(*prometheus.Registry)
	descriptions := make(chan *prometheus.Desc, 1000)
	registry.Describe(descriptions)
	close(descriptions)
	names := regexp.MustCompile(`muster_[a-z_]+`)
	var declared []string
	for description := range descriptions {
		declared = append(declared, names.FindString(description.String()))
	}
	for _, file := range []string{"alerts.yml", "reference/metrics.md"} {
		text, err := os.ReadFile("../../../docs/" + file)
		require.NoError(t, err)
		for _, name := range names.FindAllString(string(text), -1) {
			require.True(t, slices.Contains(declared, strings.TrimSuffix(name, "_bucket")), "%s names %s", file, name)
		}
	}
}
