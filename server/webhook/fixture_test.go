package webhook_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/server/webhook"
)

const (
	secretVariable = "MUSTER_TEST_WEBHOOK_SECRET"
	waitTimeout    = 45 * time.Second
)

func TestMain(m *testing.M) {
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	if err := os.Setenv(secretVariable, secret); err != nil {
		panic(err)
	}
	dbtest.Main(m)
}

// fixture is a database with one webhook, and the receiver of that webhook.
type fixture struct {
	t           *testing.T
	db          *db.DB
	notifier    *notify.Notifier
	configs     *configcache.Cache
	webhookName string // unique, because metrics are global
	receiverURL string

	mu            sync.Mutex
	attemptCounts map[string]int // by event ID
	attemptOrder  []string
}

// newFixture starts a receiver that calls handler for each request. It starts no dispatcher.
func newFixture(t *testing.T, handler http.HandlerFunc) *fixture {
	database := dbtest.Open(t, dbtest.CreateDatabase(t))
	notifier := notify.NewNotifier(database, slog.New(slog.DiscardHandler))
	f := &fixture{
		t:             t,
		db:            database,
		notifier:      notifier,
		configs:       configcache.New(configstore.New(database, notifier)),
		webhookName:   "w" + strings.ToLower(rand.Text()[:10]),
		attemptCounts: map[string]int{},
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the server detects a disconnect only after the body is read
		f.recordAttempt(getEventID(r))
		handler(w, r)
	}))
	t.Cleanup(receiver.Close)
	f.receiverURL = receiver.URL
	f.applyConfig("")
	return f
}

func getEventID(r *http.Request) string {
	return r.Header.Get("webhook-id")
}

// applyConfig stores a configuration whose webhook URL ends in path.
func (f *fixture) applyConfig(path string) {
	const template = "modes: {duel: {teams: {count: 2, size: 1}}}\nwebhooks: {%s: {url: %q, secret_env: %s}}"
	source := fmt.Sprintf(template, f.webhookName, f.receiverURL+path, secretVariable)
	_, err := f.configs.Apply(f.t.Context(), "muster.yaml", []byte(source))
	require.NoError(f.t, err)
}

// startDispatcher runs a dispatcher, as one node does, until stop is called or the test ends.
func (f *fixture) startDispatcher() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		webhook.New(f.db, f.notifier, f.configs).Run(ctx, slog.New(slog.NewTextHandler(f.t.Output(), nil)))
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

// insertEvents adds the events prefix_1 to prefix_count to the outbox.
func (f *fixture) insertEvents(prefix string, count int) {
	f.execSQL(`INSERT INTO outbox (config_version, webhook, event_id, body)
		SELECT 1, $1, $2 || '_' || n, '{}' FROM generate_series(1, $3::integer) AS n`, f.webhookName, prefix, count)
}

func (f *fixture) execSQL(sql string, args ...any) {
	f.t.Helper()
	_, err := f.db.Pool().Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

// countEvents returns the number of outbox rows that satisfy an SQL condition.
func (f *fixture) countEvents(condition string) (rowCount int) {
	f.t.Helper()
	row := f.db.Pool().QueryRow(f.t.Context(), "SELECT count(*) FROM outbox WHERE "+condition)
	require.NoError(f.t, row.Scan(&rowCount))
	return rowCount
}

func (f *fixture) waitUntil(description string, condition func() bool) {
	f.t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for !condition() {
		require.True(f.t, time.Now().Before(deadline), "timed out waiting until %s", description)
		time.Sleep(50 * time.Millisecond)
	}
}

func (f *fixture) waitForEventCount(condition string, expected int) {
	f.t.Helper()
	description := fmt.Sprintf("%d events satisfy %s", expected, condition)
	f.waitUntil(description, func() bool { return f.countEvents(condition) == expected })
}

func (f *fixture) recordAttempt(eventID string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.attemptCounts[eventID]++
	f.attemptOrder = append(f.attemptOrder, eventID)
}

func (f *fixture) getAttemptCount(eventID string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.attemptCounts[eventID]
}

// listAttempts returns the event ID of each request, in order of arrival.
func (f *fixture) listAttempts() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.attemptOrder
}

// getMetric returns the value of the webhook's series that has the given outcome label (or none), or -1 if the series
// does not exist.
func (f *fixture) getMetric(name, outcome string) float64 {
	families, err := prometheus.DefaultGatherer.Gather()
	require.NoError(f.t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range metric.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			if family.GetName() == name && labels["webhook"] == f.webhookName && labels["outcome"] == outcome {
				return metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			}
		}
	}
	return -1
}
