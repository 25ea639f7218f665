package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/muster/muster/server/api"
)

const drainPollInterval = 2 * time.Second

type drainCommand struct {
	serviceFlags
	Server     api.ID `placeholder:"ID" help:"The game server to drain."`
	Host       string `placeholder:"NAME" help:"The host to drain, by the name that the status shows."`
	Datacenter string `placeholder:"DC" help:"The datacenter to drain or, with --host, the host's datacenter."`
	Wait       bool   `xor:"wait" help:"Wait until every running game has ended."`
	Undo       bool   `xor:"wait" help:"Allow new servers on the host or in the datacenter again."`
}

func (c *drainCommand) Run(ctx context.Context) error {
	request := api.DrainRequest{
		ServerID: c.Server,
		Place:    api.Place{Datacenter: c.Datacenter, Host: c.Host},
		Undo:     c.Undo,
	}
	muster := c.newClient()
	status, err := muster.Drain(ctx, request)
	if err != nil {
		return err
	}
	if c.Undo {
		fmt.Println("New servers may start there again.")
		return nil
	}
	printDrainStatus(status)

	// Draining is idempotent, so repeating the request polls its progress.
	for c.Wait && status.Playing > 0 {
		time.Sleep(drainPollInterval)
		previousCount := status.Playing

		status, err = muster.Drain(ctx, request)
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == api.CodeNotFound {
			status = &api.Drained{} // the server has finished its game and been removed
		} else if err != nil {
			return err
		}
		if status.Playing != previousCount {
			printDrainStatus(status)
		}
	}
	return nil
}

func printDrainStatus(status *api.Drained) {
	fmt.Printf("Servers retired: %d. Still in a game: %d.\n", status.Servers, status.Playing)
}
