//go:build extra && linux

package faults

import (
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

const (
	webhookSecretVariable = "MUSTER_WEBHOOK_SECRET"
	webhookSecret         = "the fault tests' webhook secret"
	receiverLatency       = 100 * time.Millisecond
	// failureInterval makes the receiver fail the first delivery of every Nth event.
	failureInterval = 50
)

// webhookSecretEnv is the environment entry that a node needs to send to a webhookReceiver.
var webhookSecretEnv = webhookSecretVariable + "=whsec_" + base64.StdEncoding.EncodeToString([]byte(webhookSecret))

// checkedEventTypes are the events that expectedEventsSQL derives from history.
var checkedEventTypes = []api.EventType{
	api.EventMatchReady,
	api.EventMatchEnded,
	api.EventMatchDissolved,
	api.EventMatchResult,
	api.EventTicketCancelled,
	api.EventTicketExpired,
}

const expectedEventsSQL = `SELECT ARRAY(
	SELECT 'match_ready_' || id FROM history.matches WHERE ready_at IS NOT NULL OR state = 'ENDED'
	UNION ALL SELECT 'match_' || lower(state) || '_' || id FROM history.matches WHERE state IN ('ENDED', 'DISSOLVED')
	UNION ALL SELECT 'match_result_' || id FROM history.matches WHERE placings IS NOT NULL
	UNION ALL SELECT 'ticket_' || lower(state) || '_' || id FROM history.tickets
		WHERE state IN ('CANCELLED', 'EXPIRED'))`

// webhookReceiver is a slow backend that records the IDs of the events that it acknowledges.
type webhookReceiver struct {
	url string

	mu sync.Mutex
	// acknowledged has every webhook-id that was attempted, with false if that attempt failed and none has followed.
	acknowledged map[string]bool
}

func startWebhookReceiver(t *testing.T) *webhookReceiver {
	receiver := &webhookReceiver{acknowledged: map[string]bool{}}
	server := httptest.NewServer(receiver)
	t.Cleanup(server.Close)
	receiver.url = server.URL
	return receiver
}

func (r *webhookReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	_, err := io.Copy(io.Discard, request.Body)
	if err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	time.Sleep(receiverLatency)

	eventID := request.Header.Get("webhook-id")
	r.mu.Lock()
	defer r.mu.Unlock()
	_, wasAttempted := r.acknowledged[eventID]
	shouldFail := !wasAttempted && len(r.acknowledged)%failureInterval == 0
	r.acknowledged[eventID] = !shouldFail
	if shouldFail {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

// compareEvents returns the expected IDs that were not acknowledged, and the attempted IDs that were not expected.
func (r *webhookReceiver) compareEvents(expected []string) (missing, unexpected []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	remaining := maps.Clone(r.acknowledged)
	for _, eventID := range expected {
		if !remaining[eventID] {
			missing = append(missing, eventID)
		}
		delete(remaining, eventID)
	}
	return missing, slices.Sorted(maps.Keys(remaining))
}

// checkWebhooks waits until receiver has exactly the events that history implies. The live tables must be empty.
func (c *cluster) checkWebhooks(receiver *webhookReceiver) {
	expected := testenv.QueryValue[[]string](c.Env, expectedEventsSQL)
	assert.NotEmpty(c.t, expected)

	deadline := time.Now().Add(testenv.WaitTimeout)
	missing, unexpected := receiver.compareEvents(expected)
	for len(missing) > 0 && time.Now().Before(deadline) {
		time.Sleep(100 * time.Millisecond)
		missing, unexpected = receiver.compareEvents(expected)
	}

	c.assertNoFindings(missing, "missing webhook events")
	c.assertNoFindings(unexpected, "webhook events that history does not have")
	c.t.Logf("%d of %d webhook events arrived", len(expected)-len(missing), len(expected))
}
