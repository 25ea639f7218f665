package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/migrations"
	"github.com/muster/muster/server/api"
)

// generatedHistoryConfig has the modes and regions of testdata/generate_history.sql.
const generatedHistoryConfig = `
regions:
  eu-west: {datacenters: [fra]}
  us-east: {datacenters: [iad]}
  us-west: {datacenters: [sjc]}
  ap-south: {datacenters: [sin]}
fleets: {arena: {min_warm: 2}}
modes:
  duel: {teams: {count: 2, size: 1}, fleet: arena}
  ranked_5v5: {teams: {count: 2, size: 5}, fleet: arena}
  conquest_32: {teams: {count: 2, size: 16}, fleet: arena}
`

func generateHistory(env *testenv.Env, dayCount, seatsPerDay int) {
	script, err := os.ReadFile("testdata/generate_history.sql")
	require.NoError(env.T, err)
	env.Exec(
		fmt.Sprintf("SET LOCAL generated.days = %d; SET LOCAL generated.seats = %d; %s", dayCount, seatsPerDay, script),
	)
}

// documentedQuery is an SQL block of docs/guides/analytics.md, with the heading above it.
type documentedQuery struct {
	title string
	sql   string
}

func readDocumentedQueries(t testing.TB) []documentedQuery {
	var queries []documentedQuery
	page, err := os.ReadFile("../../../docs/guides/analytics.md")
	require.NoError(t, err)
	queryPattern := regexp.MustCompile("(?s)### (.*?)\n.*?```sql\n(.*?)```")
	for _, submatch := range queryPattern.FindAllStringSubmatch(string(page), -1) {
		queries = append(queries, documentedQuery{title: submatch[1], sql: submatch[2]})
	}
	require.Len(t, queries, strings.Count(string(page), "```sql"))
	return queries
}

func connectAnalyst(env *testenv.Env) *pgx.Conn {
	ctx := context.WithoutCancel(env.T.Context())
	conn, err := pgx.Connect(ctx, env.DatabaseURL)
	require.NoError(env.T, err)
	env.T.Cleanup(func() { _ = conn.Close(ctx) })
	_, err = conn.Exec(ctx, "SET ROLE muster_analyst")
	require.NoError(env.T, err)
	return conn
}

func TestAnalytics_DocumentedQueriesRunAndSummariesAreCorrect(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, generatedHistoryConfig)
	generateHistory(env, 2, 6000)
	analyst := connectAnalyst(env)
	queries := readDocumentedQueries(t)
	require.GreaterOrEqual(t, len(queries), 12)

	for _, query := range queries {
		sql := strings.ReplaceAll(
			query.sql,
			"p_37",
			testenv.QueryValue[string](env, "SELECT player_id FROM history.seats ORDER BY ended_at DESC LIMIT 1"),
		)
		result, err := analyst.Exec(t.Context(), sql)
		require.NoError(t, err, query.title)
		require.Positive(t, result.RowsAffected(), query.title)
	}

	// Each summary view must return the same rows as the equivalent query on the detail views.
	for summary, equivalent := range map[string]string{
		`SELECT hour, game_mode, region, matched, p95_wait_seconds FROM analytics.waits_by_hour WHERE matched > 0`: `
			SELECT date_trunc('hour', queued_at, 'UTC'), game_mode, region, count(*), percentile_cont(0.95) WITHIN GROUP (ORDER BY wait_seconds)
			FROM analytics.tickets WHERE state = 'MATCHED' GROUP BY 1, 2, 3`,
		`SELECT party_size, sum(tickets), max(max_wait_seconds) FROM analytics.waits_by_rating GROUP BY 1`: `
			SELECT party_size, count(*), max(wait_seconds) FILTER (WHERE state = 'MATCHED') FROM analytics.tickets GROUP BY 1`,
		`SELECT hour, game_mode, region, matches, p50_skill_spread FROM analytics.quality_by_hour`: `
			SELECT date_trunc('hour', formed_at, 'UTC'), game_mode, region, count(*), percentile_cont(0.5) WITHIN GROUP (ORDER BY skill_spread)
			FROM analytics.matches WHERE state = 'ENDED' GROUP BY 1, 2, 3`,
		`SELECT sum(matches) FROM analytics.quality_by_rating WHERE largest_party = 2`: `
			SELECT count(DISTINCT match_id) FROM analytics.tickets WHERE party_size = 2`,
		`SELECT sum(dissolved) FROM analytics.dissolves_by_hour`: `SELECT count(*) FROM analytics.matches WHERE state = 'DISSOLVED'`,
		`SELECT sum(matches), sum(wins) FROM analytics.wins_by_gap`: `
			SELECT count(placings), count(*) FILTER (WHERE placings[1] = 1) FROM analytics.matches`,
		`SELECT sum(matches), sum(wins) FROM analytics.premade_wins`: `
			SELECT count(*), count(*) FILTER (WHERE placings[1] = 1)
			FROM analytics.matches JOIN analytics.tickets USING (match_id) WHERE party_size = 2`,
	} {
		differences := fmt.Sprintf(
			"SELECT count(*) FROM (((%s) EXCEPT (%s)) UNION ALL ((%[2]s) EXCEPT (%[1]s))) AS d",
			summary,
			equivalent,
		)
		require.Zero(t, testenv.QueryValue[int](env, differences), summary)
	}
}

func TestAnalytics_RoleReadsOnlyCommentedViews(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, generatedHistoryConfig)
	const relations = `SELECT coalesce(array_agg(DISTINCT c.oid::regclass::text), '{}')
		FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum > 0
		WHERE c.relkind IN ('r', 'p', 'v') AND n.nspname IN ('public', 'history', 'analytics') AND `
	for fault, condition := range map[string]string{
		"lacks a comment":  `n.nspname = 'analytics' AND (obj_description(c.oid) IS NULL OR col_description(c.oid, a.attnum) IS NULL)`,
		"has wrong grants": `has_table_privilege('muster_analyst', c.oid, 'SELECT') <> (n.nspname = 'analytics')`,
		"may be written":   `has_table_privilege('muster_analyst', c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')`,
	} {
		require.Empty(t, testenv.QueryValue[[]string](env, relations+condition), fault)
	}
	_, err := connectAnalyst(env).Exec(t.Context(), "SELECT history.drop_partition('seats', current_date)")
	require.ErrorContains(t, err, "permission denied")
}

// The shared PostgreSQL cluster already has the role muster_analyst, so the test runs the migration's DO block with
// another role name.
func TestMigrate_SucceedsWithoutCreateRolePrivilege(t *testing.T) {
	t.Parallel()
	ctx := context.WithoutCancel(t.Context())
	owner := "owner_" + strings.ToLower(rand.Text())
	address, err := url.Parse(dbtest.CreateEmptyDatabase(t))
	require.NoError(t, err)
	administrator := dbtest.Open(t, address.String()).Pool()
	_, err = administrator.Exec(
		ctx,
		fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'x'; ALTER DATABASE %s OWNER TO %[1]s", owner, address.Path[1:]),
	)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := administrator.Exec(ctx, fmt.Sprintf("REASSIGN OWNED BY %s TO CURRENT_USER; DROP ROLE %[1]s", owner))
		require.NoError(t, err)
	})
	address.User = url.UserPassword(owner, "x")
	_, err = dbtest.Open(t, address.String()).Migrate(ctx)
	require.NoError(t, err)

	config, err := pgx.ParseConfig(address.String())
	require.NoError(t, err)
	var warning string
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { warning = notice.Message }
	conn, err := pgx.ConnectConfig(ctx, config)
	require.NoError(t, err)
	defer conn.Close(ctx)
	migration, err := migrations.Files.ReadFile("009_analytics.sql")
	require.NoError(t, err)
	block := regexp.MustCompile(`(?s)DO \$\$\nDECLARE.*?\$\$;`).FindString(string(migration))
	_, err = conn.Exec(ctx, strings.ReplaceAll(block, "muster_analyst", owner+"_analyst"))
	require.NoError(t, err)
	require.Contains(t, warning, "CREATE ROLE "+owner+"_analyst; GRANT USAGE ON SCHEMA analytics")
}

func TestHistory_OpenReaderAndMissingPartitionDoNotBlockMatching(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, basicConfig)
	env.WaitUntil("today's partitions are dropped", func() bool {
		return testenv.QueryValue[bool](env, `SELECT coalesce(bool_and(history.drop_partition(parent, day)), true)
			FROM (SELECT * FROM history.partitions WHERE day >= current_date - 1) AS p`)
	})
	analyst := connectAnalyst(env)
	_, err := analyst.Exec(t.Context(), "BEGIN; SELECT FROM analytics.matches, analytics.seats, analytics.tickets")
	require.NoError(t, err)
	watcher := env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, "a"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, "b"))
	watcher.Expect(api.MessageMatched)
	require.Equal(t, 2, env.CountRows("analytics.seats"))
}

func TestAnalytics_ExportedTicketsParseAsTrace(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, generatedHistoryConfig)
	request := api.TicketRequest{
		GameMode:  "ranked_5v5",
		Region:    "eu-west",
		Build:     "1.2",
		PlayerIDs: []string{`<b>"it's"\`, "two"},
	}
	request.Players = map[string]api.PlayerRequest{}
	for i, id := range request.PlayerIDs {
		request.Players[id] = api.PlayerRequest{
			Skill:   new(1500.5 + float64(i)),
			Latency: []api.Latency{{Datacenter: "fra", Ms: 22}},
		}
	}
	_, err := env.Cancel(t.Context(), env.EnqueueAndWatch(request).Ticket.TicketID)
	require.NoError(t, err)
	env.Exec("UPDATE history.tickets SET queued_at = now() - interval '90 minutes'")

	queries := readDocumentedQueries(t)
	var line string
	require.NoError(t, connectAnalyst(env).QueryRow(t.Context(), queries[len(queries)-1].sql).Scan(&line))
	trace, err := simulate.ReadTrace("trace.jsonl", strings.NewReader(line), api.Decode)
	require.NoError(t, err)
	require.Equal(t, request, trace[0].Request)
}

func TestAnalytics_ViewsAgreeWithLoadReport(t *testing.T) {
	t.Parallel()
	const config = "fleets: {arena: {}}\nmodes: {trios: {teams: {count: 2, size: 3}, skill_band: 5000, max_team_gap: 5000, fleet: arena}}"
	env := testenv.New(t, config)
	compiledConfig, err := rules.Load("muster.yaml", []byte(config))
	require.NoError(t, err)
	trace := make([]simulate.Arrival, 120)
	for i := range trace {
		trace[i] = simulate.Arrival{
			At:      time.Duration(i) * 5 * time.Millisecond,
			Request: testenv.NewTicketRequest("trios", float64(1000+i*i%397), fmt.Sprint("p", i)),
		}
	}
	report, err := load.Run(t.Context(), load.Options{
		URLs:       []string{env.URL},
		Key:        env.Token,
		Config:     compiledConfig,
		Transport:  load.TransportBackend,
		Servers:    30,
		GameLength: time.Minute,
		Arrivals:   load.ReplayTrace(trace),
		Drain:      testenv.WaitTimeout,
	})
	require.NoError(t, err)
	require.Equal(t, len(trace), report.MatchedTickets)

	// load.Run removes its servers when it ends, which may dissolve matches that it counted, so the queries do not
	// filter by state.
	queryStatistics := func(column, view string) []float64 {
		return testenv.QueryValue[[]float64](
			env,
			fmt.Sprintf(`SELECT ARRAY[count(*), avg(%s)] || percentile_disc('{0.5,0.99,1}'::float8[])
			WITHIN GROUP (ORDER BY %[1]s) FROM analytics.%s`, column, view),
		)
	}
	listStatistics := func(distribution load.Distribution) []float64 {
		return []float64{
			float64(distribution.Count),
			distribution.Mean,
			distribution.P50,
			distribution.P99,
			distribution.Max,
		}
	}
	require.InDeltaSlice(t, listStatistics(report.SkillSpread), queryStatistics("skill_spread", "matches"), 1e-9)
	require.InDeltaSlice(t, listStatistics(report.TeamGap), queryStatistics("team_gap", "matches"), 1e-9)

	// The wait that a client measures is the stored wait plus the delivery time of messages.
	waits := queryStatistics("wait_seconds", "seats")
	require.InDelta(t, report.MatchedPlayers, waits[0], 0)
	for i, clientValue := range listStatistics(report.WaitSeconds) {
		require.LessOrEqual(t, waits[i], clientValue)
	}
	t.Logf("waits in the view %v, and at the clients %v", waits, listStatistics(report.WaitSeconds))
}
