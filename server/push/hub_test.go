package push

import (
	"bufio"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// newIdleHub returns a hub that does not run, so that a test decides the order of reads, notifications and watches.
func newIdleHub() *Hub {
	configs := configcache.New(configstore.New(nil, nil))
	return NewHub(Dependencies{
		Notifier: notify.NewNotifier(nil, nil),
		Configs:  configs,
		Store:    &store.Store{},
		Estimate: func(string, *rules.Ticket, time.Duration) (float64, float64) { return 0, 0 },
	})
}

func dialHub(t *testing.T, handler http.HandlerFunc) *websocket.Conn {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // the library owns it
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.CloseNow() })
	return client
}

func openBackendSocket(t *testing.T, hub *Hub) (*Socket, *websocket.Conn) {
	t.Helper()
	accepted := make(chan *Socket, 1)
	client := dialHub(t, func(w http.ResponseWriter, r *http.Request) {
		socket, err := hub.Accept(w, r, true)
		if assert.NoError(t, err) {
			accepted <- socket
			socket.ReadFrames(func([]byte) {})
		}
	})
	return <-accepted, client
}

// closeAndReadMessages returns every message that the socket was sent, as its type and ticket id.
func closeAndReadMessages(t *testing.T, socket *Socket, client *websocket.Conn) []string {
	t.Helper()
	var messages []string
	socket.Close(websocket.StatusNormalClosure, "")
	for {
		_, data, err := client.Read(t.Context())
		if err != nil {
			return messages
		}
		var message api.Message
		require.NoError(t, json.Unmarshal(data, &message))
		messages = append(messages, string(message.Type)+" "+message.TicketID.String())
	}
}

func startRead(hub *Hub) *messageBuilder {
	builder := newMessageBuilder(hub)
	builder.readSequence = hub.beginRead()
	return builder
}

func TestHub_ReadInFlightIsNotSentToALaterWatch(t *testing.T) {
	t.Parallel()
	const ticketID = 1
	staleTicket := &model.Ticket{State: api.TicketMatched, Match: &model.Match{
		ID:    9,
		State: api.MatchForming,
		Setup: model.Setup{Teams: []model.Team{{Name: "A"}}},
		Seats: []*model.Seat{{TicketID: ticketID, State: api.SeatOffered}},
	}}
	hub := newIdleHub()
	earlier, earlierClient := openBackendSocket(t, hub)
	later, laterClient := openBackendSocket(t, hub)

	earlier.Watch(ticketID)
	inFlight := startRead(hub)
	later.Watch(ticketID)
	inFlight.sendFromTicket(ticketID, staleTicket)
	startRead(hub).sendFromTicket(ticketID, &model.Ticket{State: api.TicketCancelled})

	assert.Equal(t, []string{"matched 1", "cancelled 1"}, closeAndReadMessages(t, earlier, earlierClient))
	assert.Equal(t, []string{"cancelled 1"}, closeAndReadMessages(t, later, laterClient))
}

func TestHub_NewTicketIsReadIfAnotherWatchConsumedItsNotification(t *testing.T) {
	t.Parallel()
	const ticketID = 1
	hub := newIdleHub()
	follower, _ := openBackendSocket(t, hub)
	creator, _ := openBackendSocket(t, hub)
	follower.Watch(ticketID)
	hub.handleChangedTickets([]int64{ticketID})
	clear(hub.dirtyTickets) // as a read does

	creator.WatchNew(&rules.Mode{Mode: &config.Mode{}}, &rules.Ticket{ID: ticketID}, time.Now())
	assert.Contains(t, hub.dirtyTickets, int64(ticketID))
}

func TestHub_LateNotificationDoesNotRepeatAFinishedTicket(t *testing.T) {
	t.Parallel()
	hub := newIdleHub()
	follower, client := openBackendSocket(t, hub)
	hub.addFollower(follower)
	announceAndCancel := func(ticketID int64) {
		hub.handleNewTickets([]int64{db.HashName("player"), ticketID})
		startRead(hub).sendFromTicket(ticketID, &model.Ticket{State: api.TicketCancelled})
	}

	// A resync announces each live ticket through handleNewTickets or followTickets, and can precede
	// the ticket's own notification.
	announceAndCancel(1)
	announceAndCancel(2)
	announceAndCancel(1)
	follower.Watch(2)
	startRead(hub).sendFromTicket(2, &model.Ticket{State: api.TicketCancelled})

	expected := []string{"cancelled 1", "cancelled 2", "cancelled 2"}
	assert.Equal(t, expected, closeAndReadMessages(t, follower, client), "only an explicit watch repeats a ticket")
}

func TestRecentTickets_KeepsTheLatestWithinABound(t *testing.T) {
	t.Parallel()
	recent := recentTickets{capacity: 4}
	for ticketID := range int64(100) {
		recent.add(ticketID)
		assert.True(t, recent.contains(max(0, ticketID-3)))
		assert.False(t, recent.contains(ticketID-8))
	}
}

// pausingWriter blocks after the hijack, when http.Server.Shutdown no longer waits for the connection.
type pausingWriter struct {
	http.ResponseWriter
	resume <-chan struct{}
}

func (w pausingWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	<-w.resume
	return conn, buffered, err
}

func TestHub_ShutdownWaitsForAnUpgradeAndClosesItWith1012(t *testing.T) {
	t.Parallel()
	hub := newIdleHub()
	resume := make(chan struct{})
	closed := make(chan struct{})
	client := dialHub(t, func(w http.ResponseWriter, r *http.Request) {
		defer close(closed)
		socket, err := hub.Accept(pausingWriter{ResponseWriter: w, resume: resume}, r, false)
		if assert.NoError(t, err) {
			socket.ReadFrames(func([]byte) {})
		}
	})

	hub.Shutdown()
	assert.Equal(t, 1, hub.SocketCount(), "a node exits as soon as this count is 0")
	close(resume)
	_, _, err := client.Read(t.Context())
	assert.Equal(t, websocket.StatusServiceRestart, websocket.CloseStatus(err))
	<-closed
	assert.Zero(t, hub.SocketCount())
}

func TestHub_FailedUpgradeIsNotCounted(t *testing.T) {
	t.Parallel()
	hub := newIdleHub()
	_, err := hub.Accept(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), false)
	require.Error(t, err)
	assert.Zero(t, hub.SocketCount())
}
