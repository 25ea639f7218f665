package push

import (
	"context"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
)

const (
	// maxTicketsPerRead bounds the duration and the memory of one query.
	maxTicketsPerRead = 2000
	// blockedTicketTimeout is the minimum time between the reads of a ticket that a lock blocks.
	blockedTicketTimeout = 250 * time.Millisecond
)

// runTicketPush is one iteration of the ticket loop.
func (h *Hub) runTicketPush(ctx context.Context) error {
	// An iteration that is slow or fails also delays the tickets that are marked meanwhile.
	stalls := h.store.Stalls()
	trackedCall := stalls.BeginCall(store.AllSubjects)
	err := h.pushDirtyTickets(ctx)
	if err != nil {
		h.requestResync() // the tickets that were not pushed are no longer marked
	}
	stalls.EndCall(trackedCall, err)
	return err
}

func (h *Hub) pushDirtyTickets(ctx context.Context) error {
	if err := h.resyncIfRequested(ctx); err != nil {
		return err
	}
	dirtyIDs := takeKeys(&h.mu, &h.dirtyTickets)
	if err := h.pushUnblockedTickets(ctx, dirtyIDs); err != nil {
		return err
	}
	return h.pushUnblockedTickets(ctx, h.blockedTickets.RemoveExpired())
}

// pushUnblockedTickets pushes the changes of ticketIDs, in chunks. A ticket whose read a lock blocks is left to a later
// iteration. That is a stall, since its players are not told of a deadline that they may have.
func (h *Hub) pushUnblockedTickets(ctx context.Context, ticketIDs []int64) error {
	var firstErr error
	handleFailure := func(failedIDs []int64, err error) {
		h.store.Stalls().AddStall(failedIDs...)
		if db.IsLockTimeout(err) {
			h.blockedTickets.Add(blockedTicketTimeout, failedIDs...)
		} else if firstErr == nil {
			firstErr = err
		}
	}

	slices.Sort(ticketIDs)
	for chunk := range slices.Chunk(ticketIDs, maxTicketsPerRead) {
		err := h.pushTickets(db.WithoutLockRetries(ctx), chunk)
		batch.Bisect(ctx, chunk, err, h.pushTickets, handleFailure)
		if firstErr != nil {
			return firstErr
		}
	}
	return nil
}

// pushTickets sends the changes of ticketIDs from the three sources that the package comment lists.
func (h *Hub) pushTickets(ctx context.Context, ticketIDs []int64) error {
	builder := newMessageBuilder(h)
	currentConfig := h.configs.Current()
	remainingIDs := builder.sendFromMatches(ticketIDs, func(watch *watch) *model.Match {
		match := watch.endedMatch
		if match == nil || match.ConfigVersion != currentConfig.Version {
			return nil // the match is read instead, which also loads its mode
		}
		builder.modeByMatch[match.ID] = currentConfig.Modes[match.GameMode]
		return match
	})

	var unseatedIDs, seatedIDs, matchIDs []int64
	for _, ticketID := range remainingIDs {
		matchID := h.getExpectedMatchID(ticketID)
		if matchID == 0 {
			unseatedIDs = append(unseatedIDs, ticketID)
		} else {
			seatedIDs = append(seatedIDs, ticketID)
			matchIDs = append(matchIDs, matchID)
		}
	}
	matches, err := h.readAndSendTickets(ctx, builder, unseatedIDs, matchIDs)
	if err != nil {
		return err
	}

	getExpectedMatch := func(watch *watch) *model.Match { return matches[watch.getExpectedMatchID()] }
	remainingIDs = builder.sendFromMatches(seatedIDs, getExpectedMatch)
	_, err = h.readAndSendTickets(ctx, builder, remainingIDs, nil)
	return err
}

// readAndSendTickets reads ticketIDs and matchIDs in one snapshot, sends the tickets' changes, and returns the matches.
func (h *Hub) readAndSendTickets(
	ctx context.Context,
	builder *messageBuilder,
	ticketIDs, matchIDs []int64,
) (map[int64]*model.Match, error) {
	if len(ticketIDs) == 0 && len(matchIDs) == 0 {
		return nil, nil
	}
	builder.readSequence = h.beginRead()
	tickets, matches, err := h.store.GetTicketsAndMatches(ctx, ticketIDs, matchIDs)
	if err != nil {
		return nil, err
	}
	if err := builder.loadModes(ctx, matches); err != nil {
		return nil, err
	}

	for _, ticketID := range ticketIDs {
		builder.sendFromTicket(ticketID, tickets[ticketID])
	}
	return matches, nil
}

// beginRead returns the sequence number of a read. Call it before the read takes its snapshot.
func (h *Hub) beginRead() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readSequence++
	return h.readSequence
}

// getExpectedMatchID returns the match that every watch of a ticket expects, or 0 if there is none or they disagree.
func (h *Hub) getExpectedMatchID(ticketID int64) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	watches := h.watchesByTicket[ticketID]
	if len(watches) == 0 {
		return 0
	}
	matchID := watches[0].getExpectedMatchID()
	for _, watch := range watches[1:] {
		if watch.getExpectedMatchID() != matchID {
			return 0
		}
	}
	return matchID
}
