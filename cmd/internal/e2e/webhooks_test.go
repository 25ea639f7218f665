package e2e

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// webhookReceiver is a webhook endpoint. It verifies each signature according to the Standard Webhooks specification.
type webhookReceiver struct {
	url           string
	secretEnv     string
	rejecting     atomic.Bool
	rejectedCount atomic.Int32
	events        sync.Map // by webhook-id
}

func startWebhookReceiver(t *testing.T) *webhookReceiver {
	key := rand.Text()
	retiredKey := rand.Text()
	endpoint := &webhookReceiver{secretEnv: "MUSTER_TEST_" + rand.Text()}
	encodeSecret := func(key string) string { return "whsec_" + base64.StdEncoding.EncodeToString([]byte(key)) }
	secrets := encodeSecret(retiredKey) + " " + encodeSecret(key)
	//nolint:usetesting // the name is unique to this test, and t.Setenv forbids t.Parallel
	require.NoError(t, os.Setenv(endpoint.secretEnv, secrets))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil || endpoint.rejecting.Load() {
			endpoint.rejectedCount.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		id := request.Header.Get("webhook-id")
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "%s.%s.%s", id, request.Header.Get("webhook-timestamp"), body)
		expectedSignature := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
		assert.Contains(t, strings.Fields(request.Header.Get("webhook-signature")), expectedSignature)
		var event api.Event
		assert.NoError(t, json.Unmarshal(body, &event))
		endpoint.events.Store(id, event)
	}))
	t.Cleanup(server.Close)
	endpoint.url = server.URL
	return endpoint
}

func (w *webhookReceiver) waitForEvent(env *testenv.Env, eventType api.EventType, subjectID api.ID) api.EventData {
	env.T.Helper()
	var event api.Event
	env.WaitUntil(fmt.Sprint(eventType, " arrives"), func() bool {
		stored, _ := w.events.Load(strings.ReplaceAll(string(eventType), ".", "_") + "_" + subjectID.String())
		event, _ = stored.(api.Event)
		return event.Type == eventType
	})
	return event.Data
}

func (w *webhookReceiver) countEvents() int {
	var eventCount int
	for range w.events.Range {
		eventCount++
	}
	return eventCount
}

func countOutboxEvents(env *testenv.Env) int {
	return env.CountRows("outbox")
}

func TestWebhook_DeliversMatchAndTicketEvents(t *testing.T) {
	t.Parallel()
	all := startWebhookReceiver(t)
	filtered := startWebhookReceiver(t)
	env := testenv.New(t, lifecycleConfig)
	requireCanEnqueue(env, "before")
	require.Zero(t, countOutboxEvents(env))

	env.StartNode()
	webhookConfig := fmt.Sprintf(
		"webhooks: {all: {url: %q, secret_env: %s}, filtered: {url: %q, secret_env: %s, events: [match.result]}}",
		all.url,
		all.secretEnv,
		filtered.url,
		filtered.secretEnv,
	)
	env.ApplyConfig(lifecycleConfig + webhookConfig)

	game := env.RegisterGameServer("arena")
	matchID, _ := startMatch(env, game, "duel", "a", "b")
	require.Equal(t, "fra.test:7777", all.waitForEvent(env, api.EventMatchReady, matchID).Match.Server.Address)
	game.Report(matchID, api.Report{Left: []string{"a"}})
	game.Report(matchID, api.Report{Ended: &api.Result{Placings: map[string]int{"A": 2, "B": 1}}})
	ended := all.waitForEvent(env, api.EventMatchEnded, matchID).Match
	seatStates := []api.SeatState{ended.Teams[0].Players[0].State, ended.Teams[1].Players[0].State}
	require.ElementsMatch(t, []api.SeatState{api.SeatLeft, api.SeatPlayed}, seatStates)
	require.Equal(t, 1, filtered.waitForEvent(env, api.EventMatchResult, matchID).Match.Teams[1].Placing)

	watchers := env.EnqueueSolos("checked_duel", "c", "d")
	matchID = watchers[0].Expect(api.MessageMatched).MatchID
	declineMatch(env, matchID, "c")
	require.Equal(t, api.ReasonPeerDeclined, all.waitForEvent(env, api.EventMatchDissolved, matchID).Match.Reason)
	cancelled := all.waitForEvent(env, api.EventTicketCancelled, watchers[0].Ticket.TicketID)
	require.Equal(t, api.ReasonDeclined, cancelled.Ticket.Reason)
	env.Exec("UPDATE tickets SET expires_at = now()")
	expired := all.waitForEvent(env, api.EventTicketExpired, watchers[1].Ticket.TicketID)
	require.Equal(t, []string{"d"}, expired.Ticket.PlayerIDs)

	matchID = env.EnqueueSolos("peer", "e", "f")[0].Expect(api.MessageMatched).MatchID
	require.NotEmpty(t, all.waitForEvent(env, api.EventMatchReady, matchID).Match.Host)
	_, err := env.Finish(t.Context(), matchID, api.Result{Placings: map[string]int{"A": 1, "B": 2}})
	require.NoError(t, err)
	env.WaitUntil("the outbox is empty", func() bool { return countOutboxEvents(env) == 0 })
	require.Equal(t, []int{9, 2}, []int{all.countEvents(), filtered.countEvents()})
}

func TestWebhook_FailuresAreRetriedBoundedAndIsolated(t *testing.T) {
	t.Parallel()
	healthy := startWebhookReceiver(t)
	failing := startWebhookReceiver(t)
	failing.rejecting.Store(true)
	release := make(chan struct{})
	hanging := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer hanging.Close()
	defer close(release)
	webhookConfig := fmt.Sprintf(`webhooks:
  healthy: {url: %q, secret_env: %s}
  failing: {url: %q, secret_env: %s}
  hanging: {url: %q, secret_env: %[2]s}
  unsigned: {url: %[1]q, secret_env: MUSTER_TEST_NOT_SET}
`, healthy.url, healthy.secretEnv, failing.url, failing.secretEnv, hanging.URL)
	env := testenv.New(t, lifecycleConfig+webhookConfig)
	requireCanEnqueue(env, generatePlayerIDs("p", 20)...)
	env.WaitUntil("the healthy endpoint has all events", func() bool {
		return healthy.countEvents() == 20 && failing.rejectedCount.Load() > 1
	})
	require.Equal(t, 60, env.CountRows("outbox WHERE webhook <> 'healthy'"))

	failing.rejecting.Store(false)
	env.WaitUntil("the recovered endpoint has all events", func() bool { return failing.countEvents() == 20 })

	newest := testenv.QueryValue[[]int64](
		env,
		"SELECT ARRAY(SELECT id FROM outbox WHERE webhook = 'unsigned' ORDER BY id DESC LIMIT 4)",
	)
	webhookConfig = fmt.Sprintf(
		"webhooks: {unsigned: {url: %q, secret_env: MUSTER_TEST_NOT_SET, max_backlog: 5}}",
		healthy.url,
	)
	env.ApplyConfig(lifecycleConfig + webhookConfig)
	env.WaitUntil("surplus and orphaned events are dropped", func() bool { return countOutboxEvents(env) == 5 })
	env.Exec("UPDATE outbox SET created_at = now() - interval '73 hours' WHERE id = (SELECT min(id) FROM outbox)")
	env.WaitUntil("the old event is dropped", func() bool { return countOutboxEvents(env) == 4 })
	require.Equal(t, newest, testenv.QueryValue[[]int64](env, "SELECT ARRAY(SELECT id FROM outbox ORDER BY id DESC)"))
}
