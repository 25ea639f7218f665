package notify

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/db/lease"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/sqlc"
)

// pingInterval is the time without a notification after which the listener checks its connection.
const pingInterval = 2 * time.Second

// IsListening reports whether this node would receive a notification that is sent now.
func (n *Notifier) IsListening() bool {
	return n.isListening.Load()
}

// listen opens a connection, and dispatches its notifications until it fails or ctx is cancelled.
func (n *Notifier) listen(ctx context.Context) error {
	conn, err := n.db.ConnectDirect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	if err := sqlc.New(conn).SessionListen(ctx); err != nil {
		return err
	}
	n.resyncSubscribers()
	n.isListening.Store(true)
	defer n.isListening.Store(false)

	for ctx.Err() == nil {
		if err := n.receiveOrPing(ctx, conn); err != nil {
			return err
		}
	}
	return nil
}

// receiveOrPing dispatches the next notification, or pings the server if none arrives within pingInterval.
func (n *Notifier) receiveOrPing(ctx context.Context, conn *pgx.Conn) error {
	waitCtx, cancelWait := context.WithTimeout(ctx, pingInterval)
	defer cancelWait()

	notification, err := conn.WaitForNotification(waitCtx)
	if err != nil && waitCtx.Err() != nil {
		pingCtx, cancelPing := context.WithTimeout(ctx, n.db.ConnectTimeout())
		defer cancelPing()
		return conn.Ping(pingCtx)
	}
	if err != nil {
		return err
	}

	n.dispatchPayload(notification.Payload)
	return nil
}

func (n *Notifier) dispatchPayload(payload string) {
	topic, ids := parsePayload(payload)
	if topic == topicResync {
		n.resyncSubscribers()
		return
	}

	n.mutex.Lock()
	handlers := n.handlersByTopic[topic]
	n.mutex.Unlock()

	for _, handler := range handlers {
		handler(ids)
	}
}

func (n *Notifier) resyncSubscribers() {
	n.mutex.Lock()
	handlers := n.resyncHandlers
	n.mutex.Unlock()

	for _, handler := range handlers {
		handler()
	}
}

// watchNodes keeps this node in lease.NodesGroup until ctx is cancelled. It resyncs the subscribers when another node
// leaves the group, because that node may have crashed between a commit and its notifications.
func (n *Notifier) watchNodes(ctx context.Context) {
	membership := lease.NewManager(n.db, lease.NodesGroup)
	defer membership.Close(ctx)

	watchLoop := loop.Loop{Name: "watch nodes", Log: n.log, Interval: lease.RenewalInterval}
	watchLoop.Run(ctx, func(ctx context.Context) error {
		previousPIDs := membership.MemberPIDs()
		if _, err := membership.Rebalance(ctx, nil); err != nil {
			return err
		}

		hasLeft := func(pid int32) bool { return !slices.Contains(membership.MemberPIDs(), pid) }
		if slices.ContainsFunc(previousPIDs, hasLeft) {
			n.resyncSubscribers()
		}
		return nil
	})
}
