package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
)

func TestCancelTickets_EndsTicketAndFreesPlayers(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, "")
	ticketID := f.enqueueTicket("ann", "bob")
	otherTicketID := f.enqueueTicket("cat")

	require.Equal(t, []model.TicketState{model.TicketCancelled}, f.cancelTickets(ticketID))

	ticket := f.getTicket(ticketID)
	require.Equal(t, model.TicketCancelled, ticket.State)
	require.Equal(t, model.ReasonCancelled, ticket.Reason)
	require.True(t, ticket.IsFinished)
	require.Equal(t, []int64{0, 0, otherTicketID}, f.getLiveTicketIDs("ann", "bob", "cat"))
}

func TestCancelTickets_ReturnsStateOfEachTicket(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, "")
	matchedID := f.enqueueTicket("ann")
	dbtest.Exec(t, f.db, "UPDATE tickets SET state = 'MATCHED', match_id = 1")
	cancelledID := f.enqueueTicket("bob")
	f.cancelTickets(cancelledID)
	queuedID := f.enqueueTicket("cat")
	unknownID := queuedID + 1

	states := f.cancelTickets(matchedID, cancelledID, queuedID, queuedID, unknownID)

	cancelled := model.TicketCancelled
	require.Equal(t, []model.TicketState{model.TicketMatched, cancelled, cancelled, cancelled, ""}, states)
	require.Equal(t, []int64{matchedID, 0, 0}, f.getLiveTicketIDs("ann", "bob", "cat"))
}

func TestCancelTickets_RetriesLockedTicketWithoutDelayingOthers(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f := newTicketFixture(t, "")
	lockedID := f.enqueueTicket("ann")
	unlockedID := f.enqueueTicket("bob")
	claim, err := f.db.Pool().Begin(ctx)
	require.NoError(t, err)
	defer func() { _ = claim.Rollback(ctx) }()
	_, err = claim.Exec(ctx, "UPDATE tickets SET state = 'MATCHED', match_id = 1 WHERE id = $1", lockedID)
	require.NoError(t, err)

	done := make(chan store.Result[[]model.TicketState], 1)
	go func() {
		states, err := f.CancelTickets(ctx, []int64{lockedID, unlockedID}, model.ReasonCancelled)
		done <- store.Result[[]model.TicketState]{Value: states, Err: err}
	}()
	isUnlockedCancelled := func() bool {
		ticketIDs, err := f.GetLiveTicketIDs(ctx, []string{"bob"})
		return err == nil && ticketIDs[0] == 0
	}
	require.Eventually(t, isUnlockedCancelled, time.Minute, 5*time.Millisecond)
	require.NoError(t, claim.Commit(ctx))

	result := <-done
	require.NoError(t, result.Err)
	require.Equal(t, []model.TicketState{model.TicketMatched, model.TicketCancelled}, result.Value)
}

func TestCancelTickets_WritesEventForSubscribedWebhooks(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, `
webhooks:
  subscribed: {url: "http://127.0.0.1/subscribed", secret_env: WEBHOOK_SECRET, events: [ticket.cancelled]}
  other: {url: "http://127.0.0.1/other", secret_env: WEBHOOK_SECRET, events: [ticket.expired]}
`)
	ticketID := f.enqueueTicket("ann", "bob")

	f.cancelTickets(ticketID)

	rows, err := f.db.Pool().Query(t.Context(), "SELECT ARRAY[webhook, event_id, body::text] FROM outbox")
	require.NoError(t, err)
	events, err := pgx.CollectRows(rows, pgx.RowTo[[]string])
	require.NoError(t, err)
	eventID := fmt.Sprint("ticket_cancelled_", ticketID)
	require.Equal(t, [][]string{{"subscribed", eventID, `"ticket.cancelled cancelled_by_request [ann bob]"`}}, events)
}

func TestBanPlayer_CancelsTicketUntilUnbanned(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, "")
	ticketID := f.enqueueTicket("ann", "bob")

	require.NoError(t, f.BanPlayer(t.Context(), "ann", "cheating", 0))

	require.Equal(t, model.ReasonBanned, f.getTicket(ticketID).Reason)
	_ = f.requireRejection(f.enqueueBatch(f.newRequest("ann"))[0].Err, model.CodeBanned)

	require.NoError(t, f.UnbanPlayer(t.Context(), "ann"))
	f.enqueueTicket("ann", "bob")
}
