package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
)

// Many tests rely on ListInvariantViolations, so this one verifies that it detects violations.
func TestInvariants_CheckDetectsCorruption(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, lifecycleConfig)
	env.RegisterGameServer("arena")
	allocateMatch(env, "duel", "a", "b")
	env.Nodes[0].Stop()
	env.CheckInvariants()
	for corruption, expectedViolation := range map[string]string{
		"DELETE FROM players WHERE player_id = 'a'":                "player a is registered with ticket",
		"UPDATE tickets SET state = 'QUEUED', match_id = NULL":     "player a is in 2 tickets or seats",
		"DELETE FROM seats WHERE player_id = 'a'":                  "but has seats in match",
		"UPDATE seats SET team = 0":                                "exceeds its size",
		"UPDATE matches SET due_at = 'infinity'":                   "is due after its deadline",
		"UPDATE seats SET deadline = 'epoch'":                      "RESERVED seat of player a has no deadline",
		"DELETE FROM servers":                                      "references server",
		"DELETE FROM matches":                                      "which is not live",
		"UPDATE history.matches SET state = 'ENDED'":               "but its history row is",
		"UPDATE seats SET state = 'DISCONNECTED', deadline = NULL": "seat of player b has no deadline",
	} {
		tx, err := env.DB.Pool().Begin(t.Context())
		require.NoError(t, err)
		_, corruptionErr := tx.Exec(t.Context(), corruption)
		violations, checkErr := testenv.ListInvariantViolations(t.Context(), tx)
		require.NoError(t, tx.Rollback(t.Context()))
		require.NoError(t, corruptionErr)
		require.NoError(t, checkErr)
		require.Regexp(t, expectedViolation, violations, corruption)
	}
}
