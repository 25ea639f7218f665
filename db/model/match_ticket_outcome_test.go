package model_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

// outcomes has the outcome of each ticket that has no seat left, by id.
type outcomes map[int64]model.TicketOutcome

var ticketOutcomeCases = []struct {
	name       string
	from       model.MatchState
	options    []option
	operations func(f *matchFixture)
	settings   model.RequeueSettings
	expected   outcomes
}{
	{
		name: "match is played",
		from: model.MatchInProgress,
		operations: func(f *matchFixture) {
			f.applyResult(redWins)
		},
		expected: outcomes{
			partyTicketID: {State: model.TicketMatched},
			catTicketID:   {State: model.TicketMatched},
			danTicketID:   {State: model.TicketMatched},
		},
	},
	{
		name: "leaver has played",
		from: model.MatchInProgress,
		operations: func(f *matchFixture) {
			f.removePlayers("dan")
		},
		expected: outcomes{
			danTicketID: {State: model.TicketMatched},
		},
	},
	{
		name: "decline cancels the whole party",
		from: model.MatchForming,
		operations: func(f *matchFixture) {
			f.declineSeat("ann")
		},
		expected: outcomes{
			partyTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonDeclined,
				DissolvedReason: model.ReasonPeerDeclined,
			},
			catTicketID: {State: model.TicketQueued, Reason: model.ReasonPeerDeclined},
			danTicketID: {State: model.TicketQueued, Reason: model.ReasonPeerDeclined},
		},
	},
	{
		name: "no answer",
		from: model.MatchForming,
		operations: func(f *matchFixture) {
			f.acceptSeats("ann", "bob", "cat")
			f.advanceClock(readyCheck)
		},
		expected: outcomes{
			partyTicketID: {State: model.TicketQueued, Reason: model.ReasonNoAnswer},
			catTicketID:   {State: model.TicketQueued, Reason: model.ReasonNoAnswer},
			danTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonNoAnswer,
				DissolvedReason: model.ReasonNoAnswer,
			},
		},
	},
	{
		name: "no-show",
		from: model.MatchReady,
		operations: func(f *matchFixture) {
			f.connectPlayers("ann", "bob", "cat")
			f.advanceClock(connectTimeout)
		},
		expected: outcomes{
			danTicketID: {State: model.TicketCancelled, Reason: model.ReasonNoShow},
		},
	},
	{
		name: "party lost a member earlier",
		from: model.MatchReady,
		operations: func(f *matchFixture) {
			f.removePlayers("ann")
			f.loseServer()
		},
		expected: outcomes{
			partyTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonPartyChanged,
				DissolvedReason: model.ReasonServerLost,
			},
			catTicketID: {State: model.TicketQueued, Reason: model.ReasonServerLost},
			danTicketID: {State: model.TicketQueued, Reason: model.ReasonServerLost},
		},
	},
	{
		name:    "private match is not requeued",
		from:    model.MatchReady,
		options: []option{withPrivateRoster},
		operations: func(f *matchFixture) {
			f.loseServer()
		},
		expected: outcomes{
			partyTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonServerLost,
				DissolvedReason: model.ReasonServerLost,
			},
			catTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonServerLost,
				DissolvedReason: model.ReasonServerLost,
			},
			danTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonServerLost,
				DissolvedReason: model.ReasonServerLost,
			},
		},
	},
	{
		name: "mode is removed",
		from: model.MatchReady,
		operations: func(f *matchFixture) {
			f.loseServer()
		},
		settings: model.RequeueSettings{IsModeRemoved: true},
		expected: outcomes{
			partyTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonModeRemoved,
				DissolvedReason: model.ReasonServerLost,
			},
			catTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonModeRemoved,
				DissolvedReason: model.ReasonServerLost,
			},
			danTicketID: {
				State:           model.TicketCancelled,
				Reason:          model.ReasonModeRemoved,
				DissolvedReason: model.ReasonServerLost,
			},
		},
	},
	{
		name: "no server within ticket_timeout",
		from: model.MatchAllocating,
		operations: func(f *matchFixture) {
			f.advanceClock(serverTimeout)
		},
		settings: model.RequeueSettings{TicketTimeout: ticketTimeout},
		expected: outcomes{
			partyTicketID: {State: model.TicketQueued, Reason: model.ReasonNoServer},
			catTicketID:   {State: model.TicketQueued, Reason: model.ReasonNoServer},
			danTicketID:   {State: model.TicketQueued, Reason: model.ReasonNoServer},
		},
	},
	{
		name: "no server past ticket_timeout",
		from: model.MatchAllocating,
		operations: func(f *matchFixture) {
			f.advanceClock(ticketTimeout)
		},
		settings: model.RequeueSettings{TicketTimeout: ticketTimeout},
		expected: outcomes{
			partyTicketID: {
				State:           model.TicketExpired,
				Reason:          model.ReasonNoServer,
				DissolvedReason: model.ReasonNoServer,
			},
			catTicketID: {
				State:           model.TicketExpired,
				Reason:          model.ReasonNoServer,
				DissolvedReason: model.ReasonNoServer,
			},
			danTicketID: {
				State:           model.TicketExpired,
				Reason:          model.ReasonNoServer,
				DissolvedReason: model.ReasonNoServer,
			},
		},
	},
	{
		name:    "outage interrupts a replacement's ready check",
		from:    model.MatchInProgress,
		options: []option{withBackfill},
		operations: func(f *matchFixture) {
			f.removePlayers("dan")
			f.addReplacement("eve")
			f.recordOutage(time.Second)
			f.advanceClock(readyCheck)
		},
		expected: outcomes{
			eveTicketID: {State: model.TicketQueued, Reason: model.ReasonInterrupted},
		},
	},
	{
		name:    "match ends before a replacement arrives",
		from:    model.MatchInProgress,
		options: []option{withBackfill},
		operations: func(f *matchFixture) {
			f.removePlayers("dan")
			f.addReplacement("eve")
			f.applyResult(redWins)
		},
		expected: outcomes{
			partyTicketID: {State: model.TicketMatched},
			catTicketID:   {State: model.TicketMatched},
			eveTicketID:   {State: model.TicketQueued, Reason: model.ReasonFinished},
		},
	},
}

func TestMatch_ListTicketOutcomes(t *testing.T) {
	for _, testCase := range ticketOutcomeCases {
		t.Run(testCase.name, func(t *testing.T) {
			f := newMatchFixture(t, testCase.from, testCase.options...)
			testCase.operations(f)

			actual := outcomes{}
			for ticket := range f.match.ListTicketOutcomes(f.now, testCase.settings) {
				require.False(t, ticket.HasHeldSeats)
				actual[ticket.ID] = ticket.Outcome
			}
			require.Equal(t, testCase.expected, actual)
		})
	}
}

func TestMatch_TicketStaysLiveWhileAMemberHoldsASeat(t *testing.T) {
	f := newMatchFixture(t, model.MatchInProgress)
	f.removePlayers("ann")

	tickets := slices.Collect(f.match.ListTicketOutcomes(f.now, model.RequeueSettings{}))
	require.Len(t, tickets, 1)
	require.True(t, tickets[0].HasHeldSeats)
	require.Len(t, tickets[0].Seats, 1)
}
