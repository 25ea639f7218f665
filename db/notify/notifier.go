package notify

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/loop"
)

const (
	// minFlushInterval lets the notifications of concurrent commits share one NOTIFY transaction.
	minFlushInterval = 5 * time.Millisecond
	// idleFlushInterval is long because every Publish triggers a flush.
	idleFlushInterval = time.Hour
)

// Notifier publishes this node's notifications, and delivers those of all nodes to its subscribers. It is safe for
// concurrent use.
type Notifier struct {
	db           *db.DB
	log          *slog.Logger
	flushTrigger loop.Trigger
	isListening  atomic.Bool

	mutex           sync.Mutex
	pendingIDs      map[Topic][]int64
	handlersByTopic map[Topic][]func(ids []int64)
	resyncHandlers  []func()
}

// NewNotifier returns a Notifier. It sends and receives nothing until Run is called.
func NewNotifier(database *db.DB, log *slog.Logger) *Notifier {
	return &Notifier{
		db:              database,
		log:             log,
		flushTrigger:    loop.NewTrigger(),
		pendingIDs:      map[Topic][]int64{},
		handlersByTopic: map[Topic][]func(ids []int64){},
	}
}

// Run sends and receives notifications until ctx is cancelled.
func (n *Notifier) Run(ctx context.Context) {
	flushLoop := loop.Loop{
		Name:        "send hints",
		Log:         n.log,
		Trigger:     n.flushTrigger,
		Interval:    idleFlushInterval,
		MinInterval: loop.AdaptiveInterval(minFlushInterval, minFlushInterval),
	}
	listenLoop := loop.Loop{Name: "listen", Log: n.log, Interval: loop.RetryInterval}

	var waitGroup sync.WaitGroup
	waitGroup.Go(func() { flushLoop.Run(ctx, n.Flush) })
	waitGroup.Go(func() { listenLoop.Run(ctx, n.listen) })
	waitGroup.Go(func() { n.watchNodes(ctx) })
	waitGroup.Wait()
}

// Subscribe calls onNotification for each notification on topic, and onResync whenever notifications may have been
// lost. Neither callback may block.
func (n *Notifier) Subscribe(topic Topic, onNotification func(ids []int64), onResync func()) {
	n.mutex.Lock()
	defer n.mutex.Unlock()

	n.handlersByTopic[topic] = append(n.handlersByTopic[topic], onNotification)
	n.resyncHandlers = append(n.resyncHandlers, onResync)
}

// SubscribeTrigger returns a trigger that fires on each notification on topic, and on each resync.
func (n *Notifier) SubscribeTrigger(topic Topic) loop.Trigger {
	trigger := loop.NewTrigger()
	n.Subscribe(topic, func([]int64) { trigger.Notify() }, trigger.Notify)
	return trigger
}

// Publish queues a notification for the next flush. Call it after the commit. NOTIFY is not sent inside the write
// transaction, because it would hold a cluster-wide lock until that transaction is on disk.
func (n *Notifier) Publish(topic Topic, ids ...int64) {
	n.PublishAll(map[Topic][]int64{topic: ids})
}

// PublishAll is Publish for several topics. They are all sent in the same flush.
func (n *Notifier) PublishAll(idsByTopic map[Topic][]int64) {
	n.mutex.Lock()
	defer n.mutex.Unlock()

	for topic, ids := range idsByTopic {
		n.pendingIDs[topic] = append(n.pendingIDs[topic], ids...)
		n.flushTrigger.Notify()
	}
}

// Flush sends the queued notifications in the order of their topics, in one transaction that writes nothing. If that
// fails, it discards them and queues a request for every node to resync.
func (n *Notifier) Flush(ctx context.Context) error {
	n.mutex.Lock()
	pendingIDs := n.pendingIDs
	n.pendingIDs = map[Topic][]int64{}
	n.mutex.Unlock()

	var payloads []string
	for _, topic := range slices.Sorted(maps.Keys(pendingIDs)) {
		payloads = appendPayloads(payloads, topic, pendingIDs[topic])
	}
	if len(payloads) == 0 {
		return nil
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), db.TxTimeout)
	defer cancel()
	if err := n.db.SessionQueries().SessionNotify(ctx, payloads); err != nil {
		n.Publish(topicResync)
		return err
	}
	return nil
}
