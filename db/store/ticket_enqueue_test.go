package store_test

import (
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
)

func TestEnqueueTickets_StoresTicketAndPlayers(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, "")
	request := f.newRequest("ann", "bob")

	result := f.enqueueBatch(request)[0]

	require.NoError(t, result.Err)
	ticketID := result.Value.TicketID
	require.Equal(t, store.EnqueueResult{TicketID: request.Ticket.ID}, result.Value)
	stored := f.getTicket(ticketID)
	require.Equal(t, model.TicketQueued, stored.State)
	require.Equal(t, "squads", stored.GameMode)
	require.Equal(t, request.Ticket.Details, stored.Details)
	require.WithinDuration(t, request.Ticket.QueuedAt, stored.QueuedAt, 0)
	require.Equal(t, []int64{ticketID, ticketID, 0}, f.getLiveTicketIDs("ann", "bob", "cat"))
}

func TestEnqueueTickets_AssignsPlayersInRequestOrder(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, "")
	earlierTicketID := f.enqueueTicket("ann")

	results := f.enqueueBatch(
		f.newRequest("bob", "ann", "cat"),
		f.newRequest("bob"),
		f.newRequest("dan", "bob"),
	)

	rejection := f.requireRejection(results[0].Err, model.CodePlayerTaken)
	require.Equal(t, "ann", rejection.PlayerID)
	require.Equal(t, model.ID(earlierTicketID), rejection.TicketID)

	require.NoError(t, results[1].Err, "a rejected party does not block its other members")
	soloTicketID := results[1].Value.TicketID

	rejection = f.requireRejection(results[2].Err, model.CodePlayerTaken)
	require.Equal(t, model.ID(soloTicketID), rejection.TicketID)
	require.Equal(t, []int64{earlierTicketID, soloTicketID, 0, 0}, f.getLiveTicketIDs("ann", "bob", "cat", "dan"))
}

func TestEnqueueTickets_RejectsOnlyActiveBansAndCooldowns(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, "")
	dbtest.Exec(t, f.db, `
		INSERT INTO bans (player_id, reason, ends_at)
		VALUES ('permanent', '', NULL), ('temporary', '', now() + '1 day'), ('expired', '', now() - interval '1 second');
		INSERT INTO cooldowns (player_id, strikes, struck_at, reason, ends_at)
		VALUES ('cooldown', 1, now(), 'declined', now() + '1 day'), ('expired', 1, now(), 'declined', now())`)

	results := f.enqueueBatch(
		f.newRequest("permanent"),
		f.newRequest("temporary"),
		f.newRequest("friend", "cooldown"),
		f.newRequest("expired"),
	)

	require.Zero(t, f.requireRejection(results[0].Err, model.CodeBanned).EndsAt)
	require.NotZero(t, f.requireRejection(results[1].Err, model.CodeBanned).EndsAt)
	require.Equal(t, "cooldown", f.requireRejection(results[2].Err, model.CodeCooldown).PlayerID)
	require.NoError(t, results[3].Err)
	require.Equal(t, []int64{0, 0, 0, 0}, f.getLiveTicketIDs("permanent", "temporary", "friend", "cooldown"))

	for playerID, expected := range map[string][2]bool{
		"permanent": {true, false},
		"temporary": {true, false},
		"cooldown":  {false, true},
		"expired":   {false, false},
	} {
		status, err := f.GetPlayerStatus(t.Context(), playerID)
		require.NoError(t, err)
		require.Equal(t, expected, [2]bool{status.Ban != nil, status.Cooldown != nil}, playerID)
	}
}

func TestEnqueueTickets_RepeatedKeyReturnsOriginalTicket(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, "")
	original := f.newKeyedRequest("key", "hash", "ann")

	sameBatch := f.enqueueBatch(
		original,
		f.newKeyedRequest("key", "hash", "ann"),
		f.newKeyedRequest("key", "other hash", "bob"),
	)
	laterBatch := f.enqueueBatch(
		f.newKeyedRequest("key", "other hash", "bob"),
		f.newKeyedRequest("key", "hash", "ann"),
	)

	repeat := store.Result[store.EnqueueResult]{Value: store.EnqueueResult{TicketID: original.Ticket.ID, Repeat: true}}
	require.Equal(t, store.EnqueueResult{TicketID: original.Ticket.ID}, sameBatch[0].Value)
	require.Equal(t, repeat, sameBatch[1])
	_ = f.requireRejection(sameBatch[2].Err, model.CodeKeyReused)
	_ = f.requireRejection(laterBatch[0].Err, model.CodeKeyReused)
	require.Equal(t, repeat, laterBatch[1])
	require.Equal(t, []int64{original.Ticket.ID, 0}, f.getLiveTicketIDs("ann", "bob"))
}

func TestEnqueueTickets_RejectedRequestReleasesKey(t *testing.T) {
	t.Parallel()
	f := newTicketFixture(t, "")
	blockingTicketID := f.enqueueTicket("ann")
	results := f.enqueueBatch(f.newKeyedRequest("key", "hash", "ann"), f.newKeyedRequest("key", "hash", "ann"))
	_ = f.requireRejection(results[0].Err, model.CodePlayerTaken)
	_ = f.requireRejection(results[1].Err, model.CodePlayerTaken)
	f.cancelTickets(blockingTicketID)

	retry := f.enqueueBatch(f.newKeyedRequest("key", "hash", "ann"))[0]

	require.NoError(t, retry.Err)
	require.False(t, retry.Value.Repeat)
	require.Equal(t, model.TicketQueued, f.getTicket(retry.Value.TicketID).State)
}

func TestEnqueueTickets_ConcurrentNodesAcceptPlayerOnce(t *testing.T) {
	t.Parallel()
	const nodeCount = 4
	f := newTicketFixture(t, "")
	notifier := notify.NewNotifier(f.db, slog.New(slog.DiscardHandler))

	acceptedIDs := make(chan int64, nodeCount)
	var nodes sync.WaitGroup
	for i := range nodeCount {
		// Calls to one Store would share a transaction.
		node := store.New(f.db, notifier, configstore.New(f.db, notifier), encodeTicketEvent)
		request := f.newRequest("shared", fmt.Sprint("partner", i))
		nodes.Go(func() {
			results, err := node.EnqueueTickets(t.Context(), []store.EnqueueRequest{request})
			if assert.NoError(t, err) && results[0].Err == nil {
				acceptedIDs <- results[0].Value.TicketID
			}
		})
	}
	nodes.Wait()

	require.Len(t, acceptedIDs, 1)
	ticketID := <-acceptedIDs
	liveTicketIDs := f.getLiveTicketIDs("shared", "partner0", "partner1", "partner2", "partner3")
	require.ElementsMatch(t, []int64{ticketID, ticketID, 0, 0, 0}, liveTicketIDs)
}

func TestPartyStore_RosterChangeCancelsTicketAndRejectsOldRevision(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f := newTicketFixture(t, "")
	parties := store.NewPartyStore(f.Store)
	party, err := parties.Create(ctx, model.PartyMember{PlayerID: "ann"})
	require.NoError(t, err)
	enqueueParty := func() store.Result[store.EnqueueResult] {
		request := store.PartyRequest{EnqueueRequest: f.newRequest("ann"), Revision: party.Revision}
		request.Ticket.PartyID = party.ID
		results, err := parties.EnqueueTickets(ctx, []store.PartyRequest{request})
		require.NoError(t, err)
		return results[0]
	}
	accepted := enqueueParty()
	require.NoError(t, accepted.Err)

	_, err = parties.Join(ctx, party.Code, model.PartyMember{PlayerID: "bob"})

	require.NoError(t, err)
	require.Equal(t, model.ReasonPartyChanged, f.getTicket(accepted.Value.TicketID).Reason)
	_ = f.requireRejection(enqueueParty().Err, model.CodePartyChanged)
}
