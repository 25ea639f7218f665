package bench

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/db/store"
)

const (
	webhookEventRate      = 5000
	webhookInsertInterval = 20 * time.Millisecond
	webhookBodyBytes      = 1500 // about the size of a 5v5 match
	webhookResponseTime   = 100 * time.Millisecond
	webhookSlowTime       = 5 * time.Second
	// webhookStallTimeout fails a run in which no event arrives for this long while some are missing.
	webhookStallTimeout = time.Minute
)

// BenchmarkWebhookDelivery sends events to a receiver that takes 100 ms.
func BenchmarkWebhookDelivery(b *testing.B) {
	measureWebhookDelivery(b, 0)
}

// BenchmarkWebhookSlowReplies is BenchmarkWebhookDelivery with 2% of the replies taking 5 s.
func BenchmarkWebhookSlowReplies(b *testing.B) {
	measureWebhookDelivery(b, 2)
}

func measureWebhookDelivery(b *testing.B, slowPercent int) {
	env := newWebhookEnv(b, slowPercent)
	before := env.readUsage()
	eventCount := env.produceEvents(*lengthFlag)
	env.waitForEvents(eventCount)
	after := env.readUsage()

	env.mu.Lock()
	defer env.mu.Unlock()
	delays := load.NewDistribution(env.delaysMs)
	microsecondsPerEvent := 1e6 / float64(eventCount)
	env.reportMetrics(map[string]float64{
		"events/s":          float64(eventCount) / env.lastArrival.Sub(before.takenAt).Seconds(),
		"delay-p50-ms":      delays.P50,
		"delay-p99-ms":      delays.P99,
		"duplicates":        float64(env.duplicateCount),
		"muster-µs/event":   (after.musterCPUSeconds - before.musterCPUSeconds) * microsecondsPerEvent,
		"postgres-µs/event": (after.postgresCPUSeconds - before.postgresCPUSeconds) * microsecondsPerEvent,
		"muster-MB":         after.musterResidentBytes / 1e6,
	})
}

// BenchmarkWebhookOutage produces events while the receiver answers 503, and then requires that every event arrives.
func BenchmarkWebhookOutage(b *testing.B) {
	env := newWebhookEnv(b, 0)
	env.isDown.Store(true)
	eventCount := env.produceEvents(*outageFlag)
	usageAtRecovery := env.readUsage()
	env.isDown.Store(false)
	env.waitForEvents(eventCount)

	env.mu.Lock()
	defer env.mu.Unlock()
	env.reportMetrics(map[string]float64{
		"events":              float64(eventCount),
		"requests-while-down": float64(env.rejectedCount.Load()),
		"muster-MB-down":      usageAtRecovery.musterResidentBytes / 1e6,
		"muster-MB":           env.readUsage().musterResidentBytes / 1e6,
		"catch-up-s":          env.lastArrival.Sub(usageAtRecovery.takenAt).Seconds(),
		"duplicates":          float64(env.duplicateCount),
	})
}

// webhookEnv is a cluster with one webhook, and the receiver of that webhook.
type webhookEnv struct {
	*benchmarkEnv
	slowPercent   int
	isDown        atomic.Bool
	rejectedCount atomic.Int64

	mu             sync.Mutex
	receivedIDs    map[string]bool
	delaysMs       []float64 // from the time at which an event was due to be inserted to its first arrival
	duplicateCount int
	lastArrival    time.Time
}

func newWebhookEnv(b *testing.B, slowPercent int) *webhookEnv {
	env := &webhookEnv{slowPercent: slowPercent, receivedIDs: map[string]bool{}}
	receiver := httptest.NewServer(http.HandlerFunc(env.receiveEvent))
	b.Cleanup(receiver.Close)
	b.Setenv("MUSTER_BENCH_SECRET", "whsec_"+base64.StdEncoding.EncodeToString([]byte(rand.Text())))
	webhooks := fmt.Sprintf("\nwebhooks: {bench: {url: %q, secret_env: MUSTER_BENCH_SECRET}}", receiver.URL)
	env.benchmarkEnv = newBenchmarkEnv(b, plainConfig+webhooks)
	return env
}

func (env *webhookEnv) receiveEvent(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	if env.isDown.Load() {
		env.rejectedCount.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}

	arrivalIndex := env.recordArrival(r.Header.Get("webhook-id"))
	if arrivalIndex%100 < env.slowPercent {
		time.Sleep(webhookSlowTime)
	} else {
		time.Sleep(webhookResponseTime)
	}
}

// recordArrival returns the number of distinct events so far. An event ID starts with its time in Unix microseconds.
func (env *webhookEnv) recordArrival(eventID string) int {
	timestamp, _, _ := strings.Cut(eventID, "_")
	microseconds, _ := strconv.ParseInt(timestamp, 10, 64)

	env.mu.Lock()
	defer env.mu.Unlock()
	if env.receivedIDs[eventID] {
		env.duplicateCount++
		return len(env.receivedIDs)
	}
	env.receivedIDs[eventID] = true
	env.lastArrival = time.Now()
	env.delaysMs = append(env.delaysMs, env.lastArrival.Sub(time.UnixMicro(microseconds)).Seconds()*1000)
	return len(env.receivedIDs)
}

func (env *webhookEnv) countReceived() int {
	env.mu.Lock()
	defer env.mu.Unlock()
	return len(env.receivedIDs)
}

// produceEvents writes to the outbox and notifies as a node does, so that the matchmaking load is not measured.
func (env *webhookEnv) produceEvents(duration time.Duration) int {
	ctx := env.b.Context()
	eventsPerSecond := getRate(webhookEventRate)
	body := fmt.Appendf(nil, `{"padding":%q}`, strings.Repeat("x", webhookBodyBytes))
	notifier := notify.NewNotifier(env.db, slog.New(slog.DiscardHandler))

	eventCount := 0
	startTime := time.Now()
	for elapsed := webhookInsertInterval; elapsed <= duration; elapsed += webhookInsertInterval {
		dueTime := startTime.Add(elapsed)
		time.Sleep(time.Until(dueTime))

		rows := sqlc.OutboxInsertParams{ConfigVersion: env.config.Version}
		for ; eventCount < int(eventsPerSecond*elapsed.Seconds()); eventCount++ {
			rows.Webhooks = append(rows.Webhooks, "bench")
			rows.EventIDs = append(rows.EventIDs, fmt.Sprintf("%d_%d", dueTime.UnixMicro(), eventCount))
			rows.Bodies = append(rows.Bodies, body)
		}

		require.NoError(env.b, env.db.Autocommit().OutboxInsert(ctx, rows))
		notifier.Publish(store.TopicOutbox)
		require.NoError(env.b, notifier.Flush(ctx))
	}
	return eventCount
}

// waitForEvents returns when expectedCount events have arrived and the outbox is empty.
func (env *webhookEnv) waitForEvents(expectedCount int) {
	receivedCount := 0
	deadline := time.Now().Add(webhookStallTimeout)
	for receivedCount < expectedCount || queryValue[bool](env.benchmarkEnv, "SELECT EXISTS (SELECT FROM outbox)") {
		time.Sleep(250 * time.Millisecond)
		currentCount := env.countReceived()
		if currentCount > receivedCount {
			receivedCount = currentCount
			deadline = time.Now().Add(webhookStallTimeout)
		}
		isStalled := time.Now().After(deadline)
		require.False(env.b, isStalled, "delivery stalled after %d of %d events", receivedCount, expectedCount)
	}
}
