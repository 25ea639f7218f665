// Examplegame is a minimal game server. Start it through the agent:
//
//	muster agent --fleet arena --datacenter fra --host 127.0.0.1 --slots 8 -- examplegame --listen 127.0.0.1:{port}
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

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var game examplegame.Game
	command := kong.Parse(&game, kong.Description("A minimal game server for Muster."))

	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	err := game.Run(ctx, log)
	command.FatalIfErrorf(err)
}
