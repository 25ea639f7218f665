package load

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/server/api"
)

const maxConcurrentDials = 32

// playerTransport implements TransportPlayers. Each arrival is assigned to the session that has been idle longest, or
// waits until one is idle.
type playerTransport struct {
	mu             sync.Mutex
	idleSessions   []*playerSession
	pendingTickets []*ticket
}

// playerSession is one player's socket, on which they queue repeatedly.
type playerSession struct {
	request api.TicketRequest // includes the player ID and skill, as a backend's request would
	socket  *reconnectingSocket
}

func newPlayerTransport(ctx context.Context, r *runner) (*playerTransport, error) {
	t := &playerTransport{}
	for _, request := range r.Arrivals {
		if len(request.PlayerIDs) != 1 || request.Skill == nil {
			return nil, errors.New("--via players requires solo tickets with a skill, such as those of --rate")
		}
		t.idleSessions = append(t.idleSessions, &playerSession{request: request})
		if len(t.idleSessions) >= r.Players {
			break
		}
	}

	for sessions := range slices.Chunk(t.idleSessions, api.MaxBatch) {
		if err := t.openSessions(ctx, r, sessions); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// openSessions stores each player's rating, creates their token and opens their socket.
func (t *playerTransport) openSessions(ctx context.Context, r *runner, sessions []*playerSession) error {
	ratings := make([]api.PlayerRating, len(sessions))
	tokenRequests := make([]api.TokenRequest, len(sessions))
	for i, session := range sessions {
		playerID := session.request.PlayerIDs[0]
		ratings[i] = api.PlayerRating{PlayerID: playerID, Rating: api.Rating{Skill: session.request.Skill}}
		tokenRequests[i] = api.TokenRequest{PlayerID: playerID}
	}

	if _, err := r.selectNode().SetRatings(ctx, ratings); err != nil {
		return err
	}
	tokens, err := r.selectNode().MintTokens(ctx, tokenRequests)
	if err != nil {
		return err
	}

	var dials errgroup.Group
	dials.SetLimit(maxConcurrentDials)
	for i, session := range sessions {
		dials.Go(func() error {
			if tokens[i].Error != nil {
				return tokens[i].Error
			}
			releaseSession := func() { t.dispatchTickets(ctx, nil, session) }
			var err error
			session.socket, err = r.openSocket(ctx, tokens[i].Token.Token, releaseSession)
			return err
		})
	}
	return dials.Wait()
}

func (t *playerTransport) sendTickets(ctx context.Context, tickets []*ticket) {
	t.dispatchTickets(ctx, tickets)
}

// dispatchTickets adds newTickets and releasedSessions to their queues, and sends one pending ticket on each idle
// session.
func (t *playerTransport) dispatchTickets(
	ctx context.Context,
	newTickets []*ticket,
	releasedSessions ...*playerSession,
) {
	t.mu.Lock()
	t.pendingTickets = append(t.pendingTickets, newTickets...)
	t.idleSessions = append(t.idleSessions, releasedSessions...)
	count := min(len(t.pendingTickets), len(t.idleSessions))
	tickets := t.pendingTickets[:count]
	sessions := t.idleSessions[:count]
	t.pendingTickets = t.pendingTickets[count:]
	t.idleSessions = t.idleSessions[count:]
	t.mu.Unlock()

	for i, ticket := range tickets {
		request := sessions[i].request
		request.IdempotencyKey = ticket.request.IdempotencyKey
		ticket.request = request

		// Muster takes the player ID from the token, and the skill from the stored rating.
		request.PlayerIDs = nil
		request.Skill = nil
		sessions[i].socket.enqueueTicket(ctx, ticket, &request)
	}
}
