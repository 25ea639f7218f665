// Package examplegame is a minimal game server that uses the whole fleet API, and a client for it.
//
// The protocol is line-based over TCP. The client sends its join token. The server replies "welcome TEAM" or
// "refused REASON", and later sends "over WINNING_TEAM" or "called off". There is no gameplay: the winner is random,
// weighted by the teams' ratings.
package examplegame

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"time"

	"github.com/muster/muster/allocator/gameserver"
	"github.com/muster/muster/server/api"
)

// eloScale is the rating difference at which the odds of winning are ten to one.
const eloScale = 400

// Game holds the settings of the game server. The struct tags define its command-line flags.
type Game struct {
	Listen   string        `required:"" placeholder:"ADDR" help:"The TCP address for players, such as 127.0.0.1:{port}."`
	Duration time.Duration `default:"10s" help:"The duration of a game."`
}

// Run hosts matches under `muster agent` until the server is retired or ctx is cancelled.
func (g *Game) Run(ctx context.Context, log *slog.Logger) error {
	muster, err := gameserver.FromEnvironment()
	if err != nil {
		return err
	}

	var listenConfig net.ListenConfig
	listener, err := listenConfig.Listen(ctx, "tcp", g.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()

	go func() {
		if err := muster.Run(ctx); err != nil {
			log.WarnContext(ctx, "the server is no longer registered with Muster", "error", err)
		}
	}()

	players := &playerConnections{muster: muster, playerIDByConn: map[net.Conn]string{}}
	go players.acceptConnections(ctx, listener)

	for {
		err := g.hostMatch(ctx, log, muster, players)
		if errors.Is(err, gameserver.ErrRetired) || ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// hostMatch waits for a match, plays it and reports its result. It returns nil if Muster cancels the match, which
// muster.Next signals with a nil match.
func (g *Game) hostMatch(
	ctx context.Context,
	log *slog.Logger,
	muster *gameserver.Server,
	players *playerConnections,
) error {
	match, err := muster.Host(ctx)
	if err != nil {
		return err
	}
	log.InfoContext(ctx, "hosting", "match_id", match.MatchID, "game_mode", match.GameMode)
	defer players.disconnectAll("called off")

	// The match starts when all of its players have connected.
	for match != nil && match.State != api.MatchInProgress {
		match, err = muster.Next(ctx, match)
		if err != nil {
			return err
		}
	}

	// Follow roster changes until the game's time is up.
	gameCtx, cancel := context.WithTimeout(ctx, g.Duration)
	defer cancel()
	for match != nil && gameCtx.Err() == nil {
		match, _ = muster.Next(gameCtx, match) // fails only when gameCtx is done, and then returns the current match
	}
	if match == nil || ctx.Err() != nil {
		return ctx.Err()
	}

	winner := selectWinner(match.Teams)
	placings := map[string]int{}
	for _, team := range match.Teams {
		placings[team.Name] = 2
	}
	placings[winner] = 1

	// The agent may stop this process as soon as the match has ended, so the players are told first.
	players.disconnectAll("over " + winner)
	return muster.End(ctx, api.Result{Placings: placings})
}

// selectWinner picks a random team with Elo odds. Taking the highest log-odds plus Gumbel noise samples from exactly
// that distribution. An empty team wins only if all teams are empty.
func selectWinner(teams []api.Team) string {
	winner := teams[0].Name
	maxScore := math.Inf(-1)
	for _, team := range teams {
		if len(team.Players) == 0 {
			continue
		}

		var skillSum float64
		for _, seat := range team.Players {
			skillSum += seat.Skill
		}
		meanSkill := skillSum / float64(len(team.Players))
		noise := -math.Log(rand.ExpFloat64())
		score := meanSkill*math.Ln10/eloScale + noise

		if score > maxScore {
			winner = team.Name
			maxScore = score
		}
	}
	return winner
}
