package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

func TestNewMatch_AdvancesAsFarAsSettingsAllow(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name: "ready check",
			expected: matchStatus{
				state: model.MatchForming,
				seats: newSeatStates(model.SeatOffered, nil),
			},
		},
		{
			name:    "no ready check",
			options: []option{withoutReadyCheck},
			expected: matchStatus{
				state: model.MatchAllocating,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
		{
			name:    "private match skips the ready check",
			options: []option{withPrivateRoster},
			expected: matchStatus{
				state: model.MatchAllocating,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
		{
			name:    "no ready check and no fleet",
			options: []option{withoutReadyCheck, withoutFleet},
			expected: matchStatus{
				state:  model.MatchEnded,
				reason: model.ReasonFinished,
				seats:  newSeatStates(model.SeatPlayed, nil),
			},
		},
		{
			name:    "no fleet, held until the result",
			options: []option{withoutReadyCheck, withoutFleet, withHoldUntilResult},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatReserved, nil),
			},
		},
	})
}

func TestMatch_AddTickets(t *testing.T) {
	runTransitionCases(t, []transitionCase{
		{
			name:    "replacement gets the ready check",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.addReplacement("eve")
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": "", "eve": model.SeatOffered}),
			},
		},
		{
			name:    "replacement without a ready check",
			from:    model.MatchInProgress,
			options: []option{withBackfill, withoutReadyCheck},
			operations: func(f *matchFixture) {
				f.removePlayers("dan")
				f.addReplacement("eve")
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": "", "eve": model.SeatReserved}),
			},
		},
		{
			name:    "match stays open while a seat is empty",
			from:    model.MatchInProgress,
			options: []option{withBackfill},
			operations: func(f *matchFixture) {
				f.removePlayers("cat", "dan")
				f.addReplacement("eve")
			},
			expected: matchStatus{
				state:  model.MatchInProgress,
				isOpen: true,
				seats:  newSeatStates(model.SeatConnected, seatStates{"cat": "", "dan": "", "eve": model.SeatOffered}),
			},
		},
		{
			name:    "replacement for a no-show starts the match",
			from:    model.MatchReady,
			options: []option{withoutReadyCheck},
			operations: func(f *matchFixture) {
				f.connectPlayers("ann", "bob", "cat")
				f.advanceClock(connectTimeout)
				f.addReplacement("eve")
				f.connectPlayers("eve")
			},
			expected: matchStatus{
				state: model.MatchInProgress,
				seats: newSeatStates(model.SeatConnected, seatStates{"dan": "", "eve": model.SeatConnected}),
			},
		},
	})
}

func TestNewMatch_SeatHasRoleSkillAndPing(t *testing.T) {
	withRoles := func(proposal *model.Proposal) {
		proposal.Datacenter = "fra"
		catTicket := &proposal.Tickets[1]
		catTicket.Roles = []string{"tank"}
		catTicket.Players[0].Skill = 1000
		catTicket.Players[0].RoleSkills = map[string]float64{"tank": 1200}
		catTicket.Players[0].Pings = []model.Ping{{Datacenter: "ams", Ms: 5}, {Datacenter: "fra", Ms: 20.6}}
	}
	match := newMatchFixture(t, model.MatchForming, withRoles).match

	seat := match.FindSeat("cat")
	require.Equal(t, "tank", seat.Role)
	require.Equal(t, 1200.0, seat.Skill)
	require.EqualValues(t, 21, seat.PingMs)
	require.EqualValues(t, model.NoPing, match.FindSeat("ann").PingMs)
	require.Equal(t, 2, match.FindSeat("ann").PartySize)
}

func TestMatch_CanBackfillOnlyAtThePlannedRevision(t *testing.T) {
	f := newMatchFixture(t, model.MatchInProgress, withBackfill)
	require.False(t, f.match.CanBackfill(&model.Proposal{Revision: f.match.Revision}), "the match is full")

	f.removePlayers("dan")
	proposal := &model.Proposal{Revision: f.match.Revision}
	require.True(t, f.match.CanBackfill(proposal))

	f.removePlayers("cat")
	require.False(t, f.match.CanBackfill(proposal))
}
