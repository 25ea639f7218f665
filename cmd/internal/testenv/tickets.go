package testenv

import (
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

// soloSkill is the skill of every player of EnqueueSolos. Equal skills match without waiting for a band to widen.
const soloSkill = 1500

// NewTicketRequest returns the request for one ticket of playerIDs, who all have the same skill.
func NewTicketRequest(mode string, skill float64, playerIDs ...string) api.TicketRequest {
	return api.TicketRequest{GameMode: mode, Skill: &skill, PlayerIDs: playerIDs}
}

// EnqueueAndWatch creates a ticket and opens its socket.
func (e *Env) EnqueueAndWatch(request api.TicketRequest) *Watcher {
	e.T.Helper()
	ticket, err := e.Queue(e.T.Context(), request)
	require.NoError(e.T, err)

	watcher := e.WatchTicket(ticket.WS)
	watcher.Ticket = ticket
	return watcher
}

// EnqueueSolos creates a ticket with skill 1500 for each of playerIDs, all in one transaction, and opens their sockets.
func (e *Env) EnqueueSolos(mode string, playerIDs ...string) []*Watcher {
	e.T.Helper()
	requests := make([]api.TicketRequest, len(playerIDs))
	for i, playerID := range playerIDs {
		requests[i] = NewTicketRequest(mode, soloSkill, playerID)
	}

	watchers := make([]*Watcher, len(playerIDs))
	for i, ticket := range e.EnqueueAll(requests) {
		watchers[i] = e.WatchTicket(ticket.WS)
		watchers[i].Ticket = ticket
	}
	return watchers
}

// EnqueueAll sends requests as one batch, and requires that every ticket is created. It retries while the batch is
// rejected with api.CodeOverloaded, which means that the matcher is behind.
func (e *Env) EnqueueAll(requests []api.TicketRequest) []*api.Ticket {
	e.T.Helper()
	var results []api.TicketResult
	e.WaitUntil("the batch is accepted", func() bool {
		var err error
		results, err = e.QueueBatch(e.T.Context(), requests)
		if err != nil {
			e.RequireErrorCode(err, api.CodeOverloaded)
		}
		return err == nil
	})

	tickets := make([]*api.Ticket, len(results))
	for i, result := range results {
		require.Nil(e.T, result.Error)
		tickets[i] = result.Ticket
	}
	return tickets
}

// AcceptAll accepts the ready check of matchID for each of playerIDs.
func (e *Env) AcceptAll(matchID api.ID, playerIDs ...string) {
	e.T.Helper()
	for _, playerID := range playerIDs {
		_, err := e.Accept(e.T.Context(), matchID, playerID)
		require.NoError(e.T, err)
	}
}
