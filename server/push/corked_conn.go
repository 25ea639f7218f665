package push

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// writeDeadlineSlack is added to writeTimeout so that most writes need not move the deadline, which costs a tenth
	// of a write.
	writeDeadlineSlack = writeTimeout / 2
	// writeBufferBytes is small because each socket keeps this buffer, and corkedConn already coalesces writes.
	writeBufferBytes = 128
)

var errReadRateExceeded = errors.New("the client exceeded the limit on bytes a second")

// corkedConn coalesces the writes between cork and uncork into one system call, which would otherwise be most of a
// message's cost. It also applies the write timeout and the read rate limit.
type corkedConn struct {
	net.Conn
	readLimiter *rate.Limiter // nil for a backend

	mu            sync.Mutex
	corkBuffer    *[]byte // nil unless corked
	writeDeadline time.Time
}

var corkBufferPool = sync.Pool{New: func() any { return new([]byte) }}

func (c *corkedConn) cork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corkBuffer, _ = corkBufferPool.Get().(*[]byte)
}

func (c *corkedConn) uncork() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.writeLocked(*c.corkBuffer)
	*c.corkBuffer = (*c.corkBuffer)[:0]
	corkBufferPool.Put(c.corkBuffer)
	c.corkBuffer = nil
	return err
}

func (c *corkedConn) Read(data []byte) (int, error) {
	byteCount, err := c.Conn.Read(data)
	if c.readLimiter != nil && !c.readLimiter.AllowN(time.Now(), byteCount) {
		return 0, errReadRateExceeded
	}
	return byteCount, err
}

func (c *corkedConn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.corkBuffer == nil {
		return c.writeLocked(data)
	}
	*c.corkBuffer = append(*c.corkBuffer, data...)
	return len(data), nil
}

func (c *corkedConn) writeLocked(data []byte) (int, error) {
	if time.Until(c.writeDeadline) < writeTimeout {
		c.writeDeadline = time.Now().Add(writeTimeout + writeDeadlineSlack)
		if err := c.SetWriteDeadline(c.writeDeadline); err != nil {
			return 0, err
		}
	}
	return c.Conn.Write(data)
}

// corkingHijacker gives the WebSocket library a corkedConn, and smaller buffers than those of the HTTP server.
type corkingHijacker struct {
	http.ResponseWriter
	netConn         *corkedConn
	readBufferBytes int
}

func (h corkingHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.netConn.Conn = conn

	reader := buffered.Reader
	if reader.Buffered() == 0 {
		reader = bufio.NewReaderSize(conn, h.readBufferBytes)
	}
	writer := bufio.NewWriterSize(h.netConn, writeBufferBytes)
	return h.netConn, bufio.NewReadWriter(reader, writer), nil
}
