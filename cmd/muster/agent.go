package main

import (
	"context"
	"log/slog"

	"github.com/muster/muster/allocator/agent"
)

type agentCommand struct {
	serviceFlags
	agent.Options
}

func (c *agentCommand) Run(ctx context.Context, log *slog.Logger) error {
	hostAgent, err := agent.New(c.newClient(), c.Options, log)
	if err != nil {
		return err
	}
	return hostAgent.Run(ctx)
}
