package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

var eventCases = []struct {
	name           string
	from           model.MatchState
	options        []option
	operations     func(f *matchFixture)
	expectedEvents []model.EventType
	// expectedPlayerIDs are the players with held seats who get a message.
	expectedPlayerIDs []string
}{
	{
		name:              "match forms",
		expectedPlayerIDs: initialPlayers,
	},
	{
		name:           "match ends as it forms",
		options:        []option{withoutReadyCheck, withoutFleet},
		expectedEvents: []model.EventType{model.EventMatchReady, model.EventMatchEnded},
	},
	{
		name: "one player accepts",
		from: model.MatchForming,
		operations: func(f *matchFixture) {
			f.acceptSeats("cat")
		},
		expectedPlayerIDs: []string{"cat"},
	},
	{
		name: "last player accepts",
		from: model.MatchForming,
		operations: func(f *matchFixture) {
			f.acceptSeats(initialPlayers...)
		},
		expectedPlayerIDs: initialPlayers,
	},
	{
		name: "match dissolves",
		from: model.MatchForming,
		operations: func(f *matchFixture) {
			f.declineSeat("cat")
		},
		expectedEvents: []model.EventType{model.EventMatchDissolved},
	},
	{
		name: "server is bound",
		from: model.MatchAllocating,
		operations: func(f *matchFixture) {
			f.bindServer()
		},
		expectedEvents:    []model.EventType{model.EventMatchReady},
		expectedPlayerIDs: initialPlayers,
	},
	{
		name: "search for a replacement starts",
		from: model.MatchReady,
		operations: func(f *matchFixture) {
			f.removePlayers("dan")
		},
		expectedPlayerIDs: []string{"ann", "bob", "cat"},
	},
	{
		name: "game starts",
		from: model.MatchReady,
		operations: func(f *matchFixture) {
			f.connectPlayers(initialPlayers...)
		},
	},
	{
		name:    "replacement is added",
		from:    model.MatchInProgress,
		options: []option{withBackfill},
		operations: func(f *matchFixture) {
			f.removePlayers("dan")
			f.addReplacement("eve")
		},
		expectedPlayerIDs: []string{"eve"},
	},
	{
		name: "game ends with a result",
		from: model.MatchInProgress,
		operations: func(f *matchFixture) {
			f.applyResult(redWins)
		},
		expectedEvents: []model.EventType{model.EventMatchEnded, model.EventMatchResult},
	},
	{
		name: "result arrives after the end",
		from: model.MatchEnded,
		operations: func(f *matchFixture) {
			f.applyResult(redWins)
		},
		expectedEvents: []model.EventType{model.EventMatchResult},
	},
}

func TestMatch_EventsAndSeatUpdates(t *testing.T) {
	for _, testCase := range eventCases {
		t.Run(testCase.name, func(t *testing.T) {
			f := newMatchFixture(t, testCase.from, testCase.options...)
			if testCase.operations != nil {
				testCase.operations(f)
			}

			var playerIDs []string
			for _, seat := range f.match.Seats {
				if f.match.HasUpdateForSeat(seat) {
					playerIDs = append(playerIDs, seat.PlayerID)
				}
			}
			require.Equal(t, testCase.expectedEvents, f.match.ListEvents())
			require.Equal(t, testCase.expectedPlayerIDs, playerIDs)
		})
	}
}
