package push

import (
	"net/http"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// openPlayerSocket opens a socket whose client reads nothing. The channel is closed when the socket is removed.
func openPlayerSocket(t *testing.T, handleFrame func([]byte)) (*Socket, *websocket.Conn, <-chan struct{}) {
	t.Helper()
	hub := newIdleHub()
	accepted := make(chan *Socket, 1)
	removed := make(chan struct{})
	client := dialHub(t, func(w http.ResponseWriter, r *http.Request) {
		defer close(removed)
		socket, err := hub.Accept(w, r, false)
		if assert.NoError(t, err) {
			accepted <- socket
			socket.ReadFrames(handleFrame)
		}
	})
	return <-accepted, client, removed
}

func TestSocket_KeepAliveDisconnectsUnresponsiveClient(t *testing.T) {
	t.Parallel()
	socket, _, removed := openPlayerSocket(t, func([]byte) {})

	socket.keepAlive()
	require.Error(t, socket.conn.Write(t.Context(), websocket.MessageText, []byte("message")))
	<-removed
}

func TestSocket_KeepAliveToleratesPongMissedByBusyReader(t *testing.T) {
	t.Parallel()
	handlerStarted := make(chan struct{})
	socket, client, _ := openPlayerSocket(t, func([]byte) {
		close(handlerStarted)
		<-t.Context().Done()
	})
	require.NoError(t, client.Write(t.Context(), websocket.MessageText, []byte("slow request")))
	client.CloseRead(t.Context()) // responds to pings
	<-handlerStarted

	socket.keepAlive()
	require.NoError(t, socket.conn.Write(t.Context(), websocket.MessageText, []byte("reply")))
}
