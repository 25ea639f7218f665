package store

import (
	"context"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// unitOfWork holds one transaction's copies of the rows that it has locked, and the writes that it has yet to make.
//
// Invariants:
//
//  1. Rows are locked in the order hosts, matches, tickets, servers, players. A party is locked before its match or
//     ticket.
//  2. A locked match is changed only in memory, by methods of model.Match. writeChanges saves the net effect, so a
//     match that ends in the transaction that created it is written only to history.
//  3. The expired deadlines of a match are applied when it is locked. So a late request gets the same response whether
//     or not the sweeper ran before it.
//  4. Notifications are published only after the commit.
//  5. Each attempt of a transaction has a new unitOfWork, so a retry sees nothing of the failed attempt.
type unitOfWork struct {
	store *Store
	tx    *db.Tx
	// config is the current configuration. A match uses the version that it formed under instead.
	config *config.Config
	// now is the database time at the start of the transaction. It is zero until readClock is called.
	now time.Time
	// outages is zero until readUptime is called, which happens only if a deadline has passed.
	outages model.Outages

	// matches are the matches that the transaction has locked or created.
	matches []*trackedMatch
	// historyMatches ended before the transaction, and were read from history to be given a result.
	historyMatches []*trackedMatch
	// matchesByID indexes matches and historyMatches.
	matchesByID map[int64]*trackedMatch

	// closedTicketIDs are the tickets to move to history, by outcome.
	closedTicketIDs map[model.TicketOutcome][]int64
	requeueParams   sqlc.TicketsRequeueParams
	// freedPlayerIDs are the players who no longer have a live ticket.
	freedPlayerIDs []string
	// undecodableTicketIDs are closed tickets whose players are unknown, because their details are corrupt.
	undecodableTicketIDs []int64
	// warmServerIDs are the servers to mark as WARM.
	warmServerIDs []int64
	notifications map[notify.Topic][]int64
}

// runUnitOfWork calls operation in a write transaction, writes what it changed, commits, and publishes the
// notifications. It calls operation again if the transaction is retried, so operation must reset its own results.
func (s *Store) runUnitOfWork(ctx context.Context, operation func(context.Context, *unitOfWork) error) error {
	var work *unitOfWork
	err := s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		work = newUnitOfWork(s, tx)
		if err := operation(ctx, work); err != nil {
			return err
		}
		return work.writeChanges(ctx)
	})
	if err != nil {
		return err
	}

	for _, match := range work.matches {
		match.ReadAt = work.now
		if s.onMatchEnded != nil && match.State == model.MatchEnded {
			s.onMatchEnded(match.Match)
		}
	}
	s.notifier.PublishAll(work.notifications)
	return nil
}

func newUnitOfWork(store *Store, tx *db.Tx) *unitOfWork {
	return &unitOfWork{
		store:           store,
		tx:              tx,
		config:          store.configs.Current(),
		matchesByID:     map[int64]*trackedMatch{},
		closedTicketIDs: map[model.TicketOutcome][]int64{},
		notifications:   map[notify.Topic][]int64{},
	}
}

// readClock sets u.now. It takes a round trip only if the transaction has not run a query yet.
func (u *unitOfWork) readClock(ctx context.Context) error {
	now, err := u.tx.Now(ctx)
	u.now = now
	return err
}

// queueNotification adds ids to the notification on topic that is published after the commit.
func (u *unitOfWork) queueNotification(topic notify.Topic, ids ...int64) {
	u.notifications[topic] = append(u.notifications[topic], ids...)
}

// writeChanges writes the net effect of the transaction. Most statements are deferred, and are sent with the commit.
func (u *unitOfWork) writeChanges(ctx context.Context) error {
	for _, match := range u.matches {
		u.resolveVacatedTickets(match.Match)
		u.queueMatchNotifications(match.Match)
	}

	u.writeMatches(ctx)
	u.writeSeats(ctx)
	u.writeMatchHistory(ctx)
	u.writeTickets(ctx)
	if err := u.writeServers(ctx); err != nil {
		return err
	}
	u.writeStrikes(ctx)
	u.writeFreedPlayers(ctx)
	if err := u.writeResults(ctx); err != nil {
		return err
	}
	return u.writeOutbox(ctx)
}
