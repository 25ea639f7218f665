package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
)

const loadConfig = `
fleets: {arena: {}}
modes:
  duel: {teams: {count: 2, size: 1}, skill_band: 5000, fleet: arena, ready_check: 1m}
`

// runDuelLoad sends solo tickets to two nodes, and checks their matches against the limits in checkedConfig.
func runDuelLoad(t *testing.T, transport load.Transport, checkedConfig string) *load.Report {
	t.Helper()
	env := testenv.New(t, loadConfig)
	compiledConfig, err := rules.Load("muster.yaml", []byte(checkedConfig))
	require.NoError(t, err)
	trace := make([]simulate.Arrival, 50)
	for i := range trace {
		trace[i] = simulate.Arrival{
			At:      time.Duration(i) * 10 * time.Millisecond,
			Request: testenv.NewTicketRequest("duel", float64(1000+7*i), fmt.Sprint("p", i)),
		}
	}
	report, err := load.Run(t.Context(), load.Options{
		URLs:       []string{env.URL, env.StartNode().URL},
		Key:        env.Token,
		Config:     compiledConfig,
		Transport:  transport,
		Players:    100,
		Servers:    40,
		GameLength: time.Minute,
		Arrivals:   load.ReplayTrace(trace),
		Drain:      testenv.WaitTimeout,
	})
	require.NoError(t, err)
	require.Equal(t, len(trace), report.MatchedTickets, "%v", report.Unmatched)
	require.Equal(t, len(trace)/2, report.SkillSpread.Count)
	remainingRowCount := testenv.QueryValue[int](
		env,
		"SELECT (SELECT count(*) FROM servers) + (SELECT count(*) FROM players)",
	)
	require.Zero(t, remainingRowCount, "the run must remove its servers and players")
	return report
}

func TestLoad_MatchesAllTicketsOnEveryTransport(t *testing.T) {
	t.Parallel()
	transports := []load.Transport{
		load.TransportSingle,
		load.TransportBatch,
		load.TransportBackend,
		load.TransportPlayers,
	}
	for _, transport := range transports {
		t.Run(string(transport), func(t *testing.T) {
			t.Parallel()
			require.Empty(t, runDuelLoad(t, transport, loadConfig).Violations)
		})
	}
}

func TestLoad_ReportsSkillBandViolation(t *testing.T) {
	t.Parallel()
	violations := runDuelLoad(t, load.TransportBackend, strings.Replace(loadConfig, "5000", "1", 1)).Violations
	require.NotEmpty(t, violations)
	require.Contains(t, violations[0], "outside the band")
}
