package load

import (
	"context"
	"net"
	"net/http"
	"sync"
)

const backendReadBufferSize = 64 << 10

// coalescingHTTPClient dials connections that write many frames in one system call, as a busy backend would.
var coalescingHTTPClient = &http.Client{Transport: &http.Transport{
	ReadBufferSize: backendReadBufferSize,
	DialContext:    dialCoalescingConn,
}}

// coalescingConn buffers writes without limit and flushes them in the background. Write never blocks, which keeps the
// load open loop. A failed flush closes the connection, so the reader sees the failure.
type coalescingConn struct {
	net.Conn

	mu         sync.Mutex
	buffer     []byte
	isFlushing bool
}

func dialCoalescingConn(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &coalescingConn{Conn: conn}, nil
}

func (c *coalescingConn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	c.buffer = append(c.buffer, data...)
	if !c.isFlushing {
		c.isFlushing = true
		go c.flush()
	}
	return len(data), nil
}

// flush writes until the buffer is empty. It alternates between two buffers, so that Write can continue meanwhile.
func (c *coalescingConn) flush() {
	var spare []byte
	for {
		c.mu.Lock()
		data := c.buffer
		c.buffer = spare[:0]
		c.isFlushing = len(data) > 0
		c.mu.Unlock()

		if len(data) == 0 {
			return
		}
		if _, err := c.Conn.Write(data); err != nil {
			_ = c.Close()
		}
		spare = data
	}
}
