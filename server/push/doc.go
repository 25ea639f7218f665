// Package push sends the changes of tickets and parties to WebSockets.
//
// # Invariants
//
//  1. Messages are derived from stored state. A notification only marks a ticket or party as dirty. A loop reads all
//     that are dirty, and sends each socket the difference from what it has been sent. So it does not matter which node
//     made a change or whether a notification is repeated, and a reconnect is the same as a first connect.
//  2. A lost notification only delays a message. When the notifier reports a possible loss, everything is marked as
//     dirty. Each tick also marks a random sample of the watched tickets.
//  3. A watch never receives state that is older than the watch: it skips a read of its ticket that began before it
//     was created.
//  4. A client learns the id of a ticket that it queued before any other message about it (Socket.RunEnqueue).
//  5. After a ticket's last message, a socket receives more only if it watches the ticket again explicitly.
//  6. Sending never blocks, and no query runs under Hub.mu. A client that does not read is disconnected.
//  7. A locked row delays only its own tickets. Parties are read in a separate goroutine for the same reason.
//  8. A late push is recorded in store.StallTracker, so that no player is penalized for a deadline they did not know.
//
// Hub.mu is acquired before Socket.mu.
//
// # Sources of ticket state
//
// Hub.pushTickets uses the cheapest source that is sufficient for a watch:
//
//  1. A match that this node has just ended, which the store passes in memory. It needs no query.
//  2. The match alone, if the watch knows its id from an earlier message or from notify.TopicMatchCreated, and the
//     ticket still has the same seats in it. All its tickets share one read.
//  3. The ticket's row, together with its match. This is always sufficient.
//
// Without the first source a ticket costs 14% more CPU, and without the first two 32% more.
package push
