package client

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"

	"github.com/muster/muster/server/api"
)

// Socket is a WebSocket connection on which Muster pushes messages. One goroutine may read while others send.
type Socket struct {
	conn *websocket.Conn
	// readBuffer holds the latest message, and is reused for the next.
	readBuffer bytes.Buffer
}

// Watch opens the WebSocket URL of a ticket, api.Ticket.WS. The first message has the ticket's current state.
func (c *Client) Watch(ctx context.Context, wsURL string) (*Socket, error) {
	return c.dialSocket(ctx, wsURL, nil)
}

// Connect opens the long-lived socket, which accepts frames and carries the messages of many tickets.
func (c *Client) Connect(ctx context.Context) (*Socket, error) {
	header := http.Header{"Authorization": {"Bearer " + c.Token}}
	return c.dialSocket(ctx, c.URL+"/ws/matchmaking", header)
}

func (c *Client) dialSocket(ctx context.Context, url string, header http.Header) (*Socket, error) {
	options := &websocket.DialOptions{HTTPClient: c.HTTP, HTTPHeader: header}
	conn, response, err := websocket.Dial(ctx, url, options) //nolint:bodyclose // the library closes the body
	if err != nil {
		if response != nil && response.StatusCode >= http.StatusBadRequest {
			return nil, readProblem(response)
		}
		return nil, err
	}

	conn.SetReadLimit(api.MaxFrameBytes)
	return &Socket{conn: conn}, nil
}

// Next waits for the next message. If ctx is cancelled first, the socket is closed.
func (s *Socket) Next(ctx context.Context) (api.Message, error) {
	data, err := s.NextRaw(ctx)
	if err != nil {
		return api.Message{}, err
	}

	var message api.Message
	if err := json.Unmarshal(data, &message); err != nil {
		return api.Message{}, fmt.Errorf("decode a message: %w", err)
	}
	return message, nil
}

// NextRaw is Next without decoding, for a caller that forwards messages. The JSON is valid until the next call.
func (s *Socket) NextRaw(ctx context.Context) ([]byte, error) {
	_, reader, err := s.conn.Reader(ctx)
	if err != nil {
		return nil, err
	}

	s.readBuffer.Reset()
	_, err = s.readBuffer.ReadFrom(reader)
	return s.readBuffer.Bytes(), err
}

// Send writes a frame to the long-lived socket.
func (s *Socket) Send(ctx context.Context, frame api.Frame) error {
	data, err := json.Marshal(&frame)
	if err != nil {
		return fmt.Errorf("encode a frame: %w", err)
	}
	return s.conn.Write(ctx, websocket.MessageText, data)
}

// Close closes the connection without a close handshake. It cancels no ticket.
func (s *Socket) Close() {
	_ = s.conn.CloseNow()
}
