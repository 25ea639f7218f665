package wenglin

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	standard = Model{Beta: 25.0 / 6}
	newcomer = Rating{25, 25.0 / 3}
)

func newSoloTeams(placings ...int) (teams []Team) {
	for _, placing := range placings {
		teams = append(teams, Team{Players: []Rating{newcomer}, Placing: placing})
	}
	return teams
}

func requireClose(t *testing.T, want, got [][]Rating, within float64) {
	t.Helper()
	for i := range want {
		for j := range want[i] {
			require.InDelta(t, want[i][j].Skill, got[i][j].Skill, within, "skill %d of team %d", j, i)
			require.InDelta(t, want[i][j].Deviation, got[i][j].Deviation, within, "deviation %d of team %d", j, i)
		}
	}
}

// The figures are those in the README of openskill.js, which has no tau.
func TestThePublishedExamples(t *testing.T) {
	requireClose(t, [][]Rating{{{28.67, 8.07}, {33.83, 5.06}}, {{43.07, 2.42}, {23.15, 6.14}}}, standard.Rate([]Team{
		{[]Rating{newcomer, {32.444, 5.123}}, 1}, {[]Rating{{43.381, 2.421}, {25.188, 6.211}}, 2},
	}), 0.005)
	requireClose(
		t,
		[][]Rating{{{20.963, 8.084}}, {{27.795, 8.263}}, {{24.689, 8.084}}, {{26.553, 8.179}}},
		standard.Rate(newSoloTeams(4, 1, 3, 2)),
		0.0005,
	)
	requireClose(
		t,
		[][]Rating{{{24.689, 8.179}}, {{22.826, 8.179}}, {{24.689, 8.179}}, {{27.795, 8.263}}},
		standard.Rate(newSoloTeams(2, 4, 2, 1)),
		0.0005,
	)
}

func TestAnyScaleGivesTheSameUpdate(t *testing.T) {
	rate := func(zero, unit float64) [][]Rating {
		on := func(skill, deviation float64) Rating { return Rating{zero + skill*unit, deviation * unit} }
		rated := Model{
			Beta: 4 * unit,
			Tau:  0.1 * unit,
		}.Rate(
			[]Team{{[]Rating{on(30, 5)}, 2}, {[]Rating{on(20, 8), on(25, 3), on(28, 6)}, 1}},
		)
		for _, team := range rated {
			for i, p := range team {
				team[i] = Rating{(p.Skill - zero) / unit, p.Deviation / unit}
			}
		}
		return rated
	}
	requireClose(t, rate(0, 1), rate(-5000, 60), 1e-9)
	requireClose(t, rate(0, 1), rate(1e6, 0.01), 1e-6)
	require.Less(t, rate(0, 1)[0][0].Skill, 30.0)
}

func TestAnAbsurdUpsetStaysFinite(t *testing.T) {
	rated := standard.Rate([]Team{{[]Rating{{-1e9, 1}}, 1}, {[]Rating{{1e9, 1}}, 2}})
	require.Greater(t, rated[0][0].Skill, -1e9)
	require.Less(t, rated[1][0].Skill, 1e9)
	require.False(t, math.IsNaN(rated[0][0].Deviation))
}

func TestADrawOfEqualsMovesNoSkill(t *testing.T) {
	for _, team := range standard.Rate(newSoloTeams(1, 1)) {
		require.InDelta(t, newcomer.Skill, team[0].Skill, 1e-12)
		require.Less(t, team[0].Deviation, newcomer.Deviation)
	}
}
