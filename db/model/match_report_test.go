package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

func TestMatch_ApplyReportConnections(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "some connect",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
			},
			expected: matchStatus{
				state: model.MatchReady,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatReserved}),
			},
		},
		{
			name: "all connect",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.connectPlayers(initialPlayers...)
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, nil),
			},
		},
		{
			name: "connections count before disconnections",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.applyReport(model.Report{Connected: initialPlayers, Disconnected: []string{"dan"}})
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatDisconnected}),
			},
		},
		{
			name: "disconnect before connecting is ignored",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
			},
			expected: matchStatus{
				state: model.MatchReady,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
		{
			name: "disconnect",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatDisconnected}),
			},
		},
		{
			name: "reconnect",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
				f.connectPlayers("dan")
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, nil),
			},
		},
	})
}

func TestMatch_ApplyReportLeavers(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "before connecting",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
			},
			expected: matchStatus{
				state:   model.MatchReady,
				isOpen:  true,
				seats:   newSeatStates(model.SeatReserved, seatStates{"dan": model.SeatLeft}),
				strikes: []string{"dan"},
			},
		},
		{
			name:    "private match takes no replacement",
			from:    model.MatchReady,
			options: []option{withPrivateRoster},
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.removePlayers("dan")
			},
			expected: matchStatus{
				state:   model.MatchDissolved,
				reason:  model.ReasonNoShow,
				seats:   newSeatStates(model.SeatReleased, seatStates{"dan": model.SeatLeft}),
				strikes: []string{"dan"},
			},
		},
		{
			name: "without backfill",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
			},
			expected: matchStatus{
				state:   model.MatchInProgress,
				seats:   newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatLeft}),
				strikes: []string{"dan"},
			},
		},
		{
			name:    "with backfill",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
			},
			expected: matchStatus{
				state:   model.MatchInProgress,
				isOpen:  true,
				seats:   newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatLeft}),
				strikes: []string{"dan"},
			},
		},
		{
			name: "while disconnected",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
				f.removePlayers("dan")
			},
			expected: matchStatus{
				state:   model.MatchInProgress,
				seats:   newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatLeft}),
				strikes: []string{"dan"},
			},
		},
		{
			name:    "offered seat cannot leave",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.addReplacement("eve")
				f.removePlayers("eve")
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": "", "eve": model.SeatOffered}),
			},
		},
		{
			name: "all leave",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.removePlayers(initialPlayers...)
			},
			expected: matchStatus{
				state:   model.MatchEnded,
				reason:  model.ReasonEverybodyLeft,
				seats:   newSeatStates(model.SeatLeft, nil),
				strikes: []string{"ann", "bob", "cat", "dan"},
			},
		},
		{
			name:    "only an offered seat remains",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.addReplacement("eve")
				f.removePlayers("ann", "bob", "cat")
			},
			expected: matchStatus{
				state:   model.MatchEnded,
				reason:  model.ReasonEverybodyLeft,
				seats:   newSeatStates(model.SeatLeft, seatStates{"dan": "", "eve": model.SeatReleased}),
				strikes: []string{"ann", "bob", "cat"},
			},
		},
	})
}

func TestMatch_ApplyReportBackfillSwitch(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name:    "stop",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.applyReport(model.Report{Backfill: new(false)})
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": ""}),
			},
		},
		{
			name:    "resume",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.applyReport(model.Report{Left: []string{"dan"}, Backfill: new(false)})
				f.applyReport(model.Report{Backfill: new(true)})
			},
			expected: matchStatus{
				state:  model.MatchInProgress,
				isOpen: true,
				seats:  newSeatStates(model.SeatConnected, seatStates{"dan": ""}),
			},
		},
		{
			name: "mode without backfill",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.applyReport(model.Report{Backfill: new(true)})
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": ""}),
			},
		},
		{
			name:    "private match",
			from:    model.MatchInProgress,
			options: []option{withBackfill, withPrivateRoster},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.applyReport(model.Report{Backfill: new(true)})
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": ""}),
			},
		},
	})
}

func TestMatch_ApplyReportEnd(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "ready",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.applyReport(model.Report{Ended: &redWins})
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
		{
			name: "disconnected player has played",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
				f.applyReport(model.Report{Ended: &redWins})
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
		{
			name:    "replacement who has not connected is released",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.addReplacement("eve")
				f.acceptSeats("eve")
				f.applyReport(model.Report{Ended: &redWins})
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  newSeatStates(model.SeatPlayed, seatStates{"dan": "", "eve": model.SeatReleased}),
			},
		},
	})
}

func TestMatch_ApplyReportReturnsUnseatedPlayers(t *testing.T) {
	f := newMatchFixture(t, model.MatchInProgress, withBackfill)
	f.removePlayers("dan")
	f.addReplacement("eve")

	unseatedPlayerIDs := f.applyReport(model.Report{Connected: []string{"ann", "dan", "eve"}})
	require.Equal(t, []string{"dan", "eve"}, unseatedPlayerIDs)
}

func TestMatch_ApplyReportWithInvalidResultChangesNothing(t *testing.T) {
	f := newMatchFixture(t, model.MatchInProgress)
	invalidResult := model.Result{Placings: map[string]int{"red": 1}}

	_, err := f.match.ApplyReport(f.now, model.Report{Left: []string{"dan"}, Ended: &invalidResult})
	requireErrorCode(t, model.CodeInvalid, err)
	require.Equal(t, 4, f.match.CountSeats(model.SeatConnected))
}

func TestMatch_RejoinDeadlineIsBoundedBeforeTheStart(t *testing.T) {
	const replaceDelay = connectTimeout + replaceTimeout
	cases := []struct {
		name            string
		disconnectDelay time.Duration
		expectedDelay   time.Duration
	}{
		{"before the replace deadline", time.Second, time.Second + rejoinGrace},
		{"after the replace deadline", replaceDelay + time.Second, replaceDelay + rejoinGrace},
		{"after the last grace", time.Hour, time.Hour},
	}
	for _, testCase := range cases {
		t.Run(testCase.name, func(t *testing.T) {
			f := newMatchFixture(t, model.MatchReady)
			f.connectPlayers("ann")
			f.now = f.now.Add(testCase.disconnectDelay)
			f.disconnectPlayers("ann")
			require.Equal(t, formedAt.Add(testCase.expectedDelay), f.match.FindSeat("ann").Deadline)
		})
	}
}
