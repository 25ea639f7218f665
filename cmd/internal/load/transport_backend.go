package load

import (
	"context"
	"slices"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const (
	// batchInterval is how long TransportBatch collects tickets for one request. It counts toward their latency.
	batchInterval = 10 * time.Millisecond
	// maxUnbatchedGroups is far more than the sends in one batchInterval, so that sendTickets does not block.
	maxUnbatchedGroups = 1024
	minBackendSockets  = 2
)

// backendTransport implements TransportBackend and TransportBatch.
type backendTransport struct {
	*runner

	sockets   []*reconnectingSocket
	unbatched chan []*ticket // used only by TransportBatch
}

func newBackendTransport(ctx context.Context, r *runner) (*backendTransport, error) {
	t := &backendTransport{runner: r, unbatched: make(chan []*ticket, maxUnbatchedGroups)}
	for range max(minBackendSockets, len(r.URLs)) {
		socket, err := r.openSocket(ctx, r.Key, nil)
		if err != nil {
			return nil, err
		}
		t.sockets = append(t.sockets, socket)
	}

	if r.Transport == TransportBatch {
		r.goroutines.Go(func() { t.runBatchLoop(ctx) })
	}
	return t, nil
}

func (t *backendTransport) getSocket(ticket *ticket) *reconnectingSocket {
	return t.sockets[ticket.index%len(t.sockets)]
}

func (t *backendTransport) sendTickets(ctx context.Context, tickets []*ticket) {
	if t.Transport == TransportBatch {
		t.unbatched <- tickets
		return
	}
	for _, ticket := range tickets {
		t.getSocket(ticket).enqueueTicket(ctx, ticket, &ticket.request)
	}
}

// runBatchLoop posts the tickets collected in each batchInterval.
func (t *backendTransport) runBatchLoop(ctx context.Context) {
	for sleepUnlessCancelled(ctx, batchInterval) {
		var tickets []*ticket
		for len(t.unbatched) > 0 {
			tickets = append(tickets, <-t.unbatched...)
		}
		for batch := range slices.Chunk(tickets, api.MaxBatch) {
			t.goroutines.Go(func() { t.postBatch(ctx, batch) })
		}
	}
}

func (t *backendTransport) postBatch(ctx context.Context, batch []*ticket) {
	requests := make([]api.TicketRequest, len(batch))
	for i, ticket := range batch {
		requests[i] = ticket.request
	}

	var results []api.TicketResult
	err := t.callToEnqueue(ctx, func(node *client.Client) error {
		var err error
		results, err = node.QueueBatch(ctx, requests)
		return err
	})

	for i, ticket := range batch {
		switch {
		case err != nil:
			t.events.recordRejected(ticket, getErrorCode(err))
		case results[i].Error != nil:
			t.events.recordRejected(ticket, results[i].Error.Code)
		default:
			t.events.recordAccepted(ticket, results[i].Ticket.TicketID)
			t.getSocket(ticket).watchTicket(ctx, ticket)
		}
	}
}
