package webhook_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func acknowledgeEvent(http.ResponseWriter, *http.Request) {}

func TestDispatcher_SlowRepliesDoNotDelayOtherEvents(t *testing.T) {
	t.Parallel()
	var blockedCount atomic.Int32
	f := newFixture(t, func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(getEventID(r), "slow") {
			blockedCount.Add(1)
			defer blockedCount.Add(-1)
			<-r.Context().Done()
		}
	})
	f.insertEvents("slow", 200)
	f.startDispatcher()
	f.waitUntil("all slow requests are open at once", func() bool { return blockedCount.Load() == 200 })
	f.insertEvents("fast", 200)
	f.waitForEventCount("event_id LIKE 'fast%'", 0)
}

func TestDispatcher_FailingEventsDoNotBlockNewEvent(t *testing.T) {
	t.Parallel()
	for _, status := range []int{400, 404, 429, 500, 503} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.HasPrefix(getEventID(r), "failing") {
					w.WriteHeader(status)
				}
			})
			f.insertEvents("failing", 600)
			f.startDispatcher()
			f.waitUntil("events have failed", func() bool {
				return f.getMetric("muster_webhook_events_total", "failed") >= 100
			})
			f.insertEvents("new", 1)
			f.waitForEventCount("event_id = 'new_1'", 0)
			require.Equal(t, 600, f.countEvents("true"))
		})
	}
}

func TestDispatcher_SendsFirstAttemptsBeforeRetries(t *testing.T) {
	t.Parallel()
	f := newFixture(t, acknowledgeEvent)
	f.insertEvents("retry", 2000)
	f.execSQL("UPDATE outbox SET attempts = 3, due_at = now() - interval '1 minute'")
	f.insertEvents("new", 1)
	// The trigger records the order of the claims. The order of concurrent requests depends on the scheduler.
	f.execSQL(`CREATE TABLE claims (event_id text, claimed_at timestamptz DEFAULT now());
		CREATE FUNCTION record_claim() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO claims VALUES (NEW.event_id); RETURN NEW; END';
		CREATE TRIGGER record_claim AFTER UPDATE ON outbox FOR EACH ROW EXECUTE FUNCTION record_claim()`)
	f.startDispatcher()
	f.waitForEventCount("true", 0)
	var firstClaim []string
	row := f.db.Pool().QueryRow(
		t.Context(),
		"SELECT array_agg(event_id) FROM claims GROUP BY claimed_at ORDER BY claimed_at LIMIT 1",
	)
	require.NoError(t, row.Scan(&firstClaim))
	require.True(t, slices.Contains(firstClaim, "new_1"))
}

func TestDispatcher_RetryAfterPausesEveryNode(t *testing.T) {
	t.Parallel()
	for name, header := range map[string]string{
		"seconds": "1800",
		"date":    time.Now().Add(30 * time.Minute).UTC().Format(http.TimeFormat),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/new" {
					w.Header().Set("Retry-After", header)
					w.WriteHeader(http.StatusTooManyRequests)
				}
			})
			f.insertEvents("limited", 1)
			stop := f.startDispatcher()
			f.waitForEventCount("due_at > now() + interval '15 minutes'", 1)
			stop()

			f.insertEvents("later", 1)
			f.startDispatcher()
			f.waitUntil("the second node reads the pause", func() bool {
				return f.getMetric("muster_webhook_suspended", "") == 1
			})
			require.Equal(t, []string{"limited_1"}, f.listAttempts())

			f.applyConfig("/new")
			f.waitForEventCount("event_id = 'later_1'", 0)
		})
	}
}

func TestDispatcher_GoneDisablesEndpointUntilNextApply(t *testing.T) {
	t.Parallel()
	var isRestored atomic.Bool
	f := newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
		if !isRestored.Load() {
			w.WriteHeader(http.StatusGone)
		}
	})
	isSuspended := func() bool { return f.getMetric("muster_webhook_suspended", "") == 1 }
	f.insertEvents("gone", 1)
	stop := f.startDispatcher()
	f.waitUntil("the endpoint is disabled", isSuspended)
	stop()

	f.insertEvents("later", 3)
	f.startDispatcher()
	f.waitUntil("the second node reads that it is disabled", isSuspended)
	require.Equal(t, []string{"gone_1"}, f.listAttempts())

	isRestored.Store(true)
	f.applyConfig("/other")
	f.applyConfig("")
	f.waitForEventCount("true", 0)
	require.Len(t, f.listAttempts(), 5)
}

func TestDispatcher_DoesNotFollowRedirect(t *testing.T) {
	t.Parallel()
	var wasFollowed atomic.Bool
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/target" {
			wasFollowed.Store(true)
		}
		http.Redirect(w, r, "/target", http.StatusTemporaryRedirect)
	})
	f.insertEvents("event", 1)
	f.startDispatcher()
	f.waitUntil("the event is retried", func() bool { return f.getAttemptCount("event_1") >= 2 })
	require.False(t, wasFollowed.Load())
}

func TestDispatcher_DeliversEverythingAfterLongOutage(t *testing.T) {
	t.Parallel()
	for _, status := range []int{404, 500, 503} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			var isUp atomic.Bool
			f := newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
				if !isUp.Load() {
					w.WriteHeader(status)
				}
			})
			// The state after ten minutes. Exponential backoff alone would now delay each event by 5 to 10 minutes.
			f.insertEvents("old", 50)
			f.execSQL("UPDATE outbox SET attempts = 10, created_at = now() - interval '10 minutes'")
			f.startDispatcher()
			f.waitUntil("a failure is recorded", func() bool { return f.countEvents("attempts > 10") > 0 })
			f.insertEvents("new", 300)
			isUp.Store(true)
			f.waitForEventCount("true", 0)
			require.Zero(t, f.getMetric("muster_webhook_events_total", "dropped"))
		})
	}
}

func TestDispatcher_DropsOnlyExpiredEventsByDefault(t *testing.T) {
	t.Parallel()
	f := newFixture(t, acknowledgeEvent)
	stop := f.startDispatcher()
	f.waitUntil("the drop counter is 0", func() bool {
		return f.getMetric("muster_webhook_events_total", "dropped") == 0
	})
	stop()

	f.insertEvents("event", 100_010)
	f.execSQL("UPDATE outbox SET created_at = now() - interval '73 hours' WHERE event_id = 'event_1'")
	f.execSQL(`CREATE FUNCTION reject_claim() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE lock_not_available; END';
		CREATE TRIGGER reject_claim BEFORE UPDATE ON outbox FOR EACH ROW EXECUTE FUNCTION reject_claim()`)
	stop = f.startDispatcher()
	f.waitUntil("the expired event is dropped", func() bool {
		return f.getMetric("muster_webhook_events_total", "dropped") > 0
	})
	stop()
	require.Equal(t, 100_009, f.countEvents("true"))
}

func TestDispatcher_EventInFlightSurvivesNodeLoss(t *testing.T) {
	t.Parallel()
	var isUp atomic.Bool
	f := newFixture(t, func(_ http.ResponseWriter, r *http.Request) {
		if !isUp.Load() {
			<-r.Context().Done()
		}
	})
	f.insertEvents("event", 20)
	stop := f.startDispatcher()
	f.waitUntil("every event is in flight", func() bool { return len(f.listAttempts()) >= 20 })
	// This is the state that a killed node leaves: each event is stored, and is due when its claim expires.
	require.Equal(t, 20, f.countEvents("due_at <= now() + interval '30 seconds'"))

	stop()
	require.Equal(t, 20, f.countEvents("due_at <= now() OR attempts > 0"), "a shutdown releases its claims")
	isUp.Store(true)
	f.startDispatcher()
	f.waitForEventCount("true", 0)
}

func TestDispatcher_LockedRowDoesNotBlockOtherEvents(t *testing.T) {
	t.Parallel()
	rowLocked := make(chan struct{})
	f := newFixture(t, func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-rowLocked:
		case <-r.Context().Done():
		}
	})
	f.insertEvents("event", 10)
	f.startDispatcher()
	f.waitUntil("every event is in flight", func() bool { return len(f.listAttempts()) >= 10 })
	tx, err := f.db.Pool().Begin(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, tx.Rollback(t.Context())) }()
	_, err = tx.Exec(t.Context(), "SELECT FROM outbox WHERE event_id = 'event_1' FOR UPDATE")
	require.NoError(t, err)
	close(rowLocked)
	f.waitForEventCount("true", 1)
}
