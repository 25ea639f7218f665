package e2e

import (
	"context"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestMatch_RunsFromQueueToResult(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, basicConfig)
	ctx := t.Context()
	server := env.RegisterWarmServer("arena", "fra")
	first := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "a"))
	second := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1510, "b"))

	matched := first.Expect(api.MessageMatched)
	require.Positive(t, matched.AcceptDeadlineMs)
	require.NotEqual(t, matched.Team, second.Expect(api.MessageMatched).Team)
	for _, player := range []string{"a", "b"} {
		_, err := env.Accept(ctx, matched.MatchID, player)
		require.NoError(t, err)
	}
	serverMessage := first.Expect(api.MessageServer)
	require.Equal(t, "fra.test:7777", serverMessage.Address)

	token, err := jwt.Parse(serverMessage.Token, func(*jwt.Token) (any, error) { return []byte(server.Token), nil })
	require.NoError(t, err)
	subject, _ := token.Claims.GetSubject()
	require.Equal(t, "a", subject)

	game := env.NewClient(server.Token)
	heartbeatReply, err := game.ServerHeartbeat(ctx, server.ServerID, api.Heartbeat{})
	require.NoError(t, err)
	require.Equal(t, matched.MatchID, heartbeatReply.Servers[0].Match.MatchID)
	connects := api.Report{
		ServerID:  server.ServerID,
		MatchID:   matched.MatchID,
		Connected: []string{"a", "b", "stranger"},
	}
	reply, err := game.Report(ctx, connects)
	require.NoError(t, err)
	require.Equal(t, []string{"stranger"}, reply.Unseated)

	result := &api.Result{Placings: map[string]int{"A": 2, "B": 1}}
	report := api.Report{ServerID: server.ServerID, MatchID: matched.MatchID, Ended: result, Ready: true}
	_, err = game.Report(ctx, report)
	require.NoError(t, err)

	first.Expect(api.MessageEnded)
	ended, err := env.Match(ctx, matched.MatchID)
	require.NoError(t, err)
	require.Equal(t, api.MatchEnded, ended.State)
	require.Equal(t, 1, ended.Teams[1].Placing)
	require.Equal(t, "WARM", testenv.QueryValue[string](env, "SELECT state FROM servers"))
	liveRowCount := testenv.QueryValue[int](
		env,
		"SELECT (SELECT count(*) FROM players) + (SELECT count(*) FROM tickets) + (SELECT count(*) FROM seats)",
	)
	require.Zero(t, liveRowCount)
}

func TestMatch_WithoutFleetRunsOverOneSocket(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, basicConfig)
	socket, err := env.Connect(t.Context())
	require.NoError(t, err)
	defer socket.Close()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.WaitTimeout)
	defer cancel()
	for _, player := range []string{"a", "b"} {
		request := api.TicketRequest{GameMode: "peer", PlayerIDs: []string{player}}
		require.NoError(t, socket.Send(ctx, api.Frame{Type: api.FrameQueue, Ref: player, Ticket: &request}))
	}
	// Messages are ordered per ticket, but one ticket's matched message may precede the other's queued message.
	messagesByTicket := map[api.ID][]api.Message{}
	for range 6 {
		message, err := socket.Next(ctx)
		require.NoError(t, err)
		messagesByTicket[message.TicketID] = append(messagesByTicket[message.TicketID], message)
	}
	var refs []string
	for _, messages := range messagesByTicket {
		require.Len(t, messages, 3)
		queued := messages[0]
		matched := messages[1]
		ready := messages[2]
		require.Equal(
			t,
			[]api.MessageType{api.MessageQueued, api.MessageMatched, api.MessageReady},
			[]api.MessageType{queued.Type, matched.Type, ready.Type},
		)
		require.Len(t, ready.Teams, 2)
		require.NotEmpty(t, ready.Token)
		refs = append(refs, queued.Ref)
	}
	require.ElementsMatch(t, []string{"a", "b"}, refs)
}
