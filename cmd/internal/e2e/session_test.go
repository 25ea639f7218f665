package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

func TestSession_ReconnectReplaysStateOnAnyNode(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	env.RegisterWarmServer("arena", "fra")
	player := newPlayerClient(env, "a")
	socket := openSession(env, player)
	require.NoError(t, socket.Send(ctx, api.Frame{Type: api.FrameQueue, Ticket: &api.TicketRequest{GameMode: "duel"}}))
	ticketID := socket.Expect(api.MessageQueued).TicketID
	player.URL = env.StartNode("api").URL
	reconnect := func() {
		socket.Close()
		socket = openSession(env, player)
	}
	reconnect()
	require.Equal(t, ticketID, socket.Expect(api.MessageSearching).TicketID)

	socket.Close()
	matchID := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "b")).Expect(api.MessageMatched).MatchID
	reconnect()
	require.Positive(t, socket.Expect(api.MessageMatched).AcceptDeadlineMs)
	require.NoError(t, socket.Send(ctx, api.Frame{Type: api.FrameAccept, MatchID: matchID}))
	require.Equal(t, 1, socket.Expect(api.MessageOK).ReadyCheck.Accepted)

	socket.Close()
	_, err := env.Accept(ctx, matchID, "b")
	require.NoError(t, err)
	reconnect()
	socket.Expect(api.MessageMatched)
	require.NotEmpty(t, socket.Expect(api.MessageServer).Token)

	socket.Close()
	_, err = env.Finish(ctx, matchID, api.Result{})
	require.NoError(t, err)
	reconnect()
	require.NoError(t, socket.Send(ctx, api.Frame{Type: api.FrameWatch, TicketID: ticketID}))
	socket.Expect(api.MessageOK)
	socket.Expect(api.MessageMatched)
	socket.Expect(api.MessageEnded)

	next := enqueueTicket(t, env.Client, testenv.NewTicketRequest("duel", 1500, "a"))
	require.Equal(
		t,
		next.TicketID,
		socket.Expect(api.MessageSearching).TicketID,
		"a session must follow the tickets that a backend creates for its player",
	)
}

// flushTicketNotifications returns once receiver has received every TopicTickets notification that sender published
// before the call.
func flushTicketNotifications(env *testenv.Env, sender, receiver *testenv.Node) {
	const markerID = -1
	var received atomic.Bool
	receiver.Notifier.Subscribe(notify.TopicTickets, func(ids []int64) {
		if slices.Contains(ids, markerID) {
			received.Store(true)
		}
	}, func() {})
	env.WaitUntil("the marker notification arrives", func() bool {
		sender.Notifier.Publish(notify.TopicTickets, markerID)
		return received.Load()
	})
}

func TestSession_WatchAllReceivesEveryMatchOnce(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	otherNode := env.StartNode("api")
	enqueueTicket(t, env.Client, testenv.NewTicketRequest("peer", 1500, "before"))
	// A ticket that ends immediately is reported only by a notification.
	flushTicketNotifications(env, env.Nodes[0], otherNode)
	backend := dialRawSession(t, otherNode.Client)
	require.NoError(t, backend.sendFrame(`{"type": "watch_all"}`))
	for range 2 { // the reply to watch_all, and the ticket that was already queued
		_, err := backend.readFrame()
		require.NoError(t, err)
	}
	requests := make([]api.TicketRequest, 199)
	for i := range requests {
		requests[i] = testenv.NewTicketRequest("peer", 1500, fmt.Sprint("p", i))
	}
	_, err := env.QueueBatch(ctx, requests)
	require.NoError(t, err)
	ready := map[string]bool{}
	for len(ready) < 200 {
		message := backend.readMessage()
		if message.Type == api.MessageReady {
			require.False(t, ready[message.PlayerID], "duplicate ready message")
			ready[message.PlayerID] = true
		}
	}
}

func TestSession_InvalidFrameReturnsErrorAndStoresNothing(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	socket := dialRawSession(t, newPlayerClient(env, "a"))
	for frame, field := range map[string]string{
		``:                                     "body",
		`{"type":`:                             "type",
		`[]`:                                   "body",
		"\xff":                                 "body",
		`{}`:                                   "type",
		`{"type": "dance"}`:                    "type",
		`{"type": "queue"}`:                    "ticket",
		`{"type": "cancel"}`:                   "ticket_id",
		`{"type": "accept"}`:                   "match_id",
		`{"type": "watch", "ticket_id": true}`: "ticket_id",
		`{"type": "accept", "match_id": "7", "player_id": "b"}`:          "player_id",
		`{"type": "queue", "ticket": {"game_mode": "chess"}}`:            "game_mode",
		`{"type": "queue", "ticket": {"game_mode": "duel", "skil": 1}}`:  "ticket.skil",
		`{"type": "queue", "ticket": {"game_mode": "duel", "skill": 1}}`: "skill",
		`{"type": "watch", "ref": "` + strings.Repeat("x", 200) + `"}`:   "ref",
	} {
		answer := socket.sendAndReceive(frame)
		require.Equal(t, api.MessageError, answer.Type, frame)
		require.Equal(t, field, answer.Error.Field, frame)
	}
	require.Equal(t, "mine", socket.sendAndReceive(`{"ref": "mine", "type": "queue", "ticket": 1}`).Ref)

	// The write may fail, because the server can close the socket before it has read the whole frame.
	_ = socket.sendFrame(`{"type": "queue", "ticket": {"game_mode": "duel"}}` + strings.Repeat(" ", api.MaxPlayerBytes))
	expectedStatuses := []websocket.StatusCode{websocket.StatusMessageTooBig, -1}
	require.Contains(t, expectedStatuses, socket.waitForClose(), "-1 if unread data caused a connection reset")
	require.Zero(t, env.CountRows("tickets"))
}

func TestRateLimit_IsSharedByPlayerRequestsAndFrames(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes+"players: {limits: {requests_per_second: 0.001, burst: 3}}")
	ctx := t.Context()
	player := newPlayerClient(env, "a")
	socket := dialRawSession(t, player)
	_, err := player.Standing(ctx, "a")
	require.NoError(t, err)
	require.Equal(t, api.CodeNotFound, socket.sendAndReceive(`{"type": "watch", "ticket_id": "1"}`).Error.Code)

	const queueFrame = `{"type": "queue", "ticket": {"game_mode": "duel"}}`
	require.Equal(t, api.CodeRateLimited, socket.sendAndReceive(queueFrame).Error.Code)
	response := sendRawRequest(t, newPlayerClient(env, "a"), http.MethodPost, ticketsPath, `{"game_mode": "duel"}`)
	require.Equal(t, api.CodeRateLimited, response.decodeProblem(t).Code, "a new token must not reset the rate limit")
	require.NotEmpty(t, response.header.Get("Retry-After"))
	for range 200 {
		require.NoError(t, socket.sendFrame(queueFrame))
	}
	require.EqualValues(t, api.CloseFlood, socket.waitForClose())
	require.Zero(t, env.CountRows("tickets"))

	enqueueTicket(t, newPlayerClient(env, "b"), api.TicketRequest{GameMode: "duel"})
	for range 5 {
		_, err = env.Standing(ctx, "a")
		require.NoError(t, err, "API keys have no rate limit")
	}
}

func TestSession_SlowReaderIsDisconnectedWithoutDelayingOthers(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes+"players: {limits: {sockets_per_player: 1, burst: 100000}}")
	ctx := t.Context()
	slow := newPlayerClient(env, "slow")
	socket := dialRawSession(t, slow)
	ticketID := socket.sendAndReceive(`{"type": "queue", "ticket": {"game_mode": "duel"}}`).TicketID
	// The error replies total 12 MB, which exceeds every buffer. The frames stay below the limits on size and rate.
	for range 60_000 {
		if err := socket.sendFrame("{}"); err != nil {
			break
		}
	}
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "b")).Expect(api.MessageMatched)

	env.WaitUntil("the socket is dropped", func() bool {
		reconnected, err := slow.Connect(ctx)
		if err == nil {
			require.Equal(t, ticketID, env.WatchSocket(reconnected).Expect(api.MessageMatched).TicketID)
		}
		return err == nil
	})
}

func TestSession_SocketLimitsApplyPerPlayerAndNode(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes+"players: {limits: {sockets_per_player: 2, sockets_per_node: 3, burst: 100000}}")
	ctx := t.Context()
	player := newPlayerClient(env, "a")
	otherPlayer := newPlayerClient(env, "b")
	first := openSession(env, player)
	openSession(env, player)
	_, err := player.Connect(ctx)
	env.RequireErrorCode(err, api.CodeRateLimited)

	ticket := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "c")).Ticket
	_, err = otherPlayer.Connect(ctx)
	env.RequireErrorCode(err, api.CodeOverloaded)
	_, err = env.Watch(ctx, ticket.WS)
	env.RequireErrorCode(err, api.CodeOverloaded)
	openSession(env, env.Client)

	first.Close()
	env.WaitUntil("the closed socket no longer counts toward the limit", func() bool {
		socket, err := player.Connect(ctx)
		if err == nil {
			socket.Close()
		}
		return err == nil
	})
}

func TestSession_ClosesWhenCredentialIsRevokedOrExpires(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	backend := env.NewClient(env.CreateKey(auth.Backend))
	longLived, err := backend.MintToken(ctx, api.TokenRequest{PlayerID: "a"})
	require.NoError(t, err)
	shortLived, err := env.MintToken(ctx, api.TokenRequest{PlayerID: "b", LifetimeSeconds: 10})
	require.NoError(t, err)
	expiring := dialRawSession(t, env.NewClient(shortLived.Token))
	sockets := []rawSession{dialRawSession(t, backend), dialRawSession(t, env.NewClient(longLived.Token)), expiring}
	unaffected := dialRawSession(t, newPlayerClient(env, "c"))

	env.Exec("UPDATE api_keys SET revoked_at = now() WHERE role = 'backend'")
	for _, socket := range sockets {
		require.Equal(t, api.CodeUnauthorized, socket.readMessage().Error.Code)
		require.EqualValues(t, api.CloseUnauthorized, socket.waitForClose())
	}
	_, err = env.NewClient(longLived.Token).Standing(ctx, "a")
	env.RequireErrorCode(err, api.CodeUnauthorized)
	reply := unaffected.sendAndReceive(`{"type": "queue", "ticket": {"game_mode": "duel"}}`)
	require.Equal(t, api.MessageQueued, reply.Type)
}

func TestOrigins_RestrictCORSAndSockets(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes)
	player := newPlayerClient(env, "a")
	pageOrigin := "https://play.game.test"
	ticket := enqueueTicket(t, player, api.TicketRequest{GameMode: "duel"})
	ticketPath := strings.TrimPrefix(ticket.WS, "ws"+strings.TrimPrefix(env.URL, "http"))
	// checkOrigin returns whether origin is allowed for a preflight, an error response, a session and a ticket socket.
	checkOrigin := func(origin string) []bool {
		var allowed []bool
		preflightHeaders := []string{
			"Origin", origin,
			"Access-Control-Request-Method", "POST",
			"Access-Control-Request-Headers", "authorization,content-type,idempotency-key",
		}
		preflight := sendRawRequest(t, env.NewClient(""), http.MethodOptions, ticketsPath, "", preflightHeaders...)
		rejection := sendRawRequest(t, env.NewClient(""), http.MethodPost, ticketsPath, "{}", "Origin", origin)
		for _, response := range []rawResponse{preflight, rejection} {
			allowed = append(allowed, response.header.Get("Access-Control-Allow-Origin") == origin)
		}
		for _, path := range []string{"/ws/matchmaking", ticketPath} {
			headers := slices.Concat(upgradeHeaders, []string{"Origin", origin})
			response := sendRawRequest(t, player, http.MethodGet, path, "", headers...)
			allowed = append(allowed, response.status == http.StatusSwitchingProtocols)
		}
		return allowed
	}
	require.Equal(t, []bool{false, false, false, true}, checkOrigin(pageOrigin))

	env.ApplyConfig(clientModes + "players: {origins: ['https://*.game.test']}")
	require.Equal(t, []bool{true, true, true, true}, checkOrigin(pageOrigin))
	require.Equal(t, []bool{false, false, false, false}, checkOrigin("https://play.game.test.other.test"))
	require.Equal(t, []bool{false, false, true, true}, checkOrigin(env.URL))
}
