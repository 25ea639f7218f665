package e2e

import (
	"flag"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

var fixtureName = flag.String(
	"write-fixture",
	"",
	"write a new fixture with this name to testdata/upgrade before the test",
)

// upgradeConfig has timeouts of 91 years, so that the fixture's matches are still live whenever it is opened.
const upgradeConfig = `
fleets: {arena: {heartbeat_timeout: 800000h}}
modes:
  duel: {teams: {count: 2, size: 1}, fleet: arena, ticket_timeout: never, ready_check: 800000h, connect_timeout: 800000h, max_duration: 800000h}
`

// savedClientState holds the credentials and responses that clients had when a fixture was written.
type savedClientState struct {
	Key     string                             `json:"key"`
	Tickets map[string]*api.Ticket             `json:"tickets"` // by player
	Matches map[string]*api.Match              `json:"matches"` // by their state
	Servers map[string]*api.ServerRegistration `json:"servers"` // by their match's state
}

func TestUpgrade_EarlierDatabasesMigrateAndContinue(t *testing.T) {
	t.Parallel()
	if *fixtureName != "" {
		writeFixture(t, filepath.Join("testdata", "upgrade", *fixtureName))
	}
	dumps, err := filepath.Glob("testdata/upgrade/*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, dumps)

	for _, dump := range dumps {
		t.Run(filepath.Base(dump), func(t *testing.T) {
			t.Parallel()
			t.Log(
				"If this fails after a migration was edited in place, see the upgrade fixture in docs/contributing/development.md.",
			)
			env, saved := openFixture(t, strings.TrimSuffix(dump, ".sql"))
			requireSavedState(env, saved)
			continueLiveMatches(env, saved)
		})
	}
}

func openFixture(t *testing.T, name string) (*testenv.Env, *savedClientState) {
	dump, err := os.ReadFile(name + ".sql")
	require.NoError(t, err)
	encoded, err := os.ReadFile(name + ".json")
	require.NoError(t, err)
	var saved savedClientState
	require.NoError(t, json.Unmarshal(encoded, &saved))

	env := &testenv.Env{T: t, DatabaseURL: dbtest.CreateEmptyDatabase(t), Client: client.New("", saved.Key)}
	env.DB = dbtest.Open(t, env.DatabaseURL)
	env.Exec(string(dump) + "RESET ALL")
	_, err = env.DB.Migrate(t.Context())
	require.NoError(t, err)
	env.StartNode()
	return env, &saved
}

func requireSavedState(env *testenv.Env, saved *savedClientState) {
	t := env.T
	ctx := env.T.Context()
	for player, expected := range saved.Tickets {
		actual, err := env.Ticket(ctx, expected.TicketID)
		require.NoError(t, err, player)
		require.Equal(
			t,
			[]any{expected.State, expected.Reason, expected.MatchID, expected.PlayerIDs},
			[]any{actual.State, actual.Reason, actual.MatchID, actual.PlayerIDs},
			player,
		)
	}
	for state, expected := range saved.Matches {
		actual := getMatchWithoutTokens(env, expected.MatchID)
		require.Equal(
			t,
			[]any{expected.State, expected.Server, expected.Teams},
			[]any{actual.State, actual.Server, actual.Teams},
			state,
		)
	}
	env.CheckInvariants()
}

// continueLiveMatches advances every live ticket and match, using the URLs and tokens that the earlier release issued.
func continueLiveMatches(env *testenv.Env, saved *savedClientState) {
	t := env.T
	ctx := env.T.Context()
	reopenSocket := func(player string) *testenv.Watcher {
		issuedURL, err := url.Parse(saved.Tickets[player].WS)
		require.NoError(t, err)
		return env.WatchTicket(env.URL + issuedURL.RequestURI())
	}
	for _, state := range []string{"READY", "IN_PROGRESS"} {
		watcher := reopenSocket(state + "-1")
		server := saved.Servers[state]
		watcher.Expect(api.MessageMatched)
		serverMessage := watcher.Expect(api.MessageServer)
		_, err := jwt.Parse(serverMessage.Token, func(*jwt.Token) (any, error) { return []byte(server.Token), nil })
		require.NoError(t, err)
		_, err = env.NewClient(server.Token).Report(ctx, api.Report{
			ServerID:  server.ServerID,
			MatchID:   saved.Matches[state].MatchID,
			Connected: []string{state + "-1", state + "-2"},
			Ended:     &api.Result{Placings: map[string]int{"A": 1, "B": 2}},
			Ready:     true,
		})
		require.NoError(t, err)
		watcher.Expect(api.MessageEnded)
	}

	// The fixture's last heartbeats are old, and a silent server gets no match.
	env.Exec("UPDATE hosts SET seen_at = now() + interval '1 hour'")
	forming := reopenSocket("FORMING-1")
	acceptForPair(env, forming.Expect(api.MessageMatched).MatchID, "FORMING")
	forming.Expect(api.MessageServer)

	waiting := reopenSocket("waiting")
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "newcomer"))
	waiting.Expect(api.MessageMatched)
	env.CheckInvariants()
}

func acceptForPair(env *testenv.Env, matchID api.ID, pair string) {
	for _, player := range []string{pair + "-1", pair + "-2"} {
		_, err := env.Accept(env.T.Context(), matchID, player)
		require.NoError(env.T, err)
	}
}

func getMatchWithoutTokens(env *testenv.Env, matchID api.ID) *api.Match {
	match, err := env.Match(env.T.Context(), matchID)
	require.NoError(env.T, err)
	for _, team := range match.Teams {
		for i := range team.Players {
			team.Players[i].Token = ""
		}
	}
	return match
}

// populateFixture creates a match in each of four states, a queued ticket and a cancelled ticket.
func populateFixture(env *testenv.Env) *savedClientState {
	t := env.T
	ctx := env.T.Context()
	saved := &savedClientState{
		Key:     env.Token,
		Tickets: map[string]*api.Ticket{},
		Matches: map[string]*api.Match{},
		Servers: map[string]*api.ServerRegistration{},
	}
	enqueuePlayer := func(player string) *testenv.Watcher {
		watcher := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, player))
		saved.Tickets[player] = watcher.Ticket
		return watcher
	}
	for _, state := range []string{"ENDED", "IN_PROGRESS", "READY", "FORMING"} {
		watcher := enqueuePlayer(state + "-1")
		enqueuePlayer(state + "-2")
		matchID := watcher.Expect(api.MessageMatched).MatchID
		if state != "FORMING" {
			saved.Servers[state] = env.RegisterWarmServer("arena", strings.ToLower(state))
			acceptForPair(env, matchID, state)
			watcher.Expect(api.MessageServer)
		}
		if state == "ENDED" || state == "IN_PROGRESS" {
			report := api.Report{
				ServerID:  saved.Servers[state].ServerID,
				MatchID:   matchID,
				Connected: []string{state + "-1", state + "-2"},
			}
			if state == "ENDED" {
				report.Ended = &api.Result{Placings: map[string]int{"A": 1, "B": 2}}
			}
			_, err := env.Report(ctx, report)
			require.NoError(t, err)
		}
		saved.Matches[state] = getMatchWithoutTokens(env, matchID)
		require.EqualValues(t, state, saved.Matches[state].State)
	}
	require.NoError(t, env.RemoveServer(ctx, saved.Servers["ENDED"].ServerID))
	_, err := env.Cancel(ctx, enqueuePlayer("cancelled").Ticket.TicketID)
	require.NoError(t, err)
	enqueuePlayer("waiting")
	for player, created := range saved.Tickets {
		saved.Tickets[player], err = env.Ticket(ctx, created.TicketID)
		require.NoError(t, err)
		saved.Tickets[player].WS = created.WS
	}
	return saved
}

// ignoredDumpLines matches comments, blank lines, psql meta-commands, and a setting that PostgreSQL 15 and 16 lack.
var ignoredDumpLines = regexp.MustCompile(`(?m)^(--.*|\\.*|SET transaction_timeout.*|)\n`)

func writeFixture(t *testing.T, name string) {
	env := testenv.New(t, upgradeConfig)
	encoded, err := json.Marshal(populateFixture(env), json.Deterministic(true), jsontext.Multiline(true))
	require.NoError(t, err)
	env.Nodes[0].Stop()
	command := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", "--no-comments", env.DatabaseURL)
	dump, err := command.Output()
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
	require.NoError(t, os.WriteFile(name+".sql", ignoredDumpLines.ReplaceAll(dump, nil), 0o600))
	require.NoError(t, os.WriteFile(name+".json", append(encoded, '\n'), 0o600))
}
