package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

func TestMatch_ApplyResult(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "ready",
			from: model.MatchReady,
			operations: func(f *matchFixture) {
				f.applyResult(redWins)
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
		{
			name: "in progress",
			from: model.MatchInProgress,
			operations: func(f *matchFixture) {
				f.applyResult(redWins)
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
		{
			name:    "held until the result",
			from:    model.MatchInProgress,
			options: []option{withoutFleet, withHoldUntilResult},
			operations: func(f *matchFixture) {
				f.applyResult(redWins)
			},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
	})
}

func TestMatch_ApplyResultKeepsTheFirstResult(t *testing.T) {
	f := newMatchFixture(t, model.MatchEnded)
	require.Nil(t, f.match.Placings)

	f.applyResult(blueWins)
	require.True(t, f.match.HasNewResult)

	f.applyResult(blueWins)
	require.False(t, f.match.HasNewResult)

	f.applyResult(model.Result{})
	requireErrorCode(t, model.CodeMatchOver, f.tryResult(redWins))
	require.Equal(t, []int16{2, 1}, f.match.Placings)
}

func TestMatch_ApplyResultRejectsDissolvedMatch(t *testing.T) {
	f := newMatchFixture(t, model.MatchForming)
	f.declineSeat("ann")
	requireErrorCode(t, model.CodeMatchOver, f.tryResult(redWins))
}

func TestMatch_ApplyResultRejectsWithoutChange(t *testing.T) {
	cases := []struct {
		name     string
		state    model.MatchState
		placings map[string]int
		expected model.Code
	}{
		{"forming", model.MatchForming, nil, model.CodeWrongState},
		{"allocating", model.MatchAllocating, nil, model.CodeWrongState},
		{"missing team", model.MatchInProgress, map[string]int{"red": 1}, model.CodeInvalid},
		{"unknown team", model.MatchInProgress, map[string]int{"red": 1, "blue": 2, "green": 2}, model.CodeInvalid},
		{"placing below 1", model.MatchInProgress, map[string]int{"red": 0, "blue": 1}, model.CodeInvalid},
		{"placing above the team count", model.MatchInProgress, map[string]int{"red": 1, "blue": 3}, model.CodeInvalid},
	}
	for _, testCase := range cases {
		t.Run(testCase.name, func(t *testing.T) {
			f := newMatchFixture(t, testCase.state)
			requireErrorCode(t, testCase.expected, f.tryResult(model.Result{Placings: testCase.placings}))
			require.Equal(t, f.match.Stored, f.match.GetSummary())
		})
	}
}
