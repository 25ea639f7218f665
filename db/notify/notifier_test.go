package notify_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
)

const receiveTimeout = 45 * time.Second

func TestMain(m *testing.M) {
	dbtest.Main(m)
}

func requireReceive[T any](t *testing.T, channel <-chan T) T {
	t.Helper()
	var value T
	select {
	case value = <-channel:
	case <-time.After(receiveTimeout):
		require.FailNow(t, "timed out waiting for a value on the channel")
	}
	return value
}

func TestNotifier_DeliversToAnotherNodeAndResyncsAfterReconnecting(t *testing.T) {
	t.Parallel()
	databaseURL := dbtest.CreateDatabase(t)
	log := slog.New(slog.DiscardHandler)
	senderDB := dbtest.Open(t, databaseURL)
	receiverDB := dbtest.Open(t, databaseURL)
	sender := notify.NewNotifier(senderDB, log)
	receiver := notify.NewNotifier(receiverDB, log)

	notifications := make(chan []int64, 100)
	resyncTrigger := loop.NewTrigger()
	receiver.Subscribe(notify.TopicPlayers, func(ids []int64) { notifications <- ids }, resyncTrigger.Notify)
	demandTrigger := receiver.SubscribeTrigger(notify.TopicDemand)

	ctx, cancel := context.WithCancel(t.Context())
	var waitGroup sync.WaitGroup
	defer waitGroup.Wait()
	defer cancel()
	waitGroup.Go(func() { receiver.Run(ctx) })
	requireReceive(t, resyncTrigger)
	requireReceive(t, demandTrigger)

	// A malformed payload must not close the connection, which would lose the notifications that follow.
	dbtest.Exec(t, senderDB, "NOTIFY muster, 'p, but malformed'")

	sentIDs := make([]int64, 5000) // too many for one payload
	for i := range sentIDs {
		sentIDs[i] = int64(i-2500) << 40
	}
	sender.Publish(notify.TopicPlayers, sentIDs...)
	sender.Publish(notify.TopicDemand)
	require.NoError(t, sender.Flush(ctx))

	var receivedIDs []int64
	for len(receivedIDs) < len(sentIDs) {
		receivedIDs = append(receivedIDs, requireReceive(t, notifications)...)
		require.Zero(t, len(receivedIDs)%2, "a pair of ids was split between payloads")
	}
	require.Equal(t, sentIDs, receivedIDs)
	requireReceive(t, demandTrigger)

	const terminateSQL = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '%s'"
	dbtest.Exec(t, senderDB, fmt.Sprintf(terminateSQL, receiverDB.Node))
	require.Eventually(t, func() bool {
		sender.Publish(notify.TopicPlayers, 1, 2)
		err := sender.Flush(ctx)
		return err == nil && len(notifications) > 0
	}, receiveTimeout, 50*time.Millisecond)
	requireReceive(t, resyncTrigger)
}
