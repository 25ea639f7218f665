package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

func TestMatch_RosterOfEndedMatchHasOnlyThoseWhoPlayed(t *testing.T) {
	f := newMatchFixture(t, model.MatchInProgress, withBackfill)
	f.removePlayers("dan")
	f.addReplacement("eve")
	f.applyReport(model.Report{Left: []string{"cat"}, Ended: &redWins})

	var playerIDs []string
	for _, seat := range f.match.Roster() {
		playerIDs = append(playerIDs, seat.PlayerID)
	}
	require.ElementsMatch(t, []string{"ann", "bob", "cat"}, playerIDs)
}

func TestMatch_HasInitialRosterUntilASeatIsVacated(t *testing.T) {
	f := newMatchFixture(t, model.MatchInProgress, withBackfill)
	require.True(t, f.match.HasInitialRoster())

	f.removePlayers("dan")
	require.False(t, f.match.HasInitialRoster())

	f.addReplacement("eve")
	require.False(t, f.match.HasInitialRoster())
}

func TestMatch_HostPlayerIDHasTheLowestMeasuredPing(t *testing.T) {
	match := newMatchFixture(t, model.MatchEnded, withoutFleet).match
	match.Vacated[1].PingMs = 40
	match.Vacated[2].PingMs = 20
	require.Equal(t, match.Vacated[2].PlayerID, match.HostPlayerID())

	require.Empty(t, newMatchFixture(t, model.MatchReady).match.HostPlayerID(), "a match with a fleet has no host")
}
