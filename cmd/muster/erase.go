package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/db/history"
	"github.com/muster/muster/matcher/rules"
)

type eraseCommand struct {
	databaseFlags
	PlayerID string `arg:"" name:"player-id" help:"The exact player ID."`
}

func (c *eraseCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.withServices(ctx, log, func(services *node.Services) error {
		if err := rules.ValidateText("the player ID", c.PlayerID); err != nil {
			return err
		}
		erased, err := history.ErasePlayer(ctx, services.DB, services.Store, c.PlayerID)
		if err != nil {
			return err
		}

		if erased.Changed {
			fmt.Printf("Erased %q. Seats changed: %d. Tickets changed: %d.\n", c.PlayerID, erased.Seats, erased.Tickets)
		} else {
			fmt.Printf("Nothing to erase: no history, rating, cooldown or party has the ID %q. ", c.PlayerID)
			fmt.Println("IDs are case-sensitive.")
		}
		if erased.Banned {
			fmt.Println("The player's ban stays in force, and keeps the ID until it is lifted.")
		}
		if erased.LiveTickets > 0 {
			const format = "%d live tickets of other players still name the player: run this again after they have ended"
			return fmt.Errorf(format, erased.LiveTickets)
		}
		return nil
	})
}
