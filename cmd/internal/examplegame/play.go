package examplegame

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
)

// Play joins a game with the address and token of a server message, waits for its end, and returns the winning team.
func Play(ctx context.Context, address, token string) (string, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()

	stopClosing := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stopClosing()

	fmt.Fprintln(conn, token) // a failed write also fails the read

	scanner := bufio.NewScanner(conn)
	for scanner.Scan() {
		command, argument, _ := strings.Cut(scanner.Text(), " ")
		switch command {
		case "welcome":
		case "over":
			return argument, nil
		default:
			return "", fmt.Errorf("the game server sent %q", scanner.Text())
		}
	}

	cause := cmp.Or(ctx.Err(), scanner.Err(), io.ErrUnexpectedEOF)
	return "", fmt.Errorf("the connection closed before the game ended: %w", cause)
}
