package e2e

import (
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestPrivateMatch_StartsWithPartialRoster(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, "regions: {eu: {datacenters: [fra, ams]}, us: {datacenters: [iad]}}"+clientConfig)
	ctx := t.Context()
	env.RegisterWarmServer("arena", "fra")
	server := env.RegisterWarmServer("arena", "ams")
	socket := openSession(env, newPlayerClient(env, "b"))
	match, err := env.CreateMatch(ctx, api.PrivateMatchRequest{
		GameMode:   "duos",
		Datacenter: "ams",
		Teams:      []api.PrivateTeam{{PlayerIDs: []string{"a", "b"}}, {PlayerIDs: []string{"c"}}},
		Players:    map[string]api.PlayerRequest{"c": {Skill: new(3000.0)}},
	})
	require.NoError(t, err)
	require.True(t, match.Private)

	for team, watcher := range map[string]*testenv.Watcher{"A": socket, "B": env.WatchTicket(match.PlayerWS["c"])} {
		matched := watcher.Expect(api.MessageMatched)
		require.Equal(t, []any{team, int64(0)}, []any{matched.Team, matched.AcceptDeadlineMs})
		require.Equal(t, "ams.test:7777", watcher.Expect(api.MessageServer).Address)
	}
	_, err = env.Queue(ctx, api.TicketRequest{GameMode: "duel", Region: "eu", PlayerIDs: []string{"a"}})
	env.RequireErrorCode(err, api.CodePlayerTaken)

	report := api.Report{ServerID: server.ServerID, MatchID: match.MatchID, Connected: []string{"a", "b", "c"}}
	_, err = env.Report(ctx, report)
	require.NoError(t, err)
	require.Equal(t, "IN_PROGRESS", testenv.QueryValue[string](env, "SELECT state FROM matches"))
	_, err = env.Finish(ctx, match.MatchID, api.Result{})
	require.NoError(t, err)
	socket.Expect(api.MessageEnded)
	require.True(t, testenv.QueryValue[bool](env, "SELECT private FROM history.matches"))
	require.Zero(t, env.CountRows("analytics.waits_by_hour"), "a private match must not count as a queue wait")
	env.WaitUntilEmpty()
}

func TestPrivateMatch_InvalidRequestStoresNothing(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, "regions: {eu: {datacenters: [fra]}}"+clientConfig)
	enqueueTicket(t, env.Client, testenv.NewTicketRequest("duos", 1500, "taken"))
	for _, invalid := range []struct {
		fields string
		code   api.Code
	}{
		{`"teams": []`, api.CodeInvalid},
		{`"teams": [{"player_ids": ["a"]}, {"player_ids": ["a"]}]`, api.CodeInvalid},
		{`"teams": [{"player_ids": ["a"]}, {"player_ids": ["b"]}, {"player_ids": ["c"]}]`, api.CodeInvalid},
		{`"teams": [{"player_ids": ["a", "b"]}]`, api.CodePartyTooLarge},
		{`"teams": [{"player_ids": ["a"]}], "players": {"b": {}}`, api.CodeInvalid},
		{`"teams": [{"player_ids": ["a"]}], "datacenter": "moon"`, api.CodeUnknownDatacenter},
		{`"teams": [{"player_ids": ["a"]}, {"player_ids": ["taken"]}]`, api.CodePlayerTaken},
	} {
		response := sendRawRequest(
			t,
			env.Client,
			http.MethodPost,
			"/api/matchmaking/matches",
			`{"game_mode": "duel", `+invalid.fields+"}",
		)
		require.Equal(t, invalid.code, response.decodeProblem(t).Code, invalid.fields)
	}
	require.Equal(t, 1, env.CountRows("players"))
	require.Zero(t, env.CountRows("history.matches"))
}

func TestRoomKey_VerifiesTokensOfMatchWithoutFleet(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	request := api.PrivateMatchRequest{GameMode: "peer", Teams: []api.PrivateTeam{{PlayerIDs: []string{"alone"}}}}
	match, err := env.CreateMatch(ctx, request)
	require.NoError(t, err)
	socket := env.WatchTicket(match.PlayerWS["alone"])
	socket.Expect(api.MessageMatched)
	room, err := env.RoomKey(ctx)
	require.NoError(t, err)
	for _, token := range []string{match.Teams[0].Players[0].Token, socket.Expect(api.MessageReady).Token} {
		claims := jwt.MapClaims{}
		_, err = jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return []byte(room.Key), nil })
		require.NoError(t, err)
		require.Equal(t, []any{"alone", match.MatchID.String()}, []any{claims["sub"], claims["match_id"]})
	}
}

func TestPrivateMatch_IdempotencyKeyCreatesOneMatch(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	env.StartNode("api")
	request := api.PrivateMatchRequest{
		GameMode:       "duel",
		Teams:          []api.PrivateTeam{{PlayerIDs: []string{"a"}}, {PlayerIDs: []string{"b"}}},
		IdempotencyKey: "k",
	}
	blocker := enqueueTicket(t, env.Client, testenv.NewTicketRequest("duos", 1500, "b"))
	_, err := env.CreateMatch(ctx, request)
	env.RequireErrorCode(err, api.CodePlayerTaken)
	_, err = env.Cancel(ctx, blocker.TicketID)
	require.NoError(t, err)

	matches := make([]*api.PrivateMatch, 10)
	var senders errgroup.Group
	for i := range matches {
		senders.Go(func() error {
			var err error
			matches[i], err = env.Nodes[i%2].CreateMatch(ctx, request)
			return err
		})
	}
	require.NoError(t, senders.Wait())
	first := matches[0]
	require.Len(t, first.PlayerWS, 2)
	for _, match := range matches {
		require.Equal(t, first.MatchID, match.MatchID)
	}

	declineMatch(env, first.MatchID, "a")
	var late api.PrivateMatch
	const body = `{"game_mode": "duel", "teams": [{"player_ids": ["a"]}, {"player_ids": ["b"]}]}`
	response := sendRawRequest(t, env.Client, http.MethodPost, "/api/matchmaking/matches", body, "Idempotency-Key", "k")
	require.NoError(t, json.Unmarshal(response.body, &late))
	require.Equal(
		t,
		[]any{first.MatchID, api.MatchDissolved, first.PlayerWS},
		[]any{late.MatchID, late.State, late.PlayerWS},
	)

	request.GameMode = "peer"
	_, err = env.CreateMatch(ctx, request)
	env.RequireErrorCode(err, api.CodeKeyReused)
	_, err = env.Queue(ctx, api.TicketRequest{GameMode: "duel", PlayerIDs: []string{"a"}, IdempotencyKey: "k"})
	env.RequireErrorCode(err, api.CodeKeyReused)
	require.Equal(t, 1, env.CountRows("history.matches"))
	env.WaitUntilEmpty()
}
