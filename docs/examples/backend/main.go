// Command backend is a studio's side of Muster: it rates two players, mints a token, queues both for a duel over one
// socket, and prints where each plays. It reads MUSTER_URL and MUSTER_API_KEY, a backend key.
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
	ctx, muster := context.Background(), client.New(os.Getenv("MUSTER_URL"), os.Getenv("MUSTER_API_KEY"))
	players := []string{"p_1", "p_2"}
	for _, id := range players {
		if err := signIn(ctx, muster, id); err != nil {
			log.Fatal(err)
		}
	}
	if err := queue(ctx, muster, players); err != nil {
		log.Fatal(err)
	}
}

func signIn(ctx context.Context, muster *client.Client, playerID string) error {
	if _, err := muster.SetRating(ctx, playerID, api.Rating{Skill: new(1420.0)}); err != nil {
		return err
	}
	minted, err := muster.MintToken(ctx, api.TokenRequest{PlayerID: playerID})
	if err != nil {
		return err
	}
	fmt.Println(playerID, "has a token until", minted.ExpiresAt) // the game client gets minted.Token
	return nil
}

func queue(ctx context.Context, muster *client.Client, players []string) error {
	socket, err := muster.Connect(ctx)
	if err != nil {
		return err
	}
	defer socket.Close()
	for _, id := range players {
		ticket := &api.TicketRequest{GameMode: "duel", PlayerIDs: []string{id}}
		if err := socket.Send(ctx, api.Frame{Type: api.FrameQueue, Ref: id, Ticket: ticket}); err != nil {
			return err
		}
	}
	for placed := 0; placed < len(players); {
		message, err := socket.Next(ctx)
		switch {
		case err != nil:
			return err
		case message.Type == api.MessageError:
			return fmt.Errorf("queue %s: %w", message.Ref, message.Error)
		case message.Type == api.MessageCancelled, message.Type == api.MessageExpired:
			return fmt.Errorf("no match: %s", message.Reason)
		case message.Type == api.MessageServer:
			fmt.Println(message.PlayerID, "plays at", message.Address) // the game client gets message.Token too
			placed++
		}
	}
	return nil
}
