//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// These benchmarks each run one scenario, whatever b.N is: give -benchtime 1x.

// measureTimeToMatch enqueues two solos of equal skill, and returns the time until they are matched.
func measureTimeToMatch(env *testenv.Env, mode string) time.Duration {
	startedAt := time.Now()
	env.EnqueueAndWatch(testenv.NewTicketRequest(mode, -5000, fmt.Sprint("a", startedAt.UnixNano())))
	request := testenv.NewTicketRequest(mode, -5000, fmt.Sprint("b", startedAt.UnixNano()))
	env.EnqueueAndWatch(request).Expect(api.MessageMatched)
	return time.Since(startedAt)
}

const narrowBandConfig = "modes: {duel: {teams: {count: 2, size: 1}, skill_band: {0s: 5, 10s: 10}, ticket_timeout: never}}"

func insertUnmatchableTickets(env *testenv.Env, ticketCount int) {
	env.Exec(`INSERT INTO tickets (id, rating, config_version, size, game_mode, region, details)
		SELECT i, 25 * i, 1, 1, 'duel', 'default', ('{"players":[{"id":"far' || i || '","skill":' || 25 * i || '}]}')::json
		FROM generate_series(1, $1::integer) AS i`, ticketCount)
}

func BenchmarkPools_MillionDeadRows(b *testing.B) {
	env := testenv.NewWithoutNodes(b, narrowBandConfig)
	analyst, err := env.DB.Pool().BeginTx(b.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	require.NoError(b, err)
	defer func() { _ = analyst.Rollback(b.Context()) }()
	_, err = analyst.Exec(b.Context(), "SELECT count(*) FROM history.matches")
	require.NoError(b, err)
	insertUnmatchableTickets(env, 1_000_000)
	env.Exec("DELETE FROM tickets")
	env.StartNode()
	b.ReportMetric(measureTimeToMatch(env, "duel").Seconds(), "first-match-s")
	var worst time.Duration
	for range 20 {
		worst = max(worst, measureTimeToMatch(env, "duel"))
	}
	b.ReportMetric(worst.Seconds(), "worst-after-s")
}

func formatModesConfig(modeCount int) string {
	var configuration strings.Builder
	configuration.WriteString("modes:\n")
	for i := range modeCount {
		fmt.Fprintf(&configuration, "  m%d: {teams: {count: 2, size: 1}}\n", i)
	}
	return configuration.String()
}

// measureFailover sends signal to one of two matchers, and returns the time until every pool has formed a match again.
func measureFailover(t testing.TB, signal syscall.Signal) time.Duration {
	const modeCount = 8
	env := testenv.New(t, formatModesConfig(modeCount))
	matcherProcess := exec.Command(
		testenv.BuildBinary(t),
		"serve",
		"--roles",
		"matcher",
		"--listen",
		"127.0.0.1:0",
		"--database-url",
		env.DatabaseURL,
	)
	require.NoError(t, matcherProcess.Start())
	defer func() {
		_ = matcherProcess.Process.Kill()
		_ = matcherProcess.Wait()
	}()
	env.WaitUntilRowCount(
		"the pools are shared evenly",
		2,
		"(SELECT FROM pools GROUP BY node HAVING count(*) = $1) AS even",
		modeCount/2,
	)
	require.NoError(t, matcherProcess.Process.Signal(signal))
	startedAt := time.Now()
	for i := range modeCount {
		newTicketGenerator(env, fmt.Sprint("m", i), 0).enqueueSolos(2)
	}
	env.WaitUntilEmpty()
	return time.Since(startedAt)
}

var failoverSignals = map[string]syscall.Signal{"dead": syscall.SIGKILL, "frozen": syscall.SIGSTOP}

func BenchmarkPools_Failover(b *testing.B) {
	for name, signal := range failoverSignals {
		b.Run(name, func(b *testing.B) { b.ReportMetric(measureFailover(b, signal).Seconds(), "takeover-s") })
	}
}

func TestPools_FailOverFromKilledOrFrozenNode(t *testing.T) {
	t.Parallel()
	for name, signal := range failoverSignals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			measureFailover(t, signal)
		})
	}
}
