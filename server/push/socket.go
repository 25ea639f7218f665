package push

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/muster/muster/server/api"
)

const (
	// keepAliveInterval is less than the minute for which proxies commonly let a connection idle.
	keepAliveInterval = 45 * time.Second
	// writeTimeout is the minimum time that a write may block, and the time that a client has to respond to a ping.
	writeTimeout = 10 * time.Second
	// A player's socket is closed if it sends faster than this. Pings and empty fragments count too, which the rate
	// limit on frames does not see.
	playerBytesPerSecond = 64 << 10
	playerBurstBytes     = 512 << 10
)

// socketLimits are the sizes that differ between players, who have many quiet sockets, and backends.
type socketLimits struct {
	maxUnsentBytes  int // the socket is closed when more than this waits to be written
	maxFrameBytes   int64
	readBufferBytes int
}

var (
	playerLimits  = socketLimits{maxUnsentBytes: 256 << 10, maxFrameBytes: api.MaxPlayerBytes, readBufferBytes: 512}
	backendLimits = socketLimits{maxUnsentBytes: 64 << 20, maxFrameBytes: api.MaxFrameBytes, readBufferBytes: 64 << 10}
)

// Socket is one client's connection. Sending never blocks, and an idle socket has no goroutine except its reader.
type Socket struct {
	hub            *Hub
	conn           *websocket.Conn
	netConn        *corkedConn
	maxUnsentBytes int
	keepAliveTimer *time.Timer
	// isHandlingFrame is true while the reader is busy with a frame, and so cannot receive a pong.
	isHandlingFrame atomic.Bool
	// sentParty is the last party that was sent. Only the party loop uses it.
	sentParty partyVersion

	mu          sync.Mutex
	unsent      *messageBuffer // nil if no message is waiting
	hasWriter   bool
	closeStatus websocket.StatusCode // 0 until the socket is closing
	closeReason string

	// Hub.mu guards the remaining fields.
	watches           map[int64]*watch
	playerID          string        // the player whom it follows, or ""
	finishedTickets   recentTickets // a late notification must not make it watch these again
	isEnqueueing      bool
	deferredTicketIDs []int64 // the tickets to follow when isEnqueueing ends
	isTicketSocket    bool    // it closes when its only ticket has finished
	isRemoved         bool
}

// Accept upgrades a request whose origin the caller has checked. If that fails, it writes the response. Otherwise the
// caller must call ReadFrames, and may return from its handler first, which frees the request's memory.
func (h *Hub) Accept(w http.ResponseWriter, r *http.Request, isBackend bool) (*Socket, error) {
	h.addPendingUpgrades(1)
	defer h.addPendingUpgrades(-1)

	limits := backendLimits
	netConn := &corkedConn{}
	if !isBackend {
		limits = playerLimits
		netConn.readLimiter = rate.NewLimiter(playerBytesPerSecond, playerBurstBytes)
	}
	hijacker := corkingHijacker{ResponseWriter: w, netConn: netConn, readBufferBytes: limits.readBufferBytes}
	options := &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: []string{"muster"}}
	conn, err := websocket.Accept(hijacker, r, options)
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(limits.maxFrameBytes)

	socket := &Socket{
		hub:            h,
		conn:           conn,
		netConn:        netConn,
		maxUnsentBytes: limits.maxUnsentBytes,
		watches:        map[int64]*watch{},
	}
	socket.keepAliveTimer = time.AfterFunc(getKeepAliveDelay(), socket.keepAlive)
	h.addSocket(socket)
	return socket, nil
}

// ReadFrames calls handleFrame, which must not retain its argument, for each frame. It returns when the socket has been
// closed and removed from the hub.
func (s *Socket) ReadFrames(handleFrame func(frame []byte)) {
	for {
		if err := s.readFrame(handleFrame); err != nil {
			break
		}
	}
	s.keepAliveTimer.Stop()
	_ = s.conn.CloseNow()
	s.hub.removeSocket(s)
}

func (s *Socket) readFrame(handleFrame func(frame []byte)) error {
	_, reader, err := s.conn.Reader(context.Background())
	if err != nil {
		return err
	}
	buffer := acquireMessageBuffer()
	defer buffer.release()
	if _, err := buffer.ReadFrom(reader); err != nil {
		return err
	}

	s.isHandlingFrame.Store(true)
	handleFrame(buffer.Bytes())
	s.isHandlingFrame.Store(false)
	return nil
}

// Send queues a message. A client that has fallen too far behind is disconnected, and gets the current state when it
// reconnects.
func (s *Socket) Send(message *api.Message) {
	s.sendWithTeams(message, nil)
}

func (s *Socket) sendWithTeams(message *api.Message, encodedTeams []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closeStatus != 0 {
		return
	}
	if s.unsent == nil {
		s.unsent = acquireMessageBuffer()
	}
	if s.unsent.Len() > s.maxUnsentBytes {
		s.closeStatus = websocket.StatusPolicyViolation
		s.unsent = nil
		_ = s.netConn.Close()
		return
	}

	if err := s.unsent.appendMessage(message, encodedTeams); err != nil {
		s.closeStatus = websocket.StatusInternalError
		s.closeReason = "internal error"
	}
	s.startWriterLocked()
}

// Close closes the socket after the queued messages have been sent.
func (s *Socket) Close(status websocket.StatusCode, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closeStatus == 0 {
		s.closeStatus = status
		s.closeReason = reason
		s.startWriterLocked()
	}
}

func (s *Socket) startWriterLocked() {
	if !s.hasWriter {
		s.hasWriter = true
		go s.runWriter()
	}
}

// runWriter writes messages until none are queued, and then closes the socket if that was requested.
func (s *Socket) runWriter() {
	for {
		s.mu.Lock()
		buffer := s.unsent
		closeStatus := s.closeStatus
		closeReason := s.closeReason
		s.unsent = nil
		s.hasWriter = buffer != nil
		s.mu.Unlock()

		if buffer != nil {
			s.writeMessages(buffer)
			continue
		}
		if closeStatus != 0 {
			_ = s.conn.Close(closeStatus, closeReason) // the client may have disconnected first
		}
		return
	}
}

// writeMessages writes each message of buffer as a frame, in one system call, and releases buffer.
func (s *Socket) writeMessages(buffer *messageBuffer) {
	s.netConn.cork()
	start := 0
	for _, end := range buffer.endOffsets {
		message := buffer.Bytes()[start:end]
		_ = s.conn.Write(context.Background(), websocket.MessageText, message) // fails only if the socket is closed
		start = end
	}
	buffer.release()
	if err := s.netConn.uncork(); err != nil {
		_ = s.netConn.Close()
	}
}

// getKeepAliveDelay aligns pings to whole seconds. Waking the process for each ping would cost more than the ping.
func getKeepAliveDelay() time.Duration {
	dueAt := time.Now().Add(keepAliveInterval).Truncate(time.Second)
	return time.Until(dueAt)
}

// keepAlive pings the client, and disconnects it if it does not respond.
func (s *Socket) keepAlive() {
	err := s.ping()
	if err != nil && !s.isHandlingFrame.Load() {
		_ = s.netConn.Close()
		return
	}
	s.keepAliveTimer.Reset(getKeepAliveDelay())
}

func (s *Socket) ping() error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	return s.conn.Ping(ctx)
}
