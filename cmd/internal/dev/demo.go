package dev

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/muster/muster/cmd/internal/examplegame"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const (
	// meanMatchInterval is the mean time in which enough players arrive for one match of each mode.
	meanMatchInterval = 5 * time.Second
	// initialMatchCount is how many matches' players arrive at the start, so that the first match forms immediately.
	initialMatchCount = 2

	meanSkill      = 1500
	skillDeviation = 120
	minPingMs      = 15
	pingRangeMs    = 30

	cancelTimeout = 2 * time.Second
	// maxPrintedMatchIDs is far more than the number of matches that run at once.
	maxPrintedMatchIDs = 1024
)

// demo simulates players. Each one queues, watches its socket, accepts and joins the game, as a real client would.
type demo struct {
	muster     *client.Client
	config     *config.Config
	log        *slog.Logger
	goroutines sync.WaitGroup

	printedMatchIDs *lru.Cache[api.ID, bool]
	outMu           sync.Mutex
	out             io.Writer
}

func newDemo(muster *client.Client, settings *config.Config, out io.Writer, log *slog.Logger) *demo {
	printedMatchIDs, _ := lru.New[api.ID, bool](maxPrintedMatchIDs) // fails only for a size below 1
	return &demo{muster: muster, config: settings, out: out, log: log, printedMatchIDs: printedMatchIDs}
}

// runPlayers returns when ctx is cancelled and every player has stopped.
func (d *demo) runPlayers(ctx context.Context) {
	for _, mode := range d.config.Modes {
		d.goroutines.Go(func() { d.generatePlayers(ctx, mode) })
	}
	d.goroutines.Wait()
}

// generatePlayers queues an initial burst of players and then Poisson arrivals. It stops if mode rejects their tickets.
func (d *demo) generatePlayers(ctx context.Context, mode *config.Mode) {
	matchSize := mode.Teams.PlayerCount()
	meanArrivalInterval := float64(meanMatchInterval) / float64(matchSize)

	for playerCount := 1; ctx.Err() == nil; playerCount++ {
		ticket, err := d.muster.Queue(ctx, d.buildTicketRequest(mode))
		if isClientError(err) {
			d.log.WarnContext(ctx, "simulated players cannot queue for this mode", "mode", mode.Name, "error", err)
			return
		}
		if err == nil {
			d.goroutines.Go(func() { d.runPlayer(ctx, ticket) })
		}

		if playerCount >= initialMatchCount*matchSize || err != nil {
			delay := time.Duration(rand.ExpFloat64() * meanArrivalInterval)
			select {
			case <-ctx.Done():
			case <-time.After(delay):
			}
		}
	}
}

func isClientError(err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Status < http.StatusInternalServerError
}

// buildTicketRequest returns a solo ticket in the first region, with the first build of the mode's fleet.
func (d *demo) buildTicketRequest(mode *config.Mode) api.TicketRequest {
	region := d.config.ListRegionNames()[0]
	playerID := "demo_" + strings.ToLower(cryptorand.Text()[:8])
	skill := math.Round(meanSkill + skillDeviation*rand.NormFloat64())
	request := api.TicketRequest{GameMode: mode.Name, Region: region, PlayerIDs: []string{playerID}, Skill: &skill}

	for _, datacenter := range d.config.Regions[region].Datacenters {
		pingMs := float64(minPingMs + rand.IntN(pingRangeMs))
		request.Latency = append(request.Latency, api.Latency{Datacenter: datacenter, Ms: pingMs})
	}

	fleet := d.config.Fleets[mode.Fleet]
	if fleet != nil && len(fleet.Builds) > 0 {
		request.Build = slices.Sorted(maps.Keys(fleet.Builds))[0]
	}
	return request
}

// runPlayer plays ticket, and cancels it if that fails or is interrupted.
func (d *demo) runPlayer(ctx context.Context, ticket *api.Ticket) {
	err := d.playTicket(ctx, ticket)
	if err == nil {
		return
	}
	if ctx.Err() == nil {
		d.log.WarnContext(ctx, "a simulated player failed", "player", ticket.PlayerIDs[0], "error", err)
	}

	// A ticket left in the queue would be a no-show in the next run. A matched ticket ends with its server.
	cancelCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	_, _ = d.muster.Cancel(cancelCtx, ticket.TicketID)
}

// playTicket handles the ticket's messages until the ticket or its game ends.
func (d *demo) playTicket(ctx context.Context, ticket *api.Ticket) error {
	socket, err := d.muster.Watch(ctx, ticket.WS)
	if err != nil {
		return err
	}
	defer socket.Close()

	for {
		message, err := socket.Next(ctx)
		if err != nil {
			return err
		}

		switch message.Type {
		case api.MessageMatched:
			if message.AcceptDeadlineMs > 0 {
				// If the ready check has already ended, the next message reports that.
				_, _ = d.muster.Accept(ctx, message.MatchID, ticket.PlayerIDs[0])
			}
		case api.MessageServer:
			socket.Close()
			d.printMatchOnce(ctx, message.MatchID)
			_, err := examplegame.Play(ctx, message.Address, message.Token)
			return err
		case api.MessageReady:
			d.printMatchOnce(ctx, message.MatchID)
			return nil
		case api.MessageCancelled, api.MessageExpired, api.MessageEnded:
			return nil
		default:
		}
	}
}

// printMatchOnce prints one line for a match, however many of its players call it.
func (d *demo) printMatchOnce(ctx context.Context, matchID api.ID) {
	isPrinted, _ := d.printedMatchIDs.ContainsOrAdd(matchID, true)
	if isPrinted {
		return
	}
	match, err := d.muster.Match(ctx, matchID)
	if err != nil {
		d.printedMatchIDs.Remove(matchID)
		return
	}

	location := "with no server"
	if match.Server != nil {
		location = "on " + match.Server.Address
	}
	timestamp := time.Now().Format(time.TimeOnly)
	teams := formatTeams(match.Teams)

	d.outMu.Lock()
	defer d.outMu.Unlock()
	fmt.Fprintf(d.out, "%s  match %s  %-12s %s  %s\n", timestamp, matchID, match.GameMode, location, teams)
}

// formatTeams lists the name, size and mean skill of each team.
func formatTeams(teams []api.Team) string {
	var descriptions []string
	for _, team := range teams {
		var skillSum float64
		for _, seat := range team.Players {
			skillSum += seat.Skill
		}
		teamSkill := skillSum / float64(max(1, len(team.Players)))
		descriptions = append(descriptions, fmt.Sprintf("%s: %d rated %.0f", team.Name, len(team.Players), teamSkill))
	}
	return strings.Join(descriptions, "  v  ")
}
