package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestBackfill_ReservesFreeSeatOnce(t *testing.T) {
	env := newLifecycleEnv(t)
	env.StartNode()
	game := env.RegisterGameServer("arena")
	matchID, _ := startMatch(env, game, "open_5v5", generatePlayerIDs("p", 10)...)
	game.Report(matchID, api.Report{Left: []string{"p0"}})
	candidates := generatePlayerIDs("q", 20)
	env.EnqueueSolos("open_5v5", candidates...)
	env.WaitUntilRowCount("ten other candidates are in a new match", 20, "seats")

	winner := listPlayersInSeatState(env, matchID, api.SeatReserved)
	require.Len(t, winner, 1)
	for range 2 {
		require.Len(t, game.Report(matchID, api.Report{Connected: append(candidates, winner...)}).Unseated, 19)
	}
	require.Len(t, listPlayersInSeatState(env, matchID, api.SeatConnected), 10)

	heartbeatReply, err := env.NewClient(game.Token).ServerHeartbeat(t.Context(), game.ServerID, api.Heartbeat{})
	require.NoError(t, err)
	for _, team := range heartbeatReply.Servers[0].Match.Teams {
		require.Len(t, team.Players, 5)
	}
}

func TestBackfill_KeepsPartiesWholeAndSkipsSilentOrClosedServer(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	matchID, _ := startMatch(env, game, "open_4v4", generatePlayerIDs("p", 8)...)
	leavers := testenv.QueryValue[[]string](env, "SELECT ARRAY(SELECT min(player_id) FROM seats GROUP BY team)")
	// Two consecutive matches in another mode show that the matcher has processed the queue.
	requireNoReservedSeat := func() {
		for range 2 {
			testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("peer", "x", "y")...)
		}
		require.Empty(t, listPlayersInSeatState(env, matchID, api.SeatReserved))
	}
	game.BackdateHeartbeat(time.Minute)
	game.Report(matchID, api.Report{Left: leavers})
	duo := env.EnqueueAndWatch(testenv.NewTicketRequest("open_4v4", 1500, "a", "b"))
	solos := env.EnqueueSolos("open_4v4", "c", "d")
	requireNoReservedSeat()

	game.Report(matchID, api.Report{Backfill: new(false)})
	game.BackdateHeartbeat(-time.Hour)
	requireNoReservedSeat()

	game.Report(matchID, api.Report{Backfill: new(true)})
	require.Equal(t, matchID, testenv.ExpectAll(api.MessageMatched, solos...).MatchID)
	require.Equal(t, []string{"c", "d"}, listPlayersInSeatState(env, matchID, api.SeatReserved))
	require.Equal(t, api.TicketQueued, getTicket(env, duo.Ticket.TicketID).State)
}

func TestBackfill_OfferEndsOnDeclineOrMatchEnd(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	watchers := env.EnqueueSolos("open_duel", "a", "b")
	matchID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	env.AcceptAll(matchID, "a", "b")
	testenv.ExpectAll(api.MessageServer, watchers...)
	game.Report(matchID, api.Report{Connected: []string{"a", "b"}, Left: []string{"b"}})

	decliner := env.EnqueueSolos("open_duel", "c")[0]
	require.Equal(t, matchID, decliner.Expect(api.MessageMatched).MatchID)
	declineMatch(env, matchID, "c")
	decliner.ExpectReason(api.MessageCancelled, api.ReasonDeclined)
	require.Equal(t, api.MatchInProgress, getMatchState(env, matchID))

	latePlayer := env.EnqueueSolos("open_duel", "d")[0]
	require.Equal(t, matchID, latePlayer.Expect(api.MessageMatched).MatchID)
	game.Report(matchID, api.Report{Ended: &api.Result{}})
	latePlayer.ExpectDissolved(api.ReasonFinished, true)
	watchers[0].ExpectReason(api.MessageEnded, api.ReasonFinished)
	require.Equal(t, "b:left_match c:declined", listCooldowns(env))
}

func TestBackfill_ServerCannotEnableItWhereDisabled(t *testing.T) {
	env := newLifecycleEnv(t)
	game := env.RegisterGameServer("arena")
	matchID, _ := startMatch(env, game, "duel", "a", "b")
	game.Report(matchID, api.Report{Left: []string{"b"}, Backfill: new(true)})

	game = env.RegisterGameServer("arena")
	request := api.PrivateMatchRequest{GameMode: "open_4v4", Teams: []api.PrivateTeam{{PlayerIDs: []string{"c", "d"}}}}
	private, err := env.CreateMatch(t.Context(), request)
	require.NoError(t, err)
	env.WaitUntil("the private match has a server", func() bool {
		return getMatchState(env, private.MatchID) == api.MatchReady
	})
	game.Report(private.MatchID, api.Report{Connected: []string{"c", "d"}, Left: []string{"d"}, Backfill: new(true)})
	openFlags := testenv.QueryValue[[]bool](env, "SELECT array_agg(open) FROM matches WHERE state = 'IN_PROGRESS'")
	require.Equal(t, []bool{false, false}, openFlags)
}

func TestBackfill_RespectsBlocksRolesAndChosenMap(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, strings.Replace(rulesConfig, "bots_after: 3s", "backfill: true", 1))
	game := env.RegisterGameServer("arena")
	buildRequest := func(playerID, role string, attributes api.Attributes) api.TicketRequest {
		request := testenv.NewTicketRequest("raid", 1500, playerID)
		request.Roles = []string{role}
		request.Attributes = attributes
		return request
	}
	tankAttributes := api.Attributes{"blocked": []string{"blocked"}, "maps": []string{"reef", "dune"}}
	tank := env.EnqueueAndWatch(buildRequest("tank", "tank", tankAttributes))
	env.EnqueueAll([]api.TicketRequest{buildRequest("healer", "healer", nil), buildRequest("leaver", "healer", nil)})
	tank.Expect(api.MessageMatched)
	matchID := tank.Expect(api.MessageServer).MatchID
	game.Report(matchID, api.Report{Connected: []string{"tank", "healer", "leaver"}, Left: []string{"leaver"}})

	// These tickets are older than the eligible one, and cannot form a match among themselves.
	env.EnqueueAll([]api.TicketRequest{
		buildRequest("blocked", "healer", api.Attributes{"maps": []string{"reef"}}),
		buildRequest("blocker", "healer", api.Attributes{"blocked": []string{"healer"}}),
		buildRequest("other map", "healer", api.Attributes{"maps": []string{"dune"}}),
		buildRequest("other role", "tank", api.Attributes{"blocked": []string{"blocked", "blocker", "other map"}}),
	})
	matched := env.EnqueueAndWatch(buildRequest("fits", "healer", nil)).Expect(api.MessageMatched)
	require.Equal(t, []any{matchID, "healer"}, []any{matched.MatchID, matched.Role})
}
