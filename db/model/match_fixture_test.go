package model_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

const (
	matchID  = 100
	serverID = 200

	// The match is a party of ann and bob against cat and dan. eve is the replacement.
	partyTicketID = 1
	catTicketID   = 2
	danTicketID   = 3
	eveTicketID   = 4

	readyCheck     = 10 * time.Second
	serverTimeout  = 2 * time.Minute
	connectTimeout = time.Minute
	replaceTimeout = 5 * time.Second
	rejoinGrace    = 30 * time.Second
	maxDuration    = time.Hour
	ticketTimeout  = 10 * time.Minute
)

var (
	formedAt       = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	initialPlayers = []string{"ann", "bob", "cat", "dan"}
	redWins        = model.Result{Placings: map[string]int{"red": 1, "blue": 2}}
	blueWins       = model.Result{Placings: map[string]int{"red": 2, "blue": 1}}
)

// matchFixture applies operations to a match as the store does. Each operation is a transaction of its own.
type matchFixture struct {
	t     *testing.T
	match *model.Match
	now   time.Time
	// conditions are passed to ExpireDeadlines. If ServedUntil is zero, every node has served until now.
	conditions model.DeadlineConditions
}

// option changes the proposal from which a matchFixture's match is created.
type option func(*model.Proposal)

func withoutReadyCheck(proposal *model.Proposal) {
	proposal.Settings.ReadyCheck = 0
}

func withoutFleet(proposal *model.Proposal) {
	proposal.Settings.Fleet = ""
}

func withHoldUntilResult(proposal *model.Proposal) {
	proposal.Settings.HoldUntilResult = true
}

func withBackfill(proposal *model.Proposal) {
	proposal.Settings.Backfill = true
}

func withMinConnected(proposal *model.Proposal) {
	proposal.Settings.MinConnected = 3
}

func withPrivateRoster(proposal *model.Proposal) {
	proposal.Private = true
}

func newTicket(id int64, team int, playerIDs ...string) model.ProposedTicket {
	ticket := model.ProposedTicket{ID: id, Team: team, QueuedAt: formedAt}
	for _, playerID := range playerIDs {
		ticket.Players = append(ticket.Players, model.Player{ID: playerID})
	}
	return ticket
}

// newMatchFixture creates a match, and takes it to state without letting time pass. An empty state leaves it as
// NewMatch returns it.
func newMatchFixture(t *testing.T, state model.MatchState, options ...option) *matchFixture {
	t.Helper()
	proposal := &model.Proposal{
		Tickets: []model.ProposedTicket{
			newTicket(partyTicketID, 0, "ann", "bob"),
			newTicket(catTicketID, 1, "cat"),
			newTicket(danTicketID, 1, "dan"),
		},
		Setup: model.Setup{Teams: []model.Team{{Name: "red", Size: 2}, {Name: "blue", Size: 2}}},
		Settings: model.MatchSettings{
			Fleet:          "arena",
			ReadyCheck:     readyCheck,
			ServerTimeout:  serverTimeout,
			ConnectTimeout: connectTimeout,
			ReplaceTimeout: replaceTimeout,
			RejoinGrace:    rejoinGrace,
			MaxDuration:    maxDuration,
		},
	}
	for _, applyOption := range options {
		applyOption(proposal)
	}
	f := &matchFixture{
		t:          t,
		match:      model.NewMatch(formedAt, matchID, proposal),
		now:        formedAt,
		conditions: model.DeadlineConditions{Outages: &model.Outages{StalledUntil: map[int64]time.Time{}}},
	}

	for state != "" && f.match.State != state {
		switch f.match.State {
		case model.MatchForming:
			f.acceptSeats(initialPlayers...)
		case model.MatchAllocating:
			f.bindServer()
		case model.MatchReady:
			f.connectPlayers(initialPlayers...)
		case model.MatchInProgress:
			f.applyResult(model.Result{})
		default:
			require.FailNow(t, "unreachable state", "the match is %s, and cannot become %s", f.match.State, state)
		}
	}
	return f
}

// beginTransaction resets the match to what a new transaction would load.
func (f *matchFixture) beginTransaction() {
	f.match.Stored = f.match.GetSummary()
	f.match.Vacated = nil
	f.match.HasNewResult = false
	for _, seat := range f.match.Seats {
		seat.IsStored = true
		seat.IsChanged = false
	}
}

func (f *matchFixture) tryReply(playerID string, accept bool) error {
	f.beginTransaction()
	return f.match.ApplyReply(f.now, model.Reply{MatchID: matchID, PlayerID: playerID, Accept: accept})
}

func (f *matchFixture) acceptSeats(playerIDs ...string) {
	for _, playerID := range playerIDs {
		require.NoError(f.t, f.tryReply(playerID, true))
	}
}

func (f *matchFixture) declineSeat(playerID string) {
	require.NoError(f.t, f.tryReply(playerID, false))
}

func (f *matchFixture) banPlayer(playerID string) {
	f.beginTransaction()
	f.match.RemoveBannedPlayer(f.now, f.match.FindSeat(playerID))
}

func (f *matchFixture) bindServer() {
	f.beginTransaction()
	f.match.BindServer(f.now, model.ServerBinding{ServerID: serverID})
}

func (f *matchFixture) loseServer() {
	f.beginTransaction()
	f.match.HandleServerLoss(f.now)
}

// applyReport applies report, and returns the connected players who have no seat.
func (f *matchFixture) applyReport(report model.Report) []string {
	f.beginTransaction()
	unseatedPlayerIDs, err := f.match.ApplyReport(f.now, report)
	require.NoError(f.t, err)
	return unseatedPlayerIDs
}

func (f *matchFixture) connectPlayers(playerIDs ...string) {
	f.applyReport(model.Report{Connected: playerIDs})
}

func (f *matchFixture) disconnectPlayers(playerIDs ...string) {
	f.applyReport(model.Report{Disconnected: playerIDs})
}

func (f *matchFixture) removePlayers(playerIDs ...string) {
	f.applyReport(model.Report{Left: playerIDs})
}

func (f *matchFixture) tryResult(result model.Result) error {
	f.beginTransaction()
	return f.match.ApplyResult(f.now, result)
}

func (f *matchFixture) applyResult(result model.Result) {
	require.NoError(f.t, f.tryResult(result))
}

// addReplacement backfills the blue team with eve's ticket, which has playerIDs. It lets a second pass first.
func (f *matchFixture) addReplacement(playerIDs ...string) {
	require.True(f.t, f.match.Open, "the match must be open")
	f.now = f.now.Add(time.Second)
	f.beginTransaction()
	f.match.AddTickets(f.now, []model.ProposedTicket{newTicket(eveTicketID, 1, playerIDs...)})
}

// recordOutage records an outage of all subjects that ends after delay.
func (f *matchFixture) recordOutage(delay time.Duration) {
	f.conditions.Outages.UpSince = f.now.Add(delay)
}

// recordStall records a stall of subjectID that ends after delay.
func (f *matchFixture) recordStall(subjectID int64, delay time.Duration) {
	f.conditions.Outages.StalledUntil[subjectID] = f.now.Add(delay)
}

// getConditions returns f.conditions at f.now.
func (f *matchFixture) getConditions() model.DeadlineConditions {
	outages := *f.conditions.Outages
	if outages.ServedUntil.IsZero() {
		outages.ServedUntil = f.now
	}
	conditions := f.conditions
	conditions.Outages = &outages
	return conditions
}

// advanceClock lets duration pass, and returns the result of ExpireDeadlines.
func (f *matchFixture) advanceClock(duration time.Duration) bool {
	f.now = f.now.Add(duration)
	f.beginTransaction()
	return f.match.ExpireDeadlines(f.now, f.getConditions())
}

// seatStates has the state of each player's seat.
type seatStates map[string]model.SeatState

// newSeatStates returns state for each initial player, with overrides applied. An empty override removes the player.
func newSeatStates(state model.SeatState, overrides seatStates) seatStates {
	states := seatStates{}
	for _, playerID := range initialPlayers {
		states[playerID] = state
	}
	for playerID, override := range overrides {
		if override == "" {
			delete(states, playerID)
		} else {
			states[playerID] = override
		}
	}
	return states
}

// matchStatus describes a match after its last transaction.
type matchStatus struct {
	state  model.MatchState
	reason model.Reason
	isOpen bool
	// seats has the held seats, and those that the last transaction vacated.
	seats seatStates
	// strikes are the players who got a strike in the last transaction, sorted.
	strikes []string
}

func (f *matchFixture) getStatus() matchStatus {
	status := matchStatus{state: f.match.State, reason: f.match.Reason, isOpen: f.match.Open, seats: seatStates{}}
	for _, seat := range slices.Concat(f.match.Seats, f.match.Vacated) {
		status.seats[seat.PlayerID] = seat.State
		if seat.HasStrike {
			status.strikes = append(status.strikes, seat.PlayerID)
		}
	}
	slices.Sort(status.strikes)
	return status
}

// transitionCase takes a match to the state from, applies operations, and expects a status.
type transitionCase struct {
	name       string
	from       model.MatchState
	options    []option
	operations func(f *matchFixture)
	expected   matchStatus
}

func runTransitionCases(t *testing.T, cases []transitionCase) {
	t.Helper()
	for _, testCase := range cases {
		t.Run(testCase.name, func(t *testing.T) {
			f := newMatchFixture(t, testCase.from, testCase.options...)
			if testCase.operations != nil {
				testCase.operations(f)
			}

			require.Equal(t, testCase.expected, f.getStatus())
			if f.match.State.IsTerminal() {
				require.Empty(t, f.match.Seats, "a terminal match must hold no seat")
			}
			if f.match.State != f.match.Stored.State || len(f.match.Vacated) > 0 {
				require.Greater(t, f.match.Revision, f.match.Stored.Revision)
			}
		})
	}
}

func requireErrorCode(t *testing.T, expected model.Code, err error) {
	t.Helper()
	var modelErr *model.Error
	require.ErrorAs(t, err, &modelErr)
	require.Equal(t, expected, modelErr.Code)
}
