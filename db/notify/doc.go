// Package notify tells every node, including the sender, which rows have changed. It uses LISTEN/NOTIFY on the
// channel "muster".
//
// # Invariants
//
//   - A notification carries only a [Topic] and ids. The tables are the source of truth, and subscribers read them.
//   - A notification is published after the commit that it describes, in a separate transaction, so it can be lost.
//   - Whenever notifications may have been lost, the resync callback of every subscriber is called: after this node's
//     listener connects, after a node has failed to send, and after a node has left, because it may have crashed
//     between a commit and its notifications.
//   - Notifications are batched. Within a batch they are delivered in ascending order of their topic bytes, and the ids
//     of a topic stay in the order in which they were published.
//
// Nodes of different releases run together during an upgrade, so the topic bytes and the payload format must not
// change.
package notify
