package e2e

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

const resultsConfig = `
players: {default_skill: 25}
fleets: {arena: {}}
modes:
  published:
    teams: {count: 2, size: 2}
    rating_updates: {method: weng_lin, deviation: 8.333333333, tau: 0}
  hosted: {teams: {count: 2, size: 2}, fleet: arena, backfill: true, rating_updates: {method: weng_lin, deviation: 8}}
  botted: {teams: {count: 2, size: 2}, bots_after: 1ms, rating_updates: {method: weng_lin}}
  unrated: {teams: {count: 2, size: 1}, fleet: arena}
`

// buildWinningResult returns a result in which the team of player places first and the other team second.
func buildWinningResult(env *testenv.Env, matchID api.ID, player string) api.Result {
	match, err := env.Match(env.T.Context(), matchID)
	require.NoError(env.T, err)
	result := api.Result{Placings: map[string]int{}}
	for _, team := range match.Teams {
		result.Placings[team.Name] = 2
		for _, seat := range team.Players {
			if seat.PlayerID == player {
				result.Placings[team.Name] = 1
			}
		}
	}
	return result
}

func getStoredSkill(env *testenv.Env, mode, player string) float64 {
	return testenv.QueryValue[float64](
		env,
		"SELECT skill FROM ratings WHERE game_mode = $1 AND player_id = $2",
		mode,
		player,
	)
}

// The input and expected ratings are the example in the README of openskill.js.
func TestResult_IsAppliedOnceAndMatchesReferenceRatings(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, resultsConfig)
	env.StartNode()
	env.Exec(`INSERT INTO ratings (player_id, game_mode, skill, deviation)
		VALUES ('a2', '', 32.444, 5.123), ('b1', 'published', 43.381, 2.421), ('b1', '', 1, 1), ('b2', 'published', 25.188, 6.211)`)
	firstParty := env.EnqueueAndWatch(testenv.NewTicketRequest("published", 30, "a1", "a2"))
	secondParty := env.EnqueueAndWatch(testenv.NewTicketRequest("published", 30, "b1", "b2"))
	matchID := testenv.ExpectAll(api.MessageMatched, firstParty, secondParty).MatchID
	require.Equal(t, api.MatchEnded, getMatchState(env, matchID))

	_, err := env.Finish(t.Context(), matchID, api.Result{Placings: map[string]int{"A": 1}})
	require.Equal(t, "placings", env.RequireErrorCode(err, api.CodeInvalid).Field)
	result := buildWinningResult(env, matchID, "a1")
	errs := make([]error, 8)
	var reporting sync.WaitGroup
	for i := range errs {
		reporting.Go(func() { _, errs[i] = env.Nodes[i%2].Finish(t.Context(), matchID, result) })
	}
	reporting.Wait()
	require.Equal(t, make([]error, 8), errs)

	_, err = env.Finish(t.Context(), matchID, buildWinningResult(env, matchID, "b1"))
	env.RequireErrorCode(err, api.CodeMatchOver)
	_, err = env.Finish(t.Context(), matchID+1, result)
	env.RequireErrorCode(err, api.CodeNotFound)

	ended, err := env.Match(t.Context(), matchID)
	require.NoError(t, err)
	require.Equal(t, result.Placings["A"], ended.Teams[0].Placing)
	expectedRatings := []float64{28.67, 8.07, 33.83, 5.06, 43.07, 2.42, 23.15, 6.14}
	actualRatings := testenv.QueryValue[[]float64](
		env,
		"SELECT ARRAY(SELECT unnest(ARRAY[skill, deviation]) FROM (SELECT * FROM ratings WHERE game_mode <> '' ORDER BY player_id) AS r)",
	)
	require.InDeltaSlice(t, expectedRatings, actualRatings, 0.005)
	require.InDelta(t, 32.444, getStoredSkill(env, "", "a2"), 0)
}

func TestResult_LeaverCannotGainAndReplacementCannotLose(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, resultsConfig)
	game := env.RegisterGameServer("arena")
	winners := env.EnqueueAndWatch(testenv.NewTicketRequest("hosted", 1500, "a", "b"))
	losers := env.EnqueueAndWatch(testenv.NewTicketRequest("hosted", 1500, "c", "d"))
	matchID := testenv.ExpectAll(api.MessageMatched, winners, losers).MatchID
	winners.Expect(api.MessageServer)
	game.Report(matchID, api.Report{Connected: []string{"a", "b", "c", "d"}, Left: []string{"d"}})
	allocateMatch(env, "hosted", "e")
	game.Report(matchID, api.Report{Connected: []string{"e"}, Left: []string{"b"}})
	result := buildWinningResult(env, matchID, "a")
	game.Report(matchID, api.Report{Ended: &result})
	winnerSkill := getStoredSkill(env, "hosted", "a")
	game.Report(matchID, api.Report{Ended: &result})

	require.Greater(t, winnerSkill, 25.0)
	actualSkills := []float64{
		getStoredSkill(env, "hosted", "a"),
		getStoredSkill(env, "hosted", "b"),
		getStoredSkill(env, "hosted", "e"),
	}
	require.Equal(t, []float64{winnerSkill, 25, 25}, actualSkills)
	require.Less(t, getStoredSkill(env, "hosted", "c"), 25.0)
	require.Less(t, getStoredSkill(env, "hosted", "d"), 25.0)
}

func TestResult_OfEndedMatchIsAcceptedOnlyFromItsServer(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, resultsConfig)
	game := env.RegisterGameServer("arena")
	matchID, _ := startMatch(env, game, "unrated", "a", "b")
	game.Report(matchID, api.Report{Left: []string{"a", "b"}})
	require.Equal(t, api.MatchEnded, getMatchState(env, matchID))

	otherServer := env.RegisterGameServer("arena")
	otherResult := api.Result{Placings: map[string]int{"A": 1, "B": 2}}
	otherReport := api.Report{ServerID: otherServer.ServerID, MatchID: matchID, Ended: &otherResult}
	_, err := env.NewClient(otherServer.Token).Report(t.Context(), otherReport)
	env.RequireErrorCode(err, api.CodeMatchOver)
	game.Report(matchID, api.Report{Ended: &api.Result{Placings: map[string]int{"A": 2, "B": 1}}})
	game.Report(matchID, api.Report{Ended: &api.Result{Placings: map[string]int{"A": 1, "B": 1}}})
	require.Equal(t, []int{2, 1}, testenv.QueryValue[[]int](env, "SELECT placings FROM history.matches"))
	require.Zero(t, env.CountRows("ratings"))
}

func TestResult_WithBotsChangesNoRating(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, resultsConfig)
	matchID := testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("botted", "a", "b")...).MatchID
	_, err := env.Finish(t.Context(), matchID, buildWinningResult(env, matchID, "a"))
	require.NoError(t, err)
	require.Zero(t, env.CountRows("ratings"))
}

func TestReport_ResultOfDissolvedMatchIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, resultsConfig)
	gameServer := env.RegisterGameServer("arena")
	watchers := env.EnqueueSolos("unrated", "a", "b")
	matchID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	testenv.ExpectAll(api.MessageServer, watchers...)
	result := buildWinningResult(env, matchID, "a")
	gameServer.Report(matchID, api.Report{Left: []string{"a", "b"}})
	require.Equal(t, api.MatchDissolved, getMatchState(env, matchID))

	report := api.Report{ServerID: gameServer.ServerID, MatchID: matchID, Ended: &result}
	_, err := env.NewClient(gameServer.Token).Report(t.Context(), report)
	env.RequireErrorCode(err, api.CodeMatchOver)
}
