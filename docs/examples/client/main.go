// Command client is a game's side of Muster: it measures its pings, queues for a duel, and prints where to play.
// It reads MUSTER_URL and MUSTER_TOKEN, a player token.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

func main() {
	if err := findMatch(
		context.Background(),
		client.New(os.Getenv("MUSTER_URL"), os.Getenv("MUSTER_TOKEN")),
	); err != nil {
		log.Fatal(err)
	}
}

func findMatch(ctx context.Context, muster *client.Client) error {
	latency, err := muster.MeasureLatency(ctx)
	if err != nil {
		return err
	}
	ticket, err := muster.Queue(ctx, api.TicketRequest{GameMode: "duel", Latency: latency})
	if err != nil {
		return err
	}
	socket, err := muster.Watch(ctx, ticket.WS)
	if err != nil {
		return err
	}
	defer socket.Close()
	for {
		message, err := socket.Next(ctx)
		switch {
		case err != nil:
			return err
		case message.Type == api.MessageMatched && message.AcceptDeadlineMs > 0:
			if _, err := muster.Accept(ctx, message.MatchID, ""); err != nil {
				log.Print(err) // somebody else declined first, and the ticket is queued again
			}
		case message.Type == api.MessageServer:
			fmt.Println("connect to", message.Address, "with", message.Token)
			return nil
		case message.Type == api.MessageCancelled, message.Type == api.MessageExpired:
			return fmt.Errorf("no match: %s", message.Reason)
		}
	}
}
