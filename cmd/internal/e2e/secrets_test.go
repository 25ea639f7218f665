package e2e

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// logRedirector is a testing.TB whose Output is log. It captures the log of an Env's nodes.
type logRedirector struct {
	testing.TB
	log io.Writer
}

func (l logRedirector) Output() io.Writer {
	return l.log
}

func TestSecrets_AreAbsentFromLogsMetricsAndNotifications(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	env := testenv.New(logRedirector{t, log}, clientConfig)
	ctx := t.Context()
	listener, err := pgx.Connect(ctx, env.DatabaseURL)
	require.NoError(t, err)
	defer listener.Close(ctx)
	_, err = listener.Exec(ctx, "LISTEN muster")
	require.NoError(t, err)

	server := env.RegisterWarmServer("arena", "fra")
	player := newPlayerClient(env, "a")
	socket := openSession(env, player)
	other := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "b"))
	enqueueTicket(t, player, api.TicketRequest{GameMode: "duel"})
	matchID := socket.Expect(api.MessageMatched).MatchID
	_, err = player.Accept(ctx, matchID, "")
	require.NoError(t, err)
	_, err = env.Accept(ctx, matchID, "b")
	require.NoError(t, err)
	room, err := env.RoomKey(ctx)
	require.NoError(t, err)
	_, socketToken, _ := strings.Cut(other.Ticket.WS, "token=")
	secrets := []string{
		env.Token,
		player.Token,
		server.Token,
		socketToken,
		room.Key,
		socket.Expect(api.MessageServer).Token,
		createParty(env, "c").Code,
	}

	env.Exec("ALTER TABLE ratings RENAME TO broken")
	for _, secret := range secrets {
		for _, path := range []string{"/api/matchmaking/players/a/ratings", "/ws/matchmaking/1", "/" + secret} {
			response := sendRawRequest(t, env.NewClient(secret), http.MethodGet, path+"?token="+secret, "")
			require.NotContains(t, string(response.body), secret)
		}
	}
	logged, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Contains(t, string(logged), "request failed")

	emitted := string(logged) + string(sendRawRequest(t, env.Client, http.MethodGet, "/metrics", "").body)
	require.Contains(t, emitted, "muster_requests_total")
	env.Exec("NOTIFY muster, ''")
	for {
		notification, err := listener.WaitForNotification(ctx)
		require.NoError(t, err)
		if notification.Payload == "" {
			break
		}
		decoded, err := base64.StdEncoding.DecodeString(notification.Payload[1:])
		require.NoError(t, err)
		emitted += notification.Payload + string(decoded)
	}
	for i, secret := range secrets {
		require.False(t, strings.Contains(emitted, secret), "secret %d is in a log, metric or notification", i)
	}
}
