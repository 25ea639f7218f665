//go:build extra && linux

package faults

import (
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/lease"
	"github.com/muster/muster/server/api"
)

func TestNodes_KilledNodeIsReplaced(t *testing.T) {
	markParallelUnlessLong(t)
	c, _ := startTwoNodeCluster(t)

	c.runUnderLoad(func() {
		var recoveryTimes []time.Duration
		for range selectByRunLength(4, *killCount) {
			c.sleepRandomly(lease.RenewalInterval)
			victim := c.findPoolOwner()
			victim.kill()
			recoveryTimes = append(recoveryTimes, c.waitForMatchesSince(time.Now()))

			// One time in four, kill it again during its startup.
			if c.rng.IntN(4) == 0 {
				victim.startWithoutWaiting()
				c.sleepRandomly(100 * time.Millisecond)
				victim.kill()
			}
			victim.start()
		}
		c.checkRecoveryTimes("a killed node", 2*time.Second, recoveryTimes...)
	})
}

func TestNodes_FrozenOrPartitionedNodeIsReplaced(t *testing.T) {
	markParallelUnlessLong(t)
	c := newClusterWithPostgres(t)
	proxyByNode := map[*nodeProcess]*postgresProxy{}
	for range 2 {
		process, proxy := c.addProxiedNode()
		proxyByNode[process] = proxy
	}

	// waitForTakeover returns the recovery time, once victim's pools have moved and none of its sessions holds a lock.
	waitForTakeover := func(victim *nodeProcess) time.Duration {
		recoveryTime := c.waitForMatchesSince(time.Now())
		const holdsNoLock = `
			SELECT NOT EXISTS (SELECT FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE application_name = $1)`
		c.waitForQuery("the unresponsive node holds no lock", holdsNoLock, victim.name)
		return recoveryTime
	}
	freezeNode := func(victim *nodeProcess) time.Duration {
		victim.sendSignal(syscall.SIGSTOP)
		defer victim.sendSignal(syscall.SIGCONT)
		return waitForTakeover(victim)
	}
	partitionNode := func(victim *nodeProcess) time.Duration {
		proxyByNode[victim].startPartition()
		defer proxyByNode[victim].endPartition()
		return waitForTakeover(victim)
	}

	c.runUnderLoad(func() {
		const rejoinDuration = 2 * time.Second // what a node does when it returns is also under test
		var freezeRecoveryTimes, partitionRecoveryTimes []time.Duration
		for range selectByRunLength(1, 5) {
			c.sleepRandomly(time.Second)
			victim := c.findPoolOwner()
			freezeRecoveryTimes = append(freezeRecoveryTimes, freezeNode(victim))
			victim.waitUntilReady()
			time.Sleep(rejoinDuration)

			victim = c.findPoolOwner()
			partitionRecoveryTimes = append(partitionRecoveryTimes, partitionNode(victim))
			victim.waitUntilReady()
			time.Sleep(rejoinDuration)
		}
		c.checkRecoveryTimes("a frozen node", 10*time.Second, freezeRecoveryTimes...)
		c.checkRecoveryTimes("a partitioned node", 10*time.Second, partitionRecoveryTimes...)
	})
}

func TestNodes_TolerateLostNotifications(t *testing.T) {
	t.Parallel()
	c := newClusterWithPostgres(t)
	_, firstProxy := c.addProxiedNode()
	_, secondProxy := c.addProxiedNode()

	c.runUnderLoad(func() {
		// LISTEN connections are identified by port, because their last query may be a ping.
		const terminateListeners = `
			SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE client_port IN ($1, $2)`
		for range selectByRunLength(2, 20) {
			c.sleepRandomly(time.Second)
			c.WaitUntil("a LISTEN connection is terminated", func() bool {
				firstPort := firstProxy.listenerPort.Load()
				secondPort := secondProxy.listenerPort.Load()
				return c.queryCount(terminateListeners, firstPort, secondPort) > 0
			})
		}

		// From here on no node receives a notification, and none can detect that.
		firstProxy.dropsNotifications.Store(true)
		secondProxy.dropsNotifications.Store(true)
		time.Sleep(selectByRunLength(time.Second, 10*time.Second))
	})

	require.Positive(t, firstProxy.droppedNotificationCount.Load())
	require.Positive(t, secondProxy.droppedNotificationCount.Load())
	c.assertNoCooldowns()
}

func TestNodes_RollingRestartLosesNoTicket(t *testing.T) {
	t.Parallel()
	c, _ := startTwoNodeCluster(t)

	c.runUnderLoad(func() {
		for range selectByRunLength(1, 10) {
			for _, process := range c.nodes {
				c.sleepRandomly(time.Second)
				restartGracefully(t, process)
			}
		}
	})
	c.assertNoCooldowns()
}

// restartGracefully sends SIGTERM, requires that an open socket is closed with StatusServiceRestart, and starts the
// node again.
func restartGracefully(t *testing.T, process *nodeProcess) {
	socket, err := process.Connect(t.Context())
	require.NoError(t, err)

	// The node answers the upgrade before it registers the socket, but answers a frame only afterwards.
	require.NoError(t, socket.Send(t.Context(), api.Frame{Type: api.FrameWatch, TicketID: 1}))
	_, err = socket.Next(t.Context())
	require.NoError(t, err)

	process.sendSignal(syscall.SIGTERM)
	_, err = socket.Next(t.Context())
	require.Equal(t, websocket.StatusServiceRestart, websocket.CloseStatus(err), err)
	require.NoError(t, process.waitForExit())
	process.start()
}
