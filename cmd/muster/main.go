// Muster is a matchmaking service for multiplayer games.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/muster/muster/cmd/internal/examplegame"
)

type commands struct {
	LogLevel *slog.Level `env:"MUSTER_LOG_LEVEL" placeholder:"LEVEL" help:"debug, info, warn or error. The default is info, and warn for dev."`

	Dev      devCommand      `cmd:"" help:"Run everything on this machine, with a private PostgreSQL and example game servers."`
	Serve    serveCommand    `cmd:"" help:"Run a node."`
	Migrate  migrateCommand  `cmd:"" help:"Apply pending database migrations."`
	Apply    applyCommand    `cmd:"" help:"Validate a configuration, show its diff, and store it as a new version."`
	Schema   schemaCommand   `cmd:"" help:"Print the JSON Schema of muster.yaml, for editors."`
	Keys     keysCommand     `cmd:"" help:"Create, list and revoke API keys."`
	Agent    agentCommand    `cmd:"" help:"Host game servers on this machine."`
	Drain    drainCommand    `cmd:"" help:"Retire a server, host or datacenter without interrupting running games."`
	Status   statusCommand   `cmd:"" help:"Show the queues and the fleet."`
	Explain  explainCommand  `cmd:"" help:"Explain why a ticket is waiting."`
	Erase    eraseCommand    `cmd:"" help:"Remove a player's ID from history."`
	Simulate simulateCommand `cmd:"" help:"Run the planner on a trace, in virtual time, with no database."`
	Load     loadCommand     `cmd:"" help:"Generate load against a running service, and check the responses."`
	Version  versionCommand  `cmd:"" help:"Print the version."`

	Examplegame examplegame.Game `cmd:"" hidden:"" help:"Run the example game server that muster dev uses."`
}

// getLogLevel returns --log-level if it is set, and defaultLevel otherwise.
func (c *commands) getLogLevel(defaultLevel slog.Level) slog.Level {
	if c.LogLevel == nil {
		return defaultLevel
	}
	return *c.LogLevel
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // restores the default handler, so that a second signal ends the process immediately

	var cli commands
	command := kong.Parse(
		&cli,
		kong.Name("muster"),
		kong.Description("Matchmaking for multiplayer games."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)

	handler := slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: cli.getLogLevel(slog.LevelInfo)})
	err := command.Run(slog.New(handler))
	command.FatalIfErrorf(err)
}
