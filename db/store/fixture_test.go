package store

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
)

// fixtureConfig has a mode for each path of a match. The timeouts of 1 ms expire during waitForShortTimeouts.
const fixtureConfig = `
fleets: {arena: {}}
modes:
  instant: {teams: {count: 2, size: 1}}
  ready_check: {teams: {count: 2, size: 1}, ready_check: 1h}
  short_ready_check: {teams: {count: 2, size: 1}, ready_check: 1ms}
  short_server_timeout: {teams: {count: 2, size: 1}, fleet: arena, server_timeout: 1ms}
  short_ticket_timeout: {teams: {count: 2, size: 1}, ticket_timeout: 1ms}
`

// storeFixture is a Store on its own database, with no matcher, sweeper or other background loop.
type storeFixture struct {
	t     *testing.T
	store *Store
}

func newStoreFixture(t *testing.T) *storeFixture {
	t.Helper()
	database := dbtest.Open(t, dbtest.CreateDatabase(t))
	notifier := notify.NewNotifier(database, slog.New(slog.DiscardHandler))
	f := &storeFixture{t: t, store: New(database, notifier, configstore.New(database, notifier), nil)}
	f.applyConfig(fixtureConfig)
	return f
}

func (f *storeFixture) applyConfig(source string) {
	f.t.Helper()
	_, err := f.store.configs.Apply(f.t.Context(), "muster.yaml", []byte(source))
	require.NoError(f.t, err)
}

func (f *storeFixture) enqueuePlayer(gameMode, playerID string) *model.Ticket {
	f.t.Helper()
	current := f.store.configs.Current()
	ticket := &model.Ticket{GameMode: gameMode, Details: model.Details{Players: []model.Player{{ID: playerID}}}}
	request := EnqueueRequest{Ticket: ticket, Mode: current.Modes[gameMode], ConfigVersion: current.Version}

	results, err := f.store.EnqueueTickets(f.t.Context(), []EnqueueRequest{request})
	require.NoError(f.t, err)
	require.NoError(f.t, results[0].Err)
	return ticket
}

// newProposal returns a proposal that has each of tickets on a team of its own.
func (f *storeFixture) newProposal(tickets ...*model.Ticket) model.Proposal {
	current := f.store.configs.Current()
	gameMode := tickets[0].GameMode
	proposal := model.Proposal{
		ConfigVersion:        current.Version,
		GameMode:             gameMode,
		Settings:             current.Modes[gameMode].GetMatchSettings(),
		CandidateDatacenters: []model.CandidateDatacenter{{Ping: model.NoPing}},
	}
	for team, ticket := range tickets {
		proposed := model.ProposedTicket{ID: ticket.ID, QueuedAt: ticket.QueuedAt, Players: ticket.Players, Team: team}
		proposal.Tickets = append(proposal.Tickets, proposed)
		proposal.Setup.Teams = append(proposal.Setup.Teams, model.Team{Name: ticket.Players[0].ID, Size: 1})
		proposal.Quality.TeamRatings = append(proposal.Quality.TeamRatings, ticket.Rating)
	}
	return proposal
}

// createMatch queues two players, commits their match, and returns it.
func (f *storeFixture) createMatch(gameMode, firstPlayerID, secondPlayerID string) *model.Match {
	f.t.Helper()
	firstTicket := f.enqueuePlayer(gameMode, firstPlayerID)
	secondTicket := f.enqueuePlayer(gameMode, secondPlayerID)

	results, err := f.store.CommitProposals(f.t.Context(), []model.Proposal{f.newProposal(firstTicket, secondTicket)})
	require.NoError(f.t, err)
	require.NoError(f.t, results[0])
	return f.getTicket(firstTicket.ID).Match
}

func (f *storeFixture) getTicket(id int64) *model.Ticket {
	f.t.Helper()
	tickets, err := f.store.GetTickets(f.t.Context(), []int64{id})
	require.NoError(f.t, err)
	return tickets[0]
}

func (f *storeFixture) getMatch(id int64) *model.Match {
	f.t.Helper()
	matches, err := f.store.GetMatches(f.t.Context(), []int64{id})
	require.NoError(f.t, err)
	return matches[0]
}

func (f *storeFixture) execSQL(sql string, args ...any) {
	f.t.Helper()
	_, err := f.store.db.Pool().Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

func (f *storeFixture) countRows(table string) int {
	f.t.Helper()
	var rowCount int
	err := f.store.db.Pool().QueryRow(f.t.Context(), "SELECT count(*) FROM "+table).Scan(&rowCount)
	require.NoError(f.t, err)
	return rowCount
}

// waitForShortTimeouts returns when the database's clock has passed every 1 ms timeout that has started.
func (f *storeFixture) waitForShortTimeouts() {
	f.t.Helper()
	f.execSQL("SELECT pg_sleep(0.002)")
}
