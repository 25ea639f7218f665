//go:build extra && linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/api"
)

const insertConfigSQL = "INSERT INTO configs (source) VALUES ($1)"

func TestPostgresCrash_LosesNoTicketAndCausesNoStrike(t *testing.T) {
	markParallelUnlessLong(t)
	c, postgres := startTwoNodeCluster(t)
	crashAndMeasureRecovery := func(minOutage time.Duration) time.Duration {
		require.NoError(t, postgres.Crash())
		_, err := c.Queue(t.Context(), testenv.NewTicketRequest("side", 1500, "rejected"))
		c.RequireErrorCode(err, api.CodeUnavailable)

		time.Sleep(minOutage)
		c.sleepRandomly(2 * time.Second)
		require.NoError(t, postgres.Restart(t.Context()))
		return c.waitForMatchesSince(time.Now())
	}

	c.runUnderLoad(func() {
		// Two players are in a ready check during the first crash. They let it expire, and must get a new one.
		first := c.EnqueueAndWatch(testenv.NewTicketRequest("side_checked", 1500, "a"))
		second := c.EnqueueAndWatch(testenv.NewTicketRequest("side_checked", 1500, "b"))
		testenv.ExpectAll(api.MessageMatched, first, second)

		firstOutage := selectByRunLength(0, getSquadReadyCheck())
		recoveryTimes := []time.Duration{crashAndMeasureRecovery(firstOutage)}

		for playerID, watcher := range map[string]*testenv.Watcher{"a": first, "b": second} {
			watcher.ExpectReason(api.MessageDissolved, api.ReasonInterrupted)
			matched := watcher.Expect(api.MessageMatched)
			_, err := c.Accept(t.Context(), matched.MatchID, playerID)
			require.NoError(t, err)
		}
		testenv.ExpectAll(api.MessageReady, first, second)

		for range selectByRunLength(0, 4) {
			c.sleepRandomly(2 * time.Second)
			recoveryTimes = append(recoveryTimes, crashAndMeasureRecovery(0))
		}
		c.checkRecoveryTimes("a PostgreSQL crash", 5*time.Second, recoveryTimes...)
	})
	c.assertNoCooldowns()
}

func TestPostgresRestart_WithRemovedModeDoesNotBlockOtherModes(t *testing.T) {
	t.Parallel()
	c, postgres := startTwoNodeCluster(t)
	c.Exec(insertConfigSQL, buildConfig()+"\n  removed: {teams: {count: 2, size: 1}}")
	var orphanTicket *api.Ticket
	c.WaitUntil("the new mode accepts a ticket", func() bool {
		var err error
		orphanTicket, err = c.Queue(t.Context(), testenv.NewTicketRequest("removed", 1500, "orphan"))
		return err == nil
	})
	watcher := c.WatchTicket(orphanTicket.WS)

	const ticketCount = 100
	const restartIndex = 51 // odd, so that one ticket is queued during the restart
	for i := range ticketCount {
		if i == restartIndex {
			c.Exec(insertConfigSQL, buildConfig())
			require.NoError(t, postgres.Restart(t.Context()))
		}

		request := testenv.NewTicketRequest("side", 1500, fmt.Sprint(i))
		request.IdempotencyKey = fmt.Sprint(i)
		c.WaitUntil("the ticket is acknowledged", func() bool {
			_, err := c.Queue(t.Context(), request)
			if err != nil {
				c.RequireErrorCode(err, api.CodeUnavailable)
			}
			return err == nil
		})
	}

	watcher.ExpectReason(api.MessageCancelled, api.ReasonModeRemoved)
	c.WaitUntilEmpty()
	assert.Equal(t, ticketCount, c.queryCount("SELECT count(DISTINCT player_id) FROM history.seats"))
	assert.Equal(t, ticketCount, c.queryCount("SELECT count(*) FROM history.seats"))
}

func TestFullDisk_RejectsTicketsAndRecovers(t *testing.T) {
	markParallelUnlessLong(t)
	const volumeBytes = 160 << 20
	volume := t.TempDir()
	err := syscall.Mount("tmpfs", volume, "tmpfs", 0, fmt.Sprintf("size=%d,mode=700", volumeBytes))
	require.NoError(t, err, "this test needs permission to mount; use -skip FullDisk to skip it")
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(volume, syscall.MNT_DETACH)) })

	postgres := startPostgres(t, localpg.Options{Dir: filepath.Join(volume, "postgres")})
	c := newCluster(t, postgres.URL())
	c.addNode()
	c.addNode()

	c.runUnderLoad(func() {
		fillerPath := filepath.Join(volume, "filler")
		require.ErrorIs(t, os.WriteFile(fillerPath, make([]byte, volumeBytes), 0o600), syscall.ENOSPC)
		c.RequireErrorCode(c.enqueueUntilError(), api.CodeUnavailable)
		time.Sleep(selectByRunLength(time.Second, 10*time.Second))

		require.NoError(t, os.Remove(fillerPath))
		if !c.nodes[0].isReady() {
			require.NoError(t, postgres.Restart(t.Context())) // PostgreSQL shuts down if it cannot extend the WAL
		}
		c.checkRecoveryTimes("a full disk", 5*time.Second, c.waitForMatchesSince(time.Now()))
	})
	c.assertNoCooldowns()
}

// enqueueUntilError uses up the free space inside the tables, and returns the first error. It queues tickets in pairs,
// so that none stays unmatched.
func (c *cluster) enqueueUntilError() error {
	var err error
	pairCount := 0
	c.WaitUntil("a ticket is rejected", func() bool {
		pairCount++
		_, err = c.nodes[0].QueueBatch(c.t.Context(), []api.TicketRequest{
			testenv.NewTicketRequest("side", 1500, fmt.Sprint("a", pairCount)),
			testenv.NewTicketRequest("side", 1500, fmt.Sprint("b", pairCount)),
		})
		return err != nil
	})
	return err
}
