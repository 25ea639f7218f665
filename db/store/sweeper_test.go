package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

func TestSweeper_RunOnceExpiresOnlyOverdueTickets(t *testing.T) {
	f := newStoreFixture(t)
	overdueTicket := f.enqueuePlayer("short_ticket_timeout", "ann")
	waitingTicket := f.enqueuePlayer("instant", "bob")
	f.waitForShortTimeouts()

	require.NoError(t, NewSweeper(f.store).RunOnce(t.Context()))

	expiredTicket := f.getTicket(overdueTicket.ID)
	require.Equal(t, model.TicketExpired, expiredTicket.State)
	require.Equal(t, model.ReasonTimeout, expiredTicket.Reason)
	require.Equal(t, model.TicketQueued, f.getTicket(waitingTicket.ID).State)
	require.Equal(t, 1, f.countRows("players"))
}

func TestSweeper_RunOnceDissolvesOnlyOverdueMatches(t *testing.T) {
	f := newStoreFixture(t)
	overdueMatch := f.createMatch("short_server_timeout", "ann", "bob")
	formingMatch := f.createMatch("ready_check", "cat", "dan")
	f.waitForShortTimeouts()

	require.NoError(t, NewSweeper(f.store).RunOnce(t.Context()))

	require.Equal(t, model.ReasonNoServer, f.getMatch(overdueMatch.ID).Reason)
	require.Equal(t, model.TicketQueued, f.getTicket(overdueMatch.Seats[0].TicketID).State)
	require.Equal(t, model.MatchForming, f.getMatch(formingMatch.ID).State)
}

func TestSweeper_RunOnceGivesNoStrikeWithoutRecordedUptime(t *testing.T) {
	f := newStoreFixture(t)
	match := f.createMatch("short_ready_check", "ann", "bob")
	f.waitForShortTimeouts()

	require.NoError(t, NewSweeper(f.store).RunOnce(t.Context()))

	require.Equal(t, model.ReasonInterrupted, f.getMatch(match.ID).Reason)
	require.Zero(t, f.countRows("cooldowns"))
}

func TestSweeper_RunOnceCancelsTicketsOfRemovedModes(t *testing.T) {
	f := newStoreFixture(t)
	ticket := f.enqueuePlayer("instant", "ann")
	f.applyConfig("modes: {other: {teams: {count: 2, size: 1}}}")

	require.NoError(t, NewSweeper(f.store).RunOnce(t.Context()))

	require.Equal(t, model.ReasonModeRemoved, f.getTicket(ticket.ID).Reason)
}

func TestSweeper_RunOnceDeletesIdlePartiesUnlessQueued(t *testing.T) {
	f := newStoreFixture(t)
	parties := NewPartyStore(f.store)
	idleParty, err := parties.Create(t.Context(), model.PartyMember{PlayerID: "ann"})
	require.NoError(t, err)
	queuedParty, err := parties.Create(t.Context(), model.PartyMember{PlayerID: "bob"})
	require.NoError(t, err)
	ticket := f.enqueuePlayer("instant", "bob")
	f.execSQL("UPDATE parties SET ticket_id = $1 WHERE id = $2", ticket.ID, queuedParty.ID)
	f.execSQL("UPDATE parties SET expires_at = now()")

	require.NoError(t, NewSweeper(f.store).RunOnce(t.Context()))

	remainingParties, err := parties.GetParties(t.Context(), []int64{idleParty.ID, queuedParty.ID})
	require.NoError(t, err)
	require.Nil(t, remainingParties[0])
	require.NotNil(t, remainingParties[1])
	require.Zero(t, f.countRows("parties WHERE expires_at <= now()"))
}

func TestSweeper_RunOnceSkipsACorruptRow(t *testing.T) {
	f := newStoreFixture(t)
	corruptMatch := f.createMatch("short_server_timeout", "ann", "bob")
	validMatch := f.createMatch("short_server_timeout", "cat", "dan")
	ticket := f.enqueuePlayer("short_ticket_timeout", "eve")
	f.execSQL(`UPDATE matches SET setup = '[]' WHERE id = $1`, corruptMatch.ID)
	f.waitForShortTimeouts()

	err := NewSweeper(f.store).RunOnce(t.Context())

	require.ErrorContains(t, err, fmt.Sprintf("sweep matches: skipping row %d", corruptMatch.ID))
	require.Equal(t, model.MatchDissolved, f.getMatch(validMatch.ID).State)
	require.Equal(t, model.TicketExpired, f.getTicket(ticket.ID).State, "later tasks must still run")
}
