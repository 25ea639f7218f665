package e2e

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
)

const (
	// minStallDuration is half of a node's shortest timeout on the database. No shorter stall can fail a pass.
	minStallDuration = 2 * time.Second
	// stallEffectDuration is how long after a stall a node may still log a timeout that it caused.
	stallEffectDuration = 10 * time.Second
)

// stall is an interval in which the test process or PostgreSQL did not run.
type stall struct{ start, end time.Time }

// monitorStalls pings PostgreSQL on a connection of its own, where no lock or pool of a node can delay it.
// The returned function stops the monitor and returns the stalls.
func monitorStalls(env *testenv.Env) func() []stall {
	ctx := context.WithoutCancel(env.T.Context())
	conn, err := pgx.ConnectConfig(ctx, env.DB.Pool().Config().ConnConfig)
	require.NoError(env.T, err)
	stop := make(chan struct{})
	result := make(chan []stall)
	go func() {
		var stalls []stall
		previous := time.Now()
		for stopped := false; !stopped; {
			select {
			case <-stop:
				stopped = true
			case <-time.After(100 * time.Millisecond):
			}
			assert.NoError(env.T, conn.Ping(ctx))
			now := time.Now()
			if now.Sub(previous) >= minStallDuration {
				stalls = append(stalls, stall{start: previous, end: now})
			}
			previous = now
		}
		assert.NoError(env.T, conn.Close(ctx))
		result <- stalls
	}()
	getStalls := sync.OnceValue(func() []stall {
		close(stop)
		return <-result
	})
	env.T.Cleanup(func() { getStalls() })
	return getStalls
}

// checkLoggedErrors requires that the nodes logged no error, except timeouts that follow a measured stall.
func checkLoggedErrors(env *testenv.Env, getStalls func() []stall) {
	lines := env.ListLoggedErrors()
	stalls := getStalls()
	for _, line := range lines {
		timestamp := strings.TrimPrefix(strings.Fields(line)[0], "time=")
		loggedAt, err := time.Parse(time.RFC3339, timestamp)
		require.NoError(env.T, err)
		followsStall := false
		for _, interval := range stalls {
			if loggedAt.After(interval.start) && loggedAt.Before(interval.end.Add(stallEffectDuration)) {
				followsStall = true
			}
		}
		assert.True(
			env.T,
			followsStall,
			"an error was logged with no stall of %v before it: %s",
			minStallDuration,
			line,
		)
		assert.Regexp(env.T, "deadline exceeded|i/o timeout|unavailable|terminating connection", line)
	}
}
