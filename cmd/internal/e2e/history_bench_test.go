package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/history"
)

// BenchmarkHistory_TenMillionSeats measures the documented queries and the console pages on ten days with a million
// seats each. Generating that history takes minutes and several gigabytes.
func BenchmarkHistory_TenMillionSeats(b *testing.B) {
	env := testenv.NewWithoutNodes(b, generatedHistoryConfig)
	generateHistory(env, 10, 1_000_008)
	env.Exec("VACUUM ANALYZE")
	require.NoError(b, history.NewMaintainer(env.DB, nil).UpdateRollups(b.Context()))
	benchmarkHistoryQueries(b, env)
}

func benchmarkHistoryQueries(b *testing.B, env *testenv.Env) {
	analyst := connectAnalyst(env)
	for _, query := range readDocumentedQueries(b) {
		b.Run("query/"+query.title, func(b *testing.B) {
			for b.Loop() {
				_, err := analyst.Exec(b.Context(), query.sql)
				require.NoError(b, err)
			}
		})
	}

	env.StartNode()
	request := testenv.NewTicketRequest("duel", 1500, "p_37")
	request.Region = "eu-west"
	waiting := env.EnqueueAndWatch(request).Ticket.TicketID.String()
	env.WaitUntilQuery("the pool is published", "SELECT EXISTS (SELECT FROM pools WHERE waiting_players > 0)")
	const oldestTicketClause = " FROM history.tickets WHERE game_mode = 'conquest_32' AND state = 'MATCHED' ORDER BY id LIMIT 1"
	for _, page := range []string{
		"?window=15m", "?window=1h", "?window=24h", "?window=7d", "?window=7d&mode=conquest_32&region=eu-west",
		"pools", "pool?mode=duel&region=eu-west", "fleet", "configuration", "playground", "search?q=p_37", "ticket?id=" + waiting,
		"ticket?id=" + testenv.QueryValue[string](env, "SELECT id::text"+oldestTicketClause), "match?id=" + testenv.QueryValue[string](env, "SELECT match_id::text"+oldestTicketClause),
	} {
		name, _, _ := strings.Cut(page, "?id=")
		b.Run("console/"+name, func(b *testing.B) {
			for b.Loop() {
				status, body := fetchText(env, env.Token, "/console/pages/"+page)
				require.Equal(b, http.StatusOK, status, body)
			}
		})
	}
}
