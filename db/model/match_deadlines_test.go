package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

func TestMatch_ExpireReadyCheck(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "before the deadline",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.advanceClock(readyCheck - time.Millisecond)
			},
			expected: matchStatus{
				state: model.MatchForming,
				seats: newSeatStates(model.SeatOffered, nil),
			},
		},
		{
			name: "at the deadline",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.acceptSeats("ann", "bob")
				f.advanceClock(readyCheck)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonNoAnswer,
				seats: newSeatStates(
					model.SeatReleased,
					seatStates{"cat": model.SeatNoAnswer, "dan": model.SeatNoAnswer},
				),
				strikes: []string{"cat", "dan"},
			},
		},
		{
			name: "deadline is ahead of a node's watermark",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.conditions.Outages.ServedUntil = f.now.Add(time.Second)
				f.advanceClock(readyCheck)
			},
			expected: matchStatus{
				state: model.MatchForming,
				seats: newSeatStates(model.SeatOffered, nil),
			},
		},
		{
			name: "outage",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.recordOutage(time.Second)
				f.advanceClock(readyCheck)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonInterrupted,
				seats:  newSeatStates(model.SeatReleased, nil),
			},
		},
		{
			name: "stall of a ticket excuses only that ticket",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.acceptSeats("ann", "bob")
				f.recordStall(catTicketID, time.Second)
				f.advanceClock(readyCheck)
			},
			expected: matchStatus{
				state:   model.MatchDissolved,
				reason:  model.ReasonNoAnswer,
				seats:   newSeatStates(model.SeatReleased, seatStates{"dan": model.SeatNoAnswer}),
				strikes: []string{"dan"},
			},
		},
		{
			name: "stall of the match leaves time to retry",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.recordStall(matchID, readyCheck)
				f.advanceClock(readyCheck)
			},
			expected: matchStatus{
				state: model.MatchForming,
				seats: newSeatStates(model.SeatOffered, nil),
			},
		},
		{
			name: "no retry after a stall of the match",
			from: model.MatchForming,
			operations: func(f *matchFixture) {
				f.recordStall(matchID, readyCheck)
				f.advanceClock(readyCheck)
				f.advanceClock(readyCheck)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonInterrupted,
				seats:  newSeatStates(model.SeatReleased, nil),
			},
		},
		{
			name:    "replacement loses only its party",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("cat", "dan")
				f.addReplacement("eve", "fay")
				f.acceptSeats("fay")
				f.advanceClock(readyCheck)
			},
			expected: matchStatus{
				state:  model.MatchInProgress,
				isOpen: true,
				seats: newSeatStates(
					model.SeatConnected,
					seatStates{"cat": "", "dan": "", "eve": model.SeatNoAnswer, "fay": model.SeatReleased},
				),
				strikes: []string{"eve"},
			},
		},
	})
}

func TestMatch_ExpireStateDeadline(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "before server_timeout",
			from: model.MatchAllocating,
			operations: func(f *matchFixture) {
				f.advanceClock(serverTimeout - time.Millisecond)
			},
			expected: matchStatus{
				state: model.MatchAllocating,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
		{
			name: "server_timeout runs during an outage",
			from: model.MatchAllocating,
			operations: func(f *matchFixture) {
				f.recordOutage(time.Second)
				f.advanceClock(serverTimeout)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonNoServer,
				seats:  newSeatStates(model.SeatReleased, nil),
			},
		},
		{
			name: "before max_duration",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.advanceClock(maxDuration - time.Millisecond)
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, nil),
			},
		},
		{
			name: "max_duration",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.advanceClock(maxDuration)
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonMaxDuration,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
	})
}

func TestMatch_ExpireConnectDeadline(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "no-show opens the match",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.advanceClock(connectTimeout)
			},
			expected: matchStatus{
				state:   model.MatchReady,
				isOpen:  true,
				seats:   newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatNoShow}),
				strikes: []string{"dan"},
			},
		},
		{
			name: "no replacement",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.advanceClock(connectTimeout)
				f.advanceClock(replaceTimeout)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonNoShow,
				seats:  newSeatStates(model.SeatReleased, seatStates{"dan": ""}),
			},
		},
		{
			name:    "min_connected is met",
			from:    model.MatchReady,
			options: []option{withMinConnected},
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.advanceClock(connectTimeout + replaceTimeout)
			},
			expected: matchStatus{
				state:   model.MatchInProgress,
				seats:   newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatNoShow}),
				strikes: []string{"dan"},
			},
		},
		{
			name:    "min_connected is not met",
			from:    model.MatchReady,
			options: []option{withMinConnected},
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob")
				f.advanceClock(connectTimeout + replaceTimeout)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonNoShow,
				seats: newSeatStates(
					model.SeatReleased,
					seatStates{"cat": model.SeatNoShow, "dan": model.SeatNoShow},
				),
				strikes: []string{"cat", "dan"},
			},
		},
		{
			name:    "match waits for a replacement to connect",
			from:    model.MatchReady,
			options: []option{withoutReadyCheck},
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.advanceClock(connectTimeout)
				f.addReplacement("eve")
				f.advanceClock(replaceTimeout)
			},
			expected: matchStatus{
				state: model.MatchReady,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": "", "eve": model.SeatReserved}),
			},
		},
		{
			name: "outage restarts the timeout",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.recordOutage(time.Second)
				f.advanceClock(connectTimeout)
			},
			expected: matchStatus{
				state: model.MatchReady,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatReserved}),
			},
		},
		{
			name: "no strike after a stall of the server",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.recordStall(serverID, time.Second)
				f.advanceClock(connectTimeout + time.Second)
			},
			expected: matchStatus{
				state:  model.MatchReady,
				isOpen: true,
				seats:  newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatNoShow}),
			},
		},
	})
}

func TestMatch_ExpireUnreachedServer(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "no player connects",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.advanceClock(connectTimeout)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonNoShow,
				seats:  newSeatStates(model.SeatReleased, nil),
			},
		},
		{
			name: "ticket has no attempts left",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.conditions.ExhaustedTicketIDs = []int64{catTicketID}
				f.advanceClock(connectTimeout)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonNoShow,
				seats:  newSeatStates(model.SeatReleased, seatStates{"cat": model.SeatNoShow}),
			},
		},
		{
			name: "host is silent",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.conditions.IsHostSilent = true
				f.advanceClock(connectTimeout)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonServerLost,
				seats:  newSeatStates(model.SeatReleased, nil),
			},
		},
	})
}

func TestMatch_ExpireRejoinDeadline(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "within rejoin_grace",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
				f.advanceClock(rejoinGrace - time.Millisecond)
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatDisconnected}),
			},
		},
		{
			name: "after rejoin_grace",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
				f.advanceClock(rejoinGrace)
			},
			expected: matchStatus{
				state:   model.MatchInProgress,
				seats:   newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatLeft}),
				strikes: []string{"dan"},
			},
		},
		{
			name: "no strike if no player is connected",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers(initialPlayers...)
				f.advanceClock(rejoinGrace)
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonEverybodyLeft,
				seats:  newSeatStates(model.SeatLeft, nil),
			},
		},
		{
			name: "no strike if the host is silent",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
				f.conditions.IsHostSilent = true
				f.advanceClock(rejoinGrace)
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatLeft}),
			},
		},
		{
			name: "outage restarts the grace",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.disconnectPlayers("dan")
				f.recordOutage(time.Second)
				f.advanceClock(rejoinGrace)
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": model.SeatDisconnected}),
			},
		},
	})
}

func TestMatch_HasConnectFailure(t *testing.T) {
	cases := []struct {
		name                 string
		prepare              func(f *matchFixture)
		expectedFailure      bool
		expectedUnusedServer bool
	}{
		{"no player connects", func(*matchFixture) {}, true, true},
		{"one player connects", func(f *matchFixture) { f.connectPlayers("ann") }, false, false},
		{"outage", func(f *matchFixture) { f.recordOutage(time.Second) }, false, true},
		{"host is silent", func(f *matchFixture) { f.conditions.IsHostSilent = true }, false, false},
	}
	for _, testCase := range cases {
		t.Run(testCase.name, func(t *testing.T) {
			f := newMatchFixture(t, model.MatchReady)
			testCase.prepare(f)
			f.now = f.now.Add(2 * connectTimeout)

			require.Equal(t, testCase.expectedFailure, f.match.HasConnectFailure(f.getConditions()))
			require.Equal(t, testCase.expectedUnusedServer, f.advanceClock(0))
		})
	}
}

func TestMatch_ExtendedDeadlineIsWritten(t *testing.T) {
	f := newMatchFixture(t, model.MatchReady)
	f.recordOutage(connectTimeout)
	f.advanceClock(connectTimeout + replaceTimeout)

	require.Equal(t, formedAt.Add(2*connectTimeout), f.match.GetDueAt())
	require.True(t, f.match.FindSeat("ann").IsChanged)
}
