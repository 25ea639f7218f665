//go:build extra && linux

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/muster/muster/cmd/internal/testenv"
)

func TestSlowClaim_OutlastingReadyCheckCausesNoStrike(t *testing.T) {
	t.Parallel()
	s := startScenario(t, []byte("modes: {slow: {teams: {count: 2, size: 1}}}"), 4*time.Second)
	s.Exec(`
		CREATE FUNCTION delay_claim() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_sleep(4.5); RETURN NEW; END';
		CREATE TRIGGER injected_fault BEFORE INSERT ON history.matches FOR EACH ROW EXECUTE FUNCTION delay_claim()`)
	s.EnqueueAndWatch(testenv.NewTicketRequest("slow", 1500, "a"))
	s.EnqueueAndWatch(testenv.NewTicketRequest("slow", 1500, "b"))

	s.waitForQuery("the first match dissolves", "SELECT EXISTS (SELECT FROM history.matches WHERE state = 'DISSOLVED')")
	reason := testenv.QueryValue[string](s.Env, "SELECT reason FROM history.matches ORDER BY formed_at LIMIT 1")
	assert.Equal(t, "service_interrupted", reason)
	s.assertNoCooldowns()
}
