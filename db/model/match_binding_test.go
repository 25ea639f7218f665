package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

func TestMatch_BindServer(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "server with an integration",
			from: model.MatchAllocating,
			operations: func(f *matchFixture) {
				f.bindServer()
			},
			expected: matchStatus{
				state: model.MatchReady,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
		{
			name: "unmodified server starts at once",
			from: model.MatchAllocating,
			operations: func(f *matchFixture) {
				f.match.BindServer(f.now, model.ServerBinding{ServerID: serverID, Unmodified: true})
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, nil),
			},
		},
	})
}

func TestMatch_BindServerSetsConnectDeadlinesWithoutChangingSeats(t *testing.T) {
	f := newMatchFixture(t, model.MatchAllocating)
	f.advanceClock(time.Second)
	f.bindServer()

	for _, seat := range f.match.Seats {
		require.Equal(t, f.now.Add(connectTimeout), seat.Deadline)
		require.False(t, seat.IsChanged)
		require.True(t, f.match.IsJoinable(seat))
	}
	require.Equal(t, f.now.Add(connectTimeout), f.match.GetDueAt())
}

func TestMatch_UnmodifiedServerIsNeverBackfilled(t *testing.T) {
	f := newMatchFixture(t, model.MatchAllocating, withBackfill)
	f.match.BindServer(f.now, model.ServerBinding{ServerID: serverID, Unmodified: true})
	f.applyReport(model.Report{Left: []string{"dan"}, Backfill: new(true)})
	require.False(t, f.match.Open)
}

func TestMatch_AbortAllocation(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "allocating",
			from: model.MatchAllocating,
			operations: func(f *matchFixture) {
				f.match.AbortAllocation(f.now)
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonNoServer,
				seats:  newSeatStates(model.SeatReleased, nil),
			},
		},
		{
			name: "already bound",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.match.AbortAllocation(f.now)
			},
			expected: matchStatus{
				state: model.MatchReady,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
	})
}

func TestMatch_HandleServerLoss(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "ready",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.loseServer()
			},
			expected: matchStatus{
				state:  model.MatchDissolved,
				reason: model.ReasonServerLost,
				seats:  newSeatStates(model.SeatReleased, nil),
			},
		},
		{
			name: "in progress",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.loseServer()
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonServerLost,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
		{
			name: "already ended",
			from: model.MatchEnded,
			operations: func(f *matchFixture) {
				f.loseServer()
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  seatStates{},
			},
		},
	})
}
