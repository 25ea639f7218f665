//go:build extra && linux

package faults

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestMatcher_FailingModeAlertsAndDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	c, _ := startTwoNodeCluster(t)
	c.Exec("ALTER TABLE history.matches ADD CONSTRAINT injected_fault CHECK (game_mode <> 'side')")
	prometheusURL := c.startPrometheus()
	blockedWatcher := c.EnqueueAndWatch(testenv.NewTicketRequest("side", 1500, "a"))
	c.EnqueueAndWatch(testenv.NewTicketRequest("side", 1500, "b"))

	c.runUnderLoad(func() {
		query := url.QueryEscape(`ALERTS{alertname="MusterModeFails", alertstate="firing"}`)
		var alerts string
		c.WaitUntil("the alert fires", func() bool {
			_, alerts = fetchURL(prometheusURL + "/api/v1/query?query=" + query)
			return strings.Contains(alerts, `"mode":"side"`)
		})
		require.Equal(t, 1, strings.Count(alerts, `"mode"`), "the alert must fire only for the failing mode")
		c.waitForMatchesSince(time.Now())

		c.Exec("ALTER TABLE history.matches DROP CONSTRAINT injected_fault")
		blockedWatcher.Expect(api.MessageMatched)
	})
}

// A matcher renews its leases between passes, so a blocked pass loses them while its claim is still open.
func TestMatcher_BlockedPassLosesLeasesSafely(t *testing.T) {
	markParallelUnlessLong(t)
	c, _ := startTwoNodeCluster(t)
	c.Exec(`
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(7); RETURN NEW; END';
		CREATE TRIGGER injected_fault BEFORE INSERT ON history.matches
		FOR EACH ROW WHEN (NEW.game_mode = 'side') EXECUTE FUNCTION stall()`)

	c.runUnderLoad(func() {
		first := c.EnqueueAndWatch(testenv.NewTicketRequest("side", 1500, "a"))
		second := c.EnqueueAndWatch(testenv.NewTicketRequest("side", 1500, "b"))
		const isSleeping = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')"
		c.waitForQuery("the claim is blocked", isSleeping)

		c.checkRecoveryTimes("a blocked matcher", 10*time.Second, c.waitForMatchesSince(time.Now()))
		testenv.ExpectAll(api.MessageMatched, first, second)
		c.WaitUntil("the matcher logs the loss of its leases", func() bool {
			logs := c.nodes[0].readLog() + c.nodes[1].readLog()
			return strings.Contains(logs, `"loop":"match","error":"rebalance leases`)
		})
	})
	c.assertNoCooldowns()
}

// startPrometheus scrapes the nodes, and evaluates the published alert rules with their "for" delays set to zero. It
// returns Prometheus's base URL.
func (c *cluster) startPrometheus() string {
	directory := c.t.TempDir()
	publishedRules, err := os.ReadFile(repositoryRoot + "/docs/alerts.yml")
	require.NoError(c.t, err)
	immediateRules := regexp.MustCompile(`for: \d+m`).ReplaceAllString(string(publishedRules), "for: 0s")
	writeFile(c.t, directory, "alerts.yml", immediateRules)

	targets := strings.ReplaceAll(strings.Join(c.listNodeURLs(), "', '"), "http://", "")
	settings := fmt.Sprintf(`global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alerts.yml]
scrape_configs: [{job_name: muster, authorization: {credentials: '%s'}, static_configs: [{targets: ['%s']}]}]
`, c.adminKey, targets)
	settingsPath := writeFile(c.t, directory, "prometheus.yml", settings)

	address := c.findFreeAddress()
	c.startBackgroundProcess(
		"prometheus",
		"--config.file="+settingsPath,
		"--storage.tsdb.path="+filepath.Join(directory, "data"),
		"--web.listen-address="+address,
	)
	return "http://" + address
}
