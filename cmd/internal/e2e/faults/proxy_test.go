//go:build extra && linux

package faults

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Constants of the PostgreSQL wire protocol.
const (
	messageHeaderSize        = 5 // a type byte, and a 32-bit length that includes itself
	notificationResponseType = 'A'
)

// postgresProxy is a TCP proxy between nodes and PostgreSQL that injects network faults.
type postgresProxy struct {
	// partitionMu is locked for writing during a network partition, and for reading by each write and close.
	partitionMu sync.RWMutex

	dropsNotifications       atomic.Bool
	droppedNotificationCount atomic.Int64
	// listenerPort is the client_port, in pg_stat_activity, of the connection that last carried a notification.
	listenerPort atomic.Int64

	mu          sync.Mutex
	nodeSockets []syscall.Conn // the listener and the connections that it accepted
}

// addProxiedNode starts a node that reaches the database through its own proxy.
func (c *cluster) addProxiedNode() (*nodeProcess, *postgresProxy) {
	proxy, proxiedURL := startPostgresProxy(c.t, c.DatabaseURL)
	return c.addNode("MUSTER_DATABASE_URL=" + proxiedURL), proxy
}

// startPostgresProxy returns a proxy for databaseURL, and the URL that connects through it.
func startPostgresProxy(t *testing.T, databaseURL string) (*postgresProxy, string) {
	var listenConfig net.ListenConfig
	listenConfig.SetMultipathTCP(false) // MPTCP sockets do not support the filter that dropAllPackets attaches
	listener, err := listenConfig.Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	tcpListener, ok := listener.(*net.TCPListener)
	require.True(t, ok)

	parsedURL := parseURL(t, databaseURL)
	proxy := &postgresProxy{nodeSockets: []syscall.Conn{tcpListener}}
	go proxy.acceptConnections(tcpListener, parsedURL.Host)

	parsedURL.Host = listener.Addr().String()
	return proxy, parsedURL.String()
}

func (p *postgresProxy) acceptConnections(listener *net.TCPListener, postgresAddress string) {
	for {
		nodeConn, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		p.mu.Lock()
		p.nodeSockets = append(p.nodeSockets, nodeConn)
		p.mu.Unlock()
		go p.forwardConnection(nodeConn, postgresAddress)
	}
}

// startPartition stops forwarding data and closes, until endPartition. The kernel still acknowledges packets.
func (p *postgresProxy) startPartition() {
	p.partitionMu.Lock()
}

func (p *postgresProxy) endPartition() {
	p.partitionMu.Unlock()
}

// dropAllPackets simulates a database host that has lost power: until the test ends, not even the kernel responds.
func (p *postgresProxy) dropAllPackets(t *testing.T) {
	p.startPartition()
	t.Cleanup(p.endPartition)

	p.mu.Lock()
	defer p.mu.Unlock()
	dropFilter := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	for _, socket := range p.nodeSockets {
		rawConn, err := socket.SyscallConn()
		require.NoError(t, err)
		_ = rawConn.Control(func(fd uintptr) { // fails only if the socket is closed
			require.NoError(t, unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropFilter))
		})
	}
}

func (p *postgresProxy) forwardConnection(nodeConn net.Conn, postgresAddress string) {
	postgresConn, err := net.Dial("tcp", postgresAddress)
	if err != nil {
		_ = nodeConn.Close()
		return
	}

	go func() {
		toPostgres := partitionableWriter{proxy: p, conn: postgresConn}
		defer toPostgres.close()
		_, _ = io.Copy(toPostgres, nodeConn)
	}()

	toNode := partitionableWriter{proxy: p, conn: nodeConn}
	defer toNode.close()
	p.forwardServerMessages(toNode, postgresConn)
}

// forwardServerMessages copies one protocol message at a time, so that it can drop notifications.
func (p *postgresProxy) forwardServerMessages(toNode io.Writer, postgresConn net.Conn) {
	localPort := netip.MustParseAddrPort(postgresConn.LocalAddr().String()).Port()
	reader := bufio.NewReader(postgresConn)
	for {
		header, err := reader.Peek(messageHeaderSize)
		if err != nil {
			return
		}

		destination := toNode
		if header[0] == notificationResponseType {
			p.listenerPort.Store(int64(localPort))
			if p.dropsNotifications.Load() {
				destination = io.Discard
				p.droppedNotificationCount.Add(1)
			}
		}

		messageSize := 1 + int64(binary.BigEndian.Uint32(header[1:]))
		if _, err := io.CopyN(destination, reader, messageSize); err != nil {
			return
		}
	}
}

// partitionableWriter blocks writes to conn, and its closing, during a partition.
type partitionableWriter struct {
	proxy *postgresProxy
	conn  net.Conn
}

func (w partitionableWriter) Write(data []byte) (int, error) {
	w.proxy.partitionMu.RLock()
	defer w.proxy.partitionMu.RUnlock()
	return w.conn.Write(data)
}

func (w partitionableWriter) close() {
	w.proxy.partitionMu.RLock()
	defer w.proxy.partitionMu.RUnlock()
	_ = w.conn.Close()
}
