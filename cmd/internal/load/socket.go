package load

import (
	"bytes"
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// teamsField starts the roster, which is the last field of a ready message.
var teamsField = []byte(`,"teams":[`)

// reconnectingSocket is a session socket that reconnects to any node when it fails, and then watches its tickets again.
type reconnectingSocket struct {
	runner *runner
	token  string
	// onTicketDone, if set, is called when a ticket is rejected or receives its final message.
	onTicketDone func()

	mu             sync.Mutex
	socket         *client.Socket // nil while reconnecting
	lastRef        int
	pendingByRef   map[string]socketRequest // sent and not yet answered
	watchedTickets map[api.ID]*ticket
}

// socketRequest is a frame that expects a reply.
type socketRequest struct {
	frame  api.Frame
	ticket *ticket // set only for a queue frame
}

func newWatchRequest(ticketID api.ID) socketRequest {
	return socketRequest{frame: api.Frame{Type: api.FrameWatch, TicketID: ticketID}}
}

// openSocket connects with token, and reads messages in the background until ctx is cancelled.
func (r *runner) openSocket(ctx context.Context, token string, onTicketDone func()) (*reconnectingSocket, error) {
	s := &reconnectingSocket{
		runner:         r,
		token:          token,
		onTicketDone:   onTicketDone,
		pendingByRef:   map[string]socketRequest{},
		watchedTickets: map[api.ID]*ticket{},
	}
	socket, err := s.dial(ctx, r.selectNode())
	if err != nil {
		return nil, err
	}
	s.socket = socket

	r.goroutines.Go(func() {
		for ctx.Err() == nil && socket != nil {
			s.readMessages(ctx, socket)
			socket = s.reconnect(ctx)
		}
	})
	return s, nil
}

func (s *reconnectingSocket) dial(ctx context.Context, node *client.Client) (*client.Socket, error) {
	dialer := client.New(node.URL, s.token)
	isBackend := s.token == node.Token
	if isBackend {
		dialer.HTTP = coalescingHTTPClient
	}
	return dialer.Connect(ctx)
}

func (s *reconnectingSocket) enqueueTicket(ctx context.Context, ticket *ticket, request *api.TicketRequest) {
	frame := api.Frame{Type: api.FrameQueue, Ticket: request}
	s.sendRequest(ctx, socketRequest{frame: frame, ticket: ticket})
}

func (s *reconnectingSocket) watchTicket(ctx context.Context, ticket *ticket) {
	s.mu.Lock()
	s.watchedTickets[ticket.id] = ticket
	s.mu.Unlock()

	s.sendRequest(ctx, newWatchRequest(ticket.id))
}

func (s *reconnectingSocket) sendRequest(ctx context.Context, request socketRequest) {
	s.mu.Lock()
	s.lastRef++
	request.frame.Ref = strconv.Itoa(s.lastRef)
	s.pendingByRef[request.frame.Ref] = request
	socket := s.socket
	s.mu.Unlock()

	if socket != nil {
		// A failed write also fails the read, and reconnect then handles the pending request.
		_ = socket.Send(context.WithoutCancel(ctx), request.frame)
	}
}

// readMessages handles messages until socket fails or ctx is cancelled.
func (s *reconnectingSocket) readMessages(ctx context.Context, socket *client.Socket) {
	defer socket.Close()

	// One AfterFunc for the socket's lifetime is cheaper than a cancellable context in each read.
	stopClosing := context.AfterFunc(ctx, socket.Close)
	defer stopClosing()
	readCtx := context.WithoutCancel(ctx)

	sendFrame := func(frame api.Frame) { s.sendRequest(ctx, socketRequest{frame: frame}) }
	for {
		data, err := socket.NextRaw(readCtx)
		if err != nil {
			return
		}

		var message api.Message
		if err := json.Unmarshal(stripRoster(data), &message); err != nil {
			s.runner.events.addViolation("cannot decode a socket message: %v", err)
			continue
		}
		if message.Ref != "" {
			s.handleReply(ctx, &message)
		} else {
			s.handleTicketMessage(ctx, &message, sendFrame)
		}
	}
}

// stripRoster truncates an encoded message before its teams, in place. Every player of a match receives the same long
// roster, which is expensive to decode, and eventLog builds its own from the matched messages.
func stripRoster(data []byte) []byte {
	beforeRoster, _, hasRoster := bytes.Cut(data, teamsField)
	if !hasRoster {
		return data
	}
	return append(beforeRoster, '}')
}

func (s *reconnectingSocket) handleTicketMessage(ctx context.Context, message *api.Message, sendFrame func(api.Frame)) {
	s.mu.Lock()
	ticket := s.watchedTickets[message.TicketID]
	s.mu.Unlock()
	if ticket == nil {
		return
	}

	isFinal := s.runner.handleMessage(ctx, ticket, allMembers, message, sendFrame)
	if !isFinal {
		return
	}

	s.mu.Lock()
	delete(s.watchedTickets, ticket.id)
	s.mu.Unlock()
	s.notifyTicketDone()
}

func (s *reconnectingSocket) handleReply(ctx context.Context, reply *api.Message) {
	s.mu.Lock()
	request := s.pendingByRef[reply.Ref]
	delete(s.pendingByRef, reply.Ref)
	if reply.Type == api.MessageQueued {
		s.watchedTickets[reply.TicketID] = request.ticket
	}
	s.mu.Unlock()

	isEnqueue := request.ticket != nil
	switch {
	case reply.Error == nil:
		if isEnqueue {
			s.runner.events.recordAccepted(request.ticket, reply.TicketID)
		}
	case reply.Error.Retryable() && (!isEnqueue || s.runner.Retry):
		time.AfterFunc(retryDelay, func() { s.sendRequest(ctx, request) })
	case isEnqueue:
		s.runner.events.recordRejected(request.ticket, reply.Error.Code)
		s.notifyTicketDone()
	case request.frame.Type == api.FrameWatch:
		ticketID := request.frame.TicketID
		s.runner.events.addViolation("ticket %s was acknowledged, but watching it failed: %v", ticketID, reply.Error)
	}
}

func (s *reconnectingSocket) notifyTicketDone() {
	if s.onTicketDone != nil {
		s.onTicketDone()
	}
}

// reconnect opens a new socket and restores the session on it. It returns nil if ctx is cancelled or the connection
// is rejected.
func (s *reconnectingSocket) reconnect(ctx context.Context) *client.Socket {
	s.mu.Lock()
	s.socket = nil
	s.mu.Unlock()

	var socket *client.Socket
	err := s.runner.callWithRetry(ctx, func(node *client.Client) error {
		var err error
		socket, err = s.dial(ctx, node)
		return err
	})
	if err != nil {
		return nil
	}

	s.mu.Lock()
	unanswered := s.pendingByRef
	s.socket = socket
	s.pendingByRef = map[string]socketRequest{}
	requests := make([]socketRequest, 0, len(s.watchedTickets))
	for ticketID := range s.watchedTickets {
		requests = append(requests, newWatchRequest(ticketID))
	}
	s.mu.Unlock()

	// Watching a ticket again repeats its open ready check, so only queue frames need to be resent.
	for _, request := range unanswered {
		if request.ticket == nil {
			continue
		}
		if s.runner.Retry {
			requests = append(requests, request)
		} else {
			s.runner.events.recordRejected(request.ticket, codeUnanswered)
			s.notifyTicketDone()
		}
	}

	for _, request := range requests {
		s.sendRequest(ctx, request)
	}
	return socket
}
