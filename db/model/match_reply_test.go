package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

func TestMatch_ApplyReply(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "some accept",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.acceptSeats("ann", "cat")
			},
			expected: matchStatus{
				state: model.MatchForming,
				seats: newSeatStates(
					model.SeatOffered,
					seatStates{"ann": model.SeatReserved, "cat": model.SeatReserved},
				),
			},
		},
		{
			name: "all accept",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.acceptSeats(initialPlayers...)
			},
			expected: matchStatus{
				state: model.MatchAllocating,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
		{
			name:    "all accept with no fleet",
			from:    model.MatchForming,
			options: []option{withoutFleet},
			operations: func(f *matchFixture) {
				f.acceptSeats(initialPlayers...)
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
		{
			name:    "all accept with hold_until_result",
			from:    model.MatchForming,
			options: []option{withoutFleet, withHoldUntilResult},
			operations: func(f *matchFixture) {
				f.acceptSeats(initialPlayers...)
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
		{
			name: "decline",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.declineSeat("cat")
			},
			expected: matchStatus{
				state:   model.MatchDissolved,
				reason:  model.ReasonPeerDeclined,
				seats:   newSeatStates(model.SeatReleased, seatStates{"cat": model.SeatDeclined}),
				strikes: []string{"cat"},
			},
		},
		{
			name: "decline after accepting",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.acceptSeats("cat")
				f.declineSeat("cat")
			},
			expected: matchStatus{
				state:   model.MatchDissolved,
				reason:  model.ReasonPeerDeclined,
				seats:   newSeatStates(model.SeatReleased, seatStates{"cat": model.SeatDeclined}),
				strikes: []string{"cat"},
			},
		},
		{
			name: "decline while allocating gives no strike",
			from: model.MatchAllocating,
			operations: func(f *matchFixture) {
				f.declineSeat("cat")
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonPeerDeclined,
				seats:  newSeatStates(model.SeatReleased, seatStates{"cat": model.SeatDeclined}),
			},
		},
		{
			name:    "replacement accepts",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.addReplacement("eve")
				f.acceptSeats("eve")
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": "", "eve": model.SeatReserved}),
			},
		},
		{
			name:    "replacement declines for its party",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("cat", "dan")
				f.addReplacement("eve", "fay")
				f.declineSeat("eve")
			},
			expected: matchStatus{
				state:  model.MatchInProgress,
				isOpen: true,
				seats: newSeatStates(
					model.SeatConnected,
					seatStates{"cat": "", "dan": "", "eve": model.SeatDeclined, "fay": model.SeatReleased},
				),
				strikes: []string{"eve"},
			},
		},
		{
			name:    "connected member outlasts a decline",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("cat", "dan")
				f.addReplacement("eve", "fay")
				f.acceptSeats("fay")
				f.connectPlayers("fay")
				f.declineSeat("eve")
			},
			expected: matchStatus{
				state:  model.MatchInProgress,
				isOpen: true,
				seats: newSeatStates(
					model.SeatConnected,
					seatStates{"cat": "", "dan": "", "eve": model.SeatDeclined, "fay": model.SeatConnected},
				),
				strikes: []string{"eve"},
			},
		},
	})
}

func TestMatch_ApplyReplyRejectsWithoutChange(t *testing.T) {
	cases := []struct {
		name     string
		state    model.MatchState
		playerID string
		accept   bool
		expected model.Code
	}{
		{"player without a seat", model.MatchForming, "eve", true, model.CodeNotFound},
		{"second accept", model.MatchAllocating, "ann", true, model.CodeAlreadyAccepted},
		{"decline of a READY match", model.MatchReady, "ann", false, model.CodeWrongState},
		{"decline of a started match", model.MatchInProgress, "ann", false, model.CodeWrongState},
		{"reply to an ended match", model.MatchEnded, "ann", true, model.CodeMatchOver},
	}
	for _, testCase := range cases {
		t.Run(testCase.name, func(t *testing.T) {
			f := newMatchFixture(t, testCase.state)
			requireErrorCode(t, testCase.expected, f.tryReply(testCase.playerID, testCase.accept))
			require.Equal(t, f.match.Stored, f.match.GetSummary())
		})
	}
}

func TestMatch_DissolveRecordsAcceptedCount(t *testing.T) {
	f := newMatchFixture(t, model.MatchForming)
	f.acceptSeats("ann", "bob")
	f.declineSeat("cat")
	require.Equal(t, 2, f.match.AcceptedCount)
}

func TestMatch_RemoveBannedPlayer(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "forming",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.banPlayer("cat")
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonPeerDeclined,
				seats:  newSeatStates(model.SeatReleased, seatStates{"cat": model.SeatDeclined}),
			},
		},
		{
			name: "allocating",
			from: model.MatchAllocating,
			operations: func(f *matchFixture) {
				f.banPlayer("cat")
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonPeerDeclined,
				seats:  newSeatStates(model.SeatReleased, seatStates{"cat": model.SeatDeclined}),
			},
		},
		{
			name: "ready",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.banPlayer("cat")
			},
			expected: matchStatus{
				state:  model.MatchReady,
				isOpen: true,
				seats:  newSeatStates(model.SeatReserved, seatStates{"cat": model.SeatLeft}),
			},
		},
		{
			name: "player in a running game stays",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.banPlayer("cat")
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, nil),
			},
		},
		{
			name:    "replacement in the ready check",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.addReplacement("eve")
				f.banPlayer("eve")
			},
			expected: matchStatus{
				state:  model.MatchInProgress,
				isOpen: true,
				seats:  newSeatStates(model.SeatConnected, seatStates{"dan": "", "eve": model.SeatDeclined}),
			},
		},
		{
			name:    "replacement who has not connected",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.addReplacement("eve")
				f.acceptSeats("eve")
				f.banPlayer("eve")
			},
			expected: matchStatus{
				state:  model.MatchInProgress,
				isOpen: true,
				seats:  newSeatStates(model.SeatConnected, seatStates{"dan": "", "eve": model.SeatLeft}),
			},
		},
	})
}
