package examplegame

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/allocator/gameserver"
)

const (
	maxTokenBytes    = 4096
	tokenReadTimeout = 10 * time.Second
)

// playerConnections admits players and holds their connections.
type playerConnections struct {
	muster *gameserver.Server

	mu sync.Mutex
	// playerIDByConn has an empty ID for a connection whose token is still being checked.
	playerIDByConn map[net.Conn]string
}

// acceptConnections returns when listener is closed.
func (p *playerConnections) acceptConnections(ctx context.Context, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go p.serveConnection(ctx, conn)
	}
}

// serveConnection admits a player, and waits until conn closes.
func (p *playerConnections) serveConnection(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	token := readToken(conn)

	// Admitting the last player starts the match. conn is added first, so that it gets the result however soon the
	// match ends.
	p.addConnection(conn)
	defer p.removeConnection(conn)

	player, err := p.muster.Admit(ctx, token)
	if err != nil {
		fmt.Fprintln(conn, "refused", err)
		return
	}
	p.setPlayerID(conn, player.PlayerID)
	fmt.Fprintln(conn, "welcome", player.Team)

	_, _ = io.Copy(io.Discard, conn)
}

// readToken reads the first line. It ignores errors, because a truncated token fails verification.
func readToken(conn net.Conn) string {
	_ = conn.SetReadDeadline(time.Now().Add(tokenReadTimeout))
	reader := bufio.NewReader(io.LimitReader(conn, maxTokenBytes))
	line, _ := reader.ReadString('\n')
	_ = conn.SetReadDeadline(time.Time{})
	return strings.TrimSpace(line)
}

func (p *playerConnections) addConnection(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.playerIDByConn[conn] = ""
}

// setPlayerID makes conn the player's only connection, unless disconnectAll has already closed it.
func (p *playerConnections) setPlayerID(conn net.Conn, playerID string) {
	p.mu.Lock()
	defer p.mu.Unlock()

	if _, ok := p.playerIDByConn[conn]; !ok {
		return
	}
	for otherConn, otherID := range p.playerIDByConn {
		if otherID == playerID {
			delete(p.playerIDByConn, otherConn)
			_ = otherConn.Close()
		}
	}
	p.playerIDByConn[conn] = playerID
}

// removeConnection reports a disconnect if conn was a player's current connection.
func (p *playerConnections) removeConnection(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()

	playerID := p.playerIDByConn[conn]
	delete(p.playerIDByConn, conn)
	if playerID != "" {
		p.muster.Disconnected(playerID)
	}
}

// disconnectAll sends message on every connection, and closes it.
func (p *playerConnections) disconnectAll(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()

	for conn := range p.playerIDByConn {
		fmt.Fprintln(conn, message)
		_ = conn.Close()
	}
	clear(p.playerIDByConn)
}
