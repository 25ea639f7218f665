package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

const identitySecret = "a secret of the studio's, of 32 bytes or more"

// Set once, since t.Setenv would keep its test from running in parallel.
var _ = os.Setenv("MUSTER_TEST_STUDIO_SECRET", identitySecret)

func formatIdentityConfig(source string) string {
	return clientModes + "players: {identity: {issuer: studio, audience: game, " + source + "}}"
}

// signIdentityToken returns a valid token for player "a" with overrides applied to its claims. A nil value removes the
// claim.
func signIdentityToken(t *testing.T, method jwt.SigningMethod, keyID string, key any, overrides jwt.MapClaims) string {
	t.Helper()
	claims := jwt.MapClaims{
		"iss": "studio",
		"aud": []string{"shop", "game"},
		"sub": "a",
		"exp": time.Now().Add(time.Hour).Unix(),
	}
	maps.Copy(claims, overrides)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, claims)
	if keyID != "" {
		token.Header["kid"] = keyID
	}
	signed, err := token.SignedString(key)
	require.NoError(t, err)
	return signed
}

func TestPlayerToken_InvalidIsRejected(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, formatIdentityConfig("secret_env: MUSTER_TEST_STUDIO_SECRET"))
	ctx := t.Context()
	signWith := func(overrides jwt.MapClaims) string {
		return signIdentityToken(t, jwt.SigningMethodHS256, "", []byte(identitySecret), overrides)
	}
	ownParts := strings.Split(newPlayerClient(env, "a").Token, ".")
	otherParts := strings.Split(newPlayerClient(env, "b").Token, ".")
	signer, err := auth.NewSigner(ctx, env.DB)
	require.NoError(t, err)
	for name, token := range map[string]string{
		"another secret":              signIdentityToken(t, jwt.SigningMethodHS256, "", []byte("not the secret"), nil),
		"an empty secret":             signIdentityToken(t, jwt.SigningMethodHS256, "", []byte{}, nil),
		"alg none":                    signIdentityToken(t, jwt.SigningMethodNone, "", jwt.UnsafeAllowNoneSignatureType, nil),
		"alg none, as minted":         signIdentityToken(t, jwt.SigningMethodNone, "muster-player", jwt.UnsafeAllowNoneSignatureType, nil),
		"the room key":                signIdentityToken(t, jwt.SigningMethodHS256, "muster-player", []byte(signer.RoomKey()), jwt.MapClaims{"muster_key": 1}),
		"another player's signature":  ownParts[0] + "." + ownParts[1] + "." + otherParts[2],
		"expired":                     signWith(jwt.MapClaims{"exp": time.Now().Add(-time.Second).Unix()}),
		"expired, as minted":          signer.PlayerToken("a", 1, time.Now().Add(-time.Second)),
		"guest token with guests off": signer.PlayerToken("a", 0, time.Now().Add(time.Hour)),
		"no expiry":                   signWith(jwt.MapClaims{"exp": nil}),
		"not yet valid":               signWith(jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}),
		"another issuer":              signWith(jwt.MapClaims{"iss": "other"}),
		"no issuer":                   signWith(jwt.MapClaims{"iss": nil}),
		"another audience":            signWith(jwt.MapClaims{"aud": "shop"}),
		"no audience":                 signWith(jwt.MapClaims{"aud": nil}),
		"no subject":                  signWith(jwt.MapClaims{"sub": nil}),
		"a subject with a NUL":        signWith(jwt.MapClaims{"sub": "a\x00"}),
		"not a token":                 "a.b.c",
	} {
		t.Log(name)
		_, err = env.NewClient(token).Queue(ctx, api.TicketRequest{GameMode: "duel"})
		problem := env.RequireErrorCode(err, api.CodeUnauthorized)
		require.NotContains(t, problem.Detail, token)
		_, err = env.NewClient(token).Connect(ctx)
		env.RequireErrorCode(err, api.CodeUnauthorized)
	}
	require.Zero(t, env.CountRows("tickets"))
	ticket := enqueueTicket(t, env.NewClient(signWith(nil)), api.TicketRequest{GameMode: "duel"})
	require.Equal(t, []string{"a"}, ticket.PlayerIDs)

	env.ApplyConfig(formatIdentityConfig("secret_env: MUSTER_TEST_NOT_SET"))
	emptySecretToken := signIdentityToken(t, jwt.SigningMethodHS256, "", []byte{}, nil)
	_, err = env.NewClient(emptySecretToken).Standing(ctx, "a")
	env.RequireErrorCode(err, api.CodeUnavailable)
}

func TestJWKS_RecoversFromOutageAndFollowsRotation(t *testing.T) {
	t.Parallel()
	var published atomic.Pointer[string]
	var fetchCount atomic.Int32
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetchCount.Add(1)
		if published.Load() == nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		fmt.Fprint(w, *published.Load())
	}))
	t.Cleanup(provider.Close)
	publishKey := func(keyID string) (ed25519.PublicKey, string) {
		public, private, err := ed25519.GenerateKey(nil)
		require.NoError(t, err)
		encodedKey := base64.RawURLEncoding.EncodeToString(public)
		document := fmt.Sprintf(`{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": %q, "x": %q}]}`, keyID, encodedKey)
		published.Store(new(document))
		return public, signIdentityToken(t, jwt.SigningMethodEdDSA, keyID, private, nil)
	}
	env := testenv.New(t, formatIdentityConfig("jwks_url: '"+provider.URL+"'")+"\n")
	sendRequest := func(token string) error { return discardResult(env.NewClient(token).Standing(t.Context(), "a")) }

	public, first := publishKey("first")
	keys := published.Swap(nil)
	env.RequireErrorCode(sendRequest(first), api.CodeUnavailable)
	published.Store(keys)
	env.WaitUntil("the JWKS is fetched after the outage", func() bool { return sendRequest(first) == nil })
	symmetricToken := signIdentityToken(t, jwt.SigningMethodHS256, "first", []byte(public), nil)
	env.RequireErrorCode(sendRequest(symmetricToken), api.CodeUnauthorized)

	_, second := publishKey("second")
	env.WaitUntil("the new key is fetched", func() bool { return sendRequest(second) == nil })
	env.RequireErrorCode(sendRequest(first), api.CodeUnauthorized)
	require.Less(t, fetchCount.Load(), int32(30), "unknown keys must not each cause a fetch")
}

func TestMintTokens_ValidatesItemsAndTokensWorkOnEveryNode(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	results, err := env.MintTokens(ctx, []api.TokenRequest{
		{PlayerID: "a", LifetimeSeconds: 600},
		{},
		{PlayerID: "b", LifetimeSeconds: 1e6},
		{PlayerID: "c"},
	})
	require.NoError(t, err)
	require.WithinDuration(t, time.Now().Add(10*time.Minute), results[0].Token.ExpiresAt, time.Minute)
	require.Equal(t, "player_id", results[1].Error.Field)
	require.Equal(t, "lifetime_seconds", results[2].Error.Field)

	otherNode := env.StartNode("api").Client
	otherNode.Token = results[3].Token.Token
	require.Equal(t, []string{"c"}, enqueueTicket(t, otherNode, api.TicketRequest{GameMode: "duel"}).PlayerIDs)
}

func TestGuests_RequireOptInAndAreRateLimitedByAddress(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes)
	ctx := t.Context()
	anonymous := env.NewClient("")
	_, err := anonymous.Guest(ctx)
	env.RequireErrorCode(err, api.CodeUnauthorized)

	env.ApplyConfig(clientModes + "players: {guests: true, limits: {guests_per_minute: 1}}")
	guest, err := anonymous.Guest(ctx)
	require.NoError(t, err)
	ticket := enqueueTicket(t, env.NewClient(guest.Token), api.TicketRequest{GameMode: "duel"})
	require.Equal(t, []string{guest.PlayerID}, ticket.PlayerIDs)

	requestGuestFrom := func(forwarded string) int {
		headers := []string{"X-Forwarded-For", forwarded}
		return sendRawRequest(t, anonymous, http.MethodPost, "/api/matchmaking/guests", "", headers...).status
	}
	require.Equal(
		t,
		http.StatusTooManyRequests,
		requestGuestFrom("192.0.2.1"),
		"X-Forwarded-For must be ignored when proxies is 0",
	)

	env.ApplyConfig(clientModes + "players: {guests: true, limits: {guests_per_minute: 1, proxies: 1}}")
	require.Equal(t, http.StatusCreated, requestGuestFrom("192.0.2.1"))
	require.Equal(t, http.StatusTooManyRequests, requestGuestFrom("192.0.2.2, 192.0.2.1"))
	require.Equal(t, http.StatusCreated, requestGuestFrom("2001:db8::1"))
	require.Equal(t, http.StatusTooManyRequests, requestGuestFrom("2001:db8::2"))

	socket := dialRawSession(t, env.NewClient(guest.Token))
	env.ApplyConfig(clientModes)
	require.EqualValues(t, api.CloseUnauthorized, socket.waitForClose())
}

func TestPlayerToken_IsScopedToItsPlayer(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	player := newPlayerClient(env, "a")
	opponent := newPlayerClient(env, "b")
	stranger := newPlayerClient(env, "stranger")
	for field, request := range map[string]string{
		"player_ids": `{"game_mode": "duos", "player_ids": ["a", "b"]}`,
		"players":    `{"game_mode": "duos", "players": {"b": {}}}`,
		"skill":      `{"game_mode": "duos", "players": {"a": {"skill": 1}}}`,
	} {
		problem := sendRawRequest(t, player, http.MethodPost, ticketsPath, request).decodeProblem(t)
		require.Equal(t, []any{api.CodeForbidden, field}, []any{problem.Code, problem.Field})
	}
	_, err := player.Queue(ctx, testenv.NewTicketRequest("duel", 1))
	env.RequireErrorCode(err, api.CodeForbidden)

	ticket := enqueueTicket(t, player, api.TicketRequest{GameMode: "duel"})
	_, err = opponent.Ticket(ctx, ticket.TicketID)
	env.RequireErrorCode(err, api.CodeNotFound)
	_, err = opponent.Cancel(ctx, ticket.TicketID)
	env.RequireErrorCode(err, api.CodeNotFound)

	_, err = opponent.PlayerTicket(ctx, "a")
	env.RequireErrorCode(err, api.CodeForbidden)
	_, err = opponent.Standing(ctx, "a")
	env.RequireErrorCode(err, api.CodeForbidden)
	_, err = opponent.Ratings(ctx, "a")
	env.RequireErrorCode(err, api.CodeForbidden)

	socket := dialRawSession(t, stranger)
	for _, frame := range []string{"cancel", "watch"} {
		reply := socket.sendAndReceive(fmt.Sprintf(`{"type": %q, "ticket_id": "%d"}`, frame, ticket.TicketID))
		require.Equal(t, api.CodeNotFound, reply.Error.Code)
	}
	require.Equal(t, api.CodeForbidden, socket.sendAndReceive(`{"type": "watch_all"}`).Error.Code)

	env.RegisterWarmServer("arena", "fra")
	enqueueTicket(t, opponent, api.TicketRequest{GameMode: "duel"})
	watcher := env.WatchTicket(ticket.WS)
	matchID := watcher.Expect(api.MessageMatched).MatchID
	_, err = stranger.Match(ctx, matchID)
	env.RequireErrorCode(err, api.CodeNotFound)

	_, err = stranger.Decline(ctx, matchID, "")
	env.RequireErrorCode(err, api.CodeNotFound)
	_, err = opponent.Decline(ctx, matchID, "a")
	env.RequireErrorCode(err, api.CodeForbidden)
	_, err = player.Accept(ctx, matchID+1000, "")
	env.RequireErrorCode(err, api.CodeNotFound)

	_, err = player.Accept(ctx, matchID, "")
	require.NoError(t, err)
	_, err = player.Accept(ctx, matchID, "")
	env.RequireErrorCode(err, api.CodeAlreadyAccepted)
	check, err := opponent.Accept(ctx, matchID, "")
	require.NoError(t, err)
	require.Equal(t, 2, check.Accepted)

	joinToken := watcher.Expect(api.MessageServer).Token
	_, err = env.NewClient(joinToken).Standing(ctx, "a")
	env.RequireErrorCode(err, api.CodeUnauthorized)
	match, err := player.Match(ctx, matchID)
	require.NoError(t, err)
	for _, team := range match.Teams {
		require.Equal(
			t,
			team.Players[0].PlayerID == "a",
			team.Players[0].Token != "",
			"a player must see only their own join token",
		)
	}
}

func TestReadyCheck_StaleReplyWithPlayerTokenIsRejected(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	player := newPlayerClient(env, "a")
	socket := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "a"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "b"))
	oldMatchID := socket.Expect(api.MessageMatched).MatchID
	_, err := env.Decline(ctx, oldMatchID, "b")
	require.NoError(t, err)
	socket.Expect(api.MessageDissolved)
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "c"))
	currentMatchID := socket.Expect(api.MessageMatched).MatchID

	_, err = player.Accept(ctx, oldMatchID, "")
	env.RequireErrorCode(err, api.CodeMatchOver)
	_, err = player.Decline(ctx, oldMatchID, "")
	env.RequireErrorCode(err, api.CodeMatchOver)
	require.Equal(t, 2, env.CountRows("seats WHERE match_id = $1 AND state = 'OFFERED'", int64(currentMatchID)))
}

func TestQueue_PlayerNeedsLatencyForMultiDatacenterFleet(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, "regions: {eu: {datacenters: [fra, ams]}}"+clientConfig)
	ctx := t.Context()
	env.RegisterWarmServer("arena", "fra")
	env.RegisterWarmServer("arena", "ams")
	player := newPlayerClient(env, "a")
	_, err := player.Queue(ctx, api.TicketRequest{GameMode: "duos"})
	problem := env.RequireErrorCode(err, api.CodeInvalid)
	require.Equal(t, "latency", problem.Field)

	enqueueTicket(t, player, api.TicketRequest{GameMode: "duos", Latency: []api.Latency{{Datacenter: "fra", Ms: 20}}})
	enqueueTicket(t, newPlayerClient(env, "b"), api.TicketRequest{GameMode: "peer"})
	enqueueTicket(t, env.Client, testenv.NewTicketRequest("duos", 1500, "c"))
}
