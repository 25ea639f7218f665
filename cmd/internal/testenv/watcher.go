package testenv

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// watcherBufferSize is the number of messages that a test may leave unread before its socket stops answering pings.
const watcherBufferSize = 1024

// Watcher buffers the messages of a socket. It reads continuously, because a socket answers pings only while read.
type Watcher struct {
	*client.Socket
	// Ticket is set by EnqueueAndWatch and EnqueueSolos, and is nil otherwise.
	Ticket *api.Ticket

	t        testing.TB
	messages chan api.Message
}

// WatchTicket opens the ticket socket at wsURL.
func (e *Env) WatchTicket(wsURL string) *Watcher {
	e.T.Helper()
	socket, err := e.Watch(e.T.Context(), wsURL)
	require.NoError(e.T, err)
	return e.WatchSocket(socket)
}

// WatchSocket reads socket until it closes or the test ends.
func (e *Env) WatchSocket(socket *client.Socket) *Watcher {
	watcher := &Watcher{Socket: socket, t: e.T, messages: make(chan api.Message, watcherBufferSize)}
	go watcher.readMessages(e.T.Context())
	return watcher
}

func (w *Watcher) readMessages(ctx context.Context) {
	defer close(w.messages)
	for {
		message, err := w.Next(ctx)
		if err != nil {
			return
		}

		select {
		case w.messages <- message:
		case <-ctx.Done():
		}
	}
}

// Expect returns the next message, and requires that it has expectedType. It skips searching and waiting messages,
// whose number depends on timing, unless that is the type expected.
func (w *Watcher) Expect(expectedType api.MessageType) api.Message {
	w.t.Helper()
	timeout := time.After(WaitTimeout)
	for {
		select {
		case message, isOpen := <-w.messages:
			require.True(w.t, isOpen, "the socket closed before a message of type %s", expectedType)
			isProgress := message.Type == api.MessageSearching || message.Type == api.MessageWaiting
			if isProgress && message.Type != expectedType {
				continue
			}
			require.Equal(w.t, expectedType, message.Type, "%+v %v", message, message.Error)
			return message
		case <-timeout:
			require.FailNow(w.t, "timed out waiting for a message of type "+string(expectedType))
		}
	}
}

// ExpectAll calls Expect on each of watchers, and requires that all messages name the same match.
// It returns the message of the last watcher.
func ExpectAll(expectedType api.MessageType, watchers ...*Watcher) api.Message {
	var lastMessage api.Message
	for i, watcher := range watchers {
		watcher.t.Helper()
		message := watcher.Expect(expectedType)
		if i > 0 {
			require.Equal(watcher.t, lastMessage.MatchID, message.MatchID)
		}
		lastMessage = message
	}
	return lastMessage
}

// ExpectReason calls Expect, and also requires that the message has expectedReason.
func (w *Watcher) ExpectReason(expectedType api.MessageType, expectedReason api.Reason) api.Message {
	w.t.Helper()
	message := w.Expect(expectedType)
	require.Equal(w.t, expectedReason, message.Reason)
	return message
}

// ExpectDissolved requires a dissolved message with expectedReason, whose Requeued field equals expectedRequeued.
func (w *Watcher) ExpectDissolved(expectedReason api.Reason, expectedRequeued bool) {
	w.t.Helper()
	message := w.ExpectReason(api.MessageDissolved, expectedReason)
	require.Equal(w.t, &expectedRequeued, message.Requeued)
}

// ExpectWaiting reads waiting messages until the For field of one equals expectedFor.
func (w *Watcher) ExpectWaiting(expectedFor string) {
	w.t.Helper()
	for {
		message := w.Expect(api.MessageWaiting)
		if message.For == expectedFor {
			return
		}
	}
}
