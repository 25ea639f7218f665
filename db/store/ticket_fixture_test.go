package store_test

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
)

const ticketFixtureConfig = `
modes:
  squads: {teams: {count: 2, size: 4}}
`

// ticketFixture is a Store on a database of its own, with the mode of ticketFixtureConfig.
type ticketFixture struct {
	*store.Store
	t      testing.TB
	db     *db.DB
	config *config.Config
}

// newTicketFixture applies ticketFixtureConfig, followed by extraConfig.
func newTicketFixture(t testing.TB, extraConfig string) *ticketFixture {
	database := dbtest.Open(t, dbtest.CreateDatabase(t))
	notifier := notify.NewNotifier(database, slog.New(slog.DiscardHandler))
	configs := configstore.New(database, notifier)
	applied, err := configs.Apply(t.Context(), "muster.yaml", []byte(ticketFixtureConfig+extraConfig))
	require.NoError(t, err)
	return &ticketFixture{
		Store:  store.New(database, notifier, configs, encodeTicketEvent),
		t:      t,
		db:     database,
		config: applied,
	}
}

// encodeTicketEvent encodes an event as a JSON string of its type, its ticket's reason and its ticket's players.
func encodeTicketEvent(event *model.Event) ([]byte, error) {
	return fmt.Appendf(nil, `"%s %s %s"`, event.Type, event.Ticket.Reason, event.Ticket.PlayerIDs()), nil
}

func (f *ticketFixture) newRequest(playerIDs ...string) store.EnqueueRequest {
	ticket := &model.Ticket{GameMode: "squads", Region: "default", Rating: 1500}
	for _, playerID := range playerIDs {
		ticket.Players = append(ticket.Players, model.Player{ID: playerID, Skill: 1500})
	}
	return store.EnqueueRequest{Ticket: ticket, Mode: f.config.Modes["squads"], ConfigVersion: f.config.Version}
}

func (f *ticketFixture) newKeyedRequest(key, hash string, playerIDs ...string) store.EnqueueRequest {
	request := f.newRequest(playerIDs...)
	request.Key = []byte(key)
	request.Hash = []byte(hash)
	return request
}

// enqueueBatch submits requests in one call, which is one transaction.
func (f *ticketFixture) enqueueBatch(requests ...store.EnqueueRequest) []store.Result[store.EnqueueResult] {
	f.t.Helper()
	results, err := f.EnqueueTickets(f.t.Context(), requests)
	require.NoError(f.t, err)
	return results
}

// enqueueTicket queues one ticket, which must be accepted, and returns its ID.
func (f *ticketFixture) enqueueTicket(playerIDs ...string) int64 {
	f.t.Helper()
	result := f.enqueueBatch(f.newRequest(playerIDs...))[0]
	require.NoError(f.t, result.Err)
	return result.Value.TicketID
}

func (f *ticketFixture) cancelTickets(ticketIDs ...int64) []model.TicketState {
	f.t.Helper()
	states, err := f.CancelTickets(f.t.Context(), ticketIDs, model.ReasonCancelled)
	require.NoError(f.t, err)
	return states
}

func (f *ticketFixture) getTicket(ticketID int64) *model.Ticket {
	f.t.Helper()
	tickets, err := f.GetTickets(f.t.Context(), []int64{ticketID})
	require.NoError(f.t, err)
	require.NotNil(f.t, tickets[0])
	return tickets[0]
}

func (f *ticketFixture) getLiveTicketIDs(playerIDs ...string) []int64 {
	f.t.Helper()
	ticketIDs, err := f.GetLiveTicketIDs(f.t.Context(), playerIDs)
	require.NoError(f.t, err)
	return ticketIDs
}

// requireRejection asserts that err is a *model.Error with expectedCode, and returns it.
func (f *ticketFixture) requireRejection(err error, expectedCode model.Code) *model.Error {
	f.t.Helper()
	var rejection *model.Error
	require.ErrorAs(f.t, err, &rejection)
	require.Equal(f.t, expectedCode, rejection.Code)
	return rejection
}
