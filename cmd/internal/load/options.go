package load

import (
	"iter"
	"time"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// Transport selects how tickets are sent and how their messages are received.
type Transport string

// The supported transports.
const (
	TransportSingle  Transport = "single"  // one POST for each ticket, and one socket for each of its players
	TransportBatch   Transport = "batch"   // the batch endpoint, with messages on backend sockets
	TransportBackend Transport = "backend" // requests and messages on backend sockets
	TransportPlayers Transport = "players" // one session socket for each player, who queues repeatedly
)

// Arrivals is a sequence of ticket requests, each with its offset from the start of the run, in ascending order.
type Arrivals = iter.Seq2[time.Duration, api.TicketRequest]

// Options configure Run.
type Options struct {
	URLs   []string              // the base URLs of the nodes, used round-robin
	Key    string                // an admin key; a backend key is enough if Servers is zero
	Config *rules.CompiledConfig // the configuration that matches are checked against

	Arrivals  Arrivals
	Transport Transport
	// Players is the number of sockets that TransportPlayers opens. The players take the ratings of the first Arrivals.
	Players int
	// Retry repeats ticket requests that fail with a retryable error, using idempotency keys.
	Retry bool
	// Drain is how long to wait for results after the last arrival. Tickets still queued then are cancelled.
	Drain time.Duration

	// Servers is the initial number of simulated game servers in each datacenter. More are registered as they are
	// allocated. If it is zero, no server is simulated.
	Servers    int
	GameLength time.Duration
	// Results makes the simulated servers end each match with random placings.
	Results bool
	// RealDatacenters have real servers that run the example game. No server is simulated there, and players connect
	// over TCP to the address that they receive.
	RealDatacenters []string
	// ReactionTime is the maximum delay before a player answers a ready check, and before they connect.
	ReactionTime time.Duration

	Decliners float64 // the fraction of players who decline ready checks
	NoShows   float64 // the fraction of players who never connect
	Leavers   float64 // the fraction of players who leave during the game
	Seed      uint64  // determines each player's behavior and reaction time

	// OnSending, if set, is called with true before the first arrival and with false after the last.
	OnSending func(isSending bool)
	// OnMatched, if set, is called concurrently for each matched message.
	OnMatched func(matchID api.ID)
	// Progress, if set, is called every progressInterval with the numbers of sent and completed tickets.
	Progress func(sentCount, completedCount int)
}

// shouldWatchUntilMatchEnd reports whether a match can still fail after its players have a server address, so that
// they must keep their sockets open until it ends.
func (o *Options) shouldWatchUntilMatchEnd() bool {
	return o.NoShows+o.Leavers > 0 || o.ReactionTime > 0 || len(o.RealDatacenters) > 0
}

// getLeaveDelay returns how long a leaver stays in the game.
func (o *Options) getLeaveDelay() time.Duration {
	return o.GameLength / 3
}
