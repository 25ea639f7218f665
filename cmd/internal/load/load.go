// Package load generates load against a running Muster by simulating players and game servers, and checks the
// responses.
//
// The load is open loop: each request is sent at its scheduled time, whether or not earlier requests have been
// answered, and its latency is measured from that time. The checks use only the configuration and the messages that
// clients received, and share no code with the matcher.
package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const (
	// minSendInterval is the shortest sleep between sends. Arrivals that are closer together are sent as a group.
	minSendInterval   = 2 * time.Millisecond
	drainPollInterval = 20 * time.Millisecond
	progressInterval  = 500 * time.Millisecond
	// cleanupTimeout bounds the cancellation of tickets and the removal of hosts, because Muster may be down.
	cleanupTimeout = time.Minute
	// maxConcurrentCancels is high enough for Muster to batch the cancellations of a deep queue.
	maxConcurrentCancels = 256
)

// transport sends ticket requests, and passes the messages that it receives to runner.handleMessage.
type transport interface {
	// sendTickets does not wait for responses.
	sendTickets(ctx context.Context, tickets []*ticket)
}

// runner holds the state of one call to Run.
type runner struct {
	Options

	clients     []*client.Client // one for each of URLs
	clientIndex atomic.Uint64
	goroutines  sync.WaitGroup
	events      *eventLog
	fleet       *simulatedFleet // nil if Servers is zero
}

// Run sends options.Arrivals, and returns once every ticket has completed or options.Drain has elapsed. If ctx is
// cancelled first, it cleans up and reports on the tickets sent so far.
func Run(ctx context.Context, options Options) (*Report, error) {
	if len(options.URLs) == 0 {
		return nil, errors.New("at least one node URL is required")
	}

	r := &runner{Options: options, events: newEventLog(options.Config)}
	for _, url := range options.URLs {
		r.clients = append(r.clients, client.New(url, options.Key))
	}

	// workCtx outlives ctx, so that an interrupted run can still cancel its tickets and remove its servers.
	workCtx, cancelWork := context.WithCancel(context.WithoutCancel(ctx))
	defer r.goroutines.Wait()
	defer cancelWork()

	if options.Servers > 0 {
		r.fleet = newSimulatedFleet(r)
		defer func() {
			timer := time.AfterFunc(cleanupTimeout, cancelWork)
			defer timer.Stop()
			r.fleet.shutDown(workCtx)
		}()
		if err := r.fleet.startServers(workCtx); err != nil {
			return nil, fmt.Errorf("register game servers: %w", err)
		}
	}

	sender, err := r.openTransport(workCtx)
	if err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	if options.Progress != nil {
		r.goroutines.Go(func() { r.reportProgress(workCtx) })
	}

	r.sendArrivals(ctx, workCtx, sender)
	r.waitForDrain(ctx)
	r.cancelRemainingTickets(workCtx)
	r.events.asyncChecks.Wait()
	return r.events.buildReport(), nil
}

func (r *runner) openTransport(ctx context.Context) (transport, error) {
	switch r.Transport {
	case TransportSingle:
		return singleTransport{r}, nil
	case TransportBatch, TransportBackend:
		return newBackendTransport(ctx, r)
	case TransportPlayers:
		return newPlayerTransport(ctx, r)
	default:
		return nil, fmt.Errorf("unknown transport %q", r.Transport)
	}
}

// sendArrivals sends each arrival at its scheduled time, until there are no more or ctx is cancelled. The requests
// themselves use workCtx.
func (r *runner) sendArrivals(ctx, workCtx context.Context, sender transport) {
	rng := rand.New(rand.NewPCG(r.Seed, 0))
	idempotencyKeyPrefix := rand.Uint64()
	if r.OnSending != nil {
		r.OnSending(true)
		defer r.OnSending(false)
	}

	startedAt := r.events.recordSendingStart()
	var dueTickets []*ticket
	for offset, request := range r.Arrivals {
		delay := offset - time.Since(startedAt)
		if delay > 0 || len(dueTickets) == api.MaxBatch {
			sender.sendTickets(workCtx, dueTickets)
			dueTickets = nil
			if delay > 0 {
				sleepUnlessCancelled(ctx, max(delay, minSendInterval))
			}
			if ctx.Err() != nil {
				break
			}
		}

		ticket := r.events.addTicket(request, startedAt.Add(offset))
		if r.Retry {
			ticket.request.IdempotencyKey = fmt.Sprintf("%x-%d", idempotencyKeyPrefix, ticket.index)
		}
		r.assignBehaviors(rng, ticket)
		dueTickets = append(dueTickets, ticket)
	}

	sender.sendTickets(workCtx, dueTickets)
	r.events.recordSendingEnd()
}

// waitForDrain returns when every ticket has completed, Drain has elapsed or ctx is cancelled.
func (r *runner) waitForDrain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, r.Drain)
	defer cancel()

	for sleepUnlessCancelled(ctx, drainPollInterval) {
		sentCount, completedCount := r.events.countTickets()
		if completedCount == sentCount {
			return
		}
	}
}

// cancelRemainingTickets cancels every ticket that is still queued. A not_found response reveals a lost ticket.
func (r *runner) cancelRemainingTickets(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()

	tickets := make(chan *ticket)
	var workers sync.WaitGroup
	for range maxConcurrentCancels {
		workers.Go(func() {
			for ticket := range tickets {
				err := r.callWithRetry(ctx, func(node *client.Client) error {
					_, err := node.Cancel(ctx, ticket.id)
					return err
				})
				r.events.recordFinalCancel(ticket, getErrorCode(err))
			}
		})
	}

	for _, ticket := range r.events.stopRecording() {
		tickets <- ticket
	}
	close(tickets)
	workers.Wait()
}

func (r *runner) reportProgress(ctx context.Context) {
	for sleepUnlessCancelled(ctx, progressInterval) {
		r.Progress(r.events.countTickets())
	}
}
