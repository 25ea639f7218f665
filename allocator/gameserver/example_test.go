package gameserver_test

import (
	"context"
	"log"

	"github.com/muster/muster/allocator/gameserver"
	"github.com/muster/muster/server/api"
)

func Example() {
	ctx := context.Background()
	server, err := gameserver.FromEnvironment()
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Print(server.Run(ctx)) }()

	// The game's network code, whose port is open by now, sends each connecting player's join token here.
	joinTokens := make(chan string)
	go func() {
		for token := range joinTokens {
			log.Print(server.Admit(ctx, token))
		}
	}()

	match, err := server.Host(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for match.State != api.MatchInProgress {
		match, err = server.Next(ctx, match)
		if err != nil {
			log.Fatal(err)
		}
		if match == nil {
			return // The match was dissolved before it started.
		}
	}

	// The game is played here.

	result := api.Result{Placings: map[string]int{"A": 1, "B": 2}}
	if err := server.End(ctx, result); err != nil {
		log.Fatal(err)
	}
}
