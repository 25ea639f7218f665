package fill_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

var anybody = model.Player{}

func TestAMatchWaitsToBeFullAndThenSettles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {size: 4, min_size: {10s: 2}}")
	for _, second := range []float64{0, 2, 4} {
		w.join(second, anybody)
	}
	require.Equal(t, []int{3}, sizes(w.first(10)))
	w.join(6, anybody)
	require.Equal(t, []int{4}, sizes(w.one(6)))
}

func TestShortTeamsAreEvenAndTheYoungestWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {count: 2, size: 5, min_size: {10s: 2}}")
	w.solos(0, 6, anybody)
	w.join(1, model.Player{ID: "late"})
	l := w.first(10)
	require.Equal(t, []int{3, 3}, sizes(l))
	require.NotContains(t, ids(l), "late")
}

func TestSquadsSettleForFewerTeams(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {name: squad, count: 25, size: 4, min_count: {30s: 10}}")
	for range 7 {
		w.join(0, anybody, anybody, anybody)
		w.join(0, anybody, anybody)
	}
	w.solos(1, 20, anybody)
	l := w.first(30)
	require.Len(t, l.Teams, 13)
	require.Equal(t, model.Team{Name: "squad_13", Size: 4}, l.Teams[12])
}

func TestPartiesArePackedEvenWhenTheNearestDoNotFit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {count: 2, size: 5}")
	for range 40 {
		w.join(0, anybody, anybody)
	}
	w.join(1, anybody, anybody, anybody)
	w.join(1, anybody, anybody, anybody)
	require.Len(t, w.one(1).Entries, 4)
}

func TestBotsTakeTheEmptySeats(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {count: 2, size: 3}, bots_after: 45s")
	w.join(0, anybody, anybody)
	require.Equal(t, []model.Team{{Name: "A", Size: 2, Bots: 1}, {Name: "B", Bots: 3}}, w.first(45).Teams)
	w.solos(30, 2, anybody)
	require.Equal(t, []model.Team{{Name: "A", Size: 2, Bots: 1}, {Name: "B", Size: 2, Bots: 1}}, w.first(45).Teams)
}

func TestRolesFallBackWithTheWait(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {size: 2, roles: {tank: 1, healer: 1}}, role_fallback_after: 20s")
	w.join(0, model.Player{ID: "flexible", Roles: []string{"healer", "tank"}})
	w.join(0, model.Player{ID: "fixed", Roles: []string{"healer"}})
	require.Equal(t, []string{"tank"}, entryOf(w.first(20), "flexible").Roles)

	w.join(19, model.Player{ID: "tank", Roles: []string{"tank"}})
	require.Equal(t, []string{"healer"}, entryOf(w.one(20), "flexible").Roles, "a first choice goes before a fallback")
}

func TestTeamsAreBalancedByTheRatingInEachRole(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {count: 2, size: 2, roles: {tank: 1, healer: 1}}, skill_band: 1000")
	for id, skills := range map[string][2]float64{"good tank": {1000, 1800}, "poor tank": {1900, 1200}} {
		w.join(
			0,
			model.Player{
				ID:         id,
				Skill:      skills[0],
				Roles:      []string{"tank"},
				RoleSkills: map[string]float64{"tank": skills[1]},
			},
		)
	}
	w.join(0, model.Player{ID: "good healer", Skill: 1800, Roles: []string{"healer"}})
	w.join(0, model.Player{ID: "poor healer", Skill: 1200, Roles: []string{"healer"}})
	l := w.one(0)
	require.Equal(t, entryOf(l, "good tank").Team, entryOf(l, "poor healer").Team)
	require.Zero(t, w.mode.MeasureQuality(l).Gap)
}

func TestUncertaintyWidensOnlyOnesOwnBand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {count: 2, size: 1}, skill_band: 50, deviation_weight: 1")
	w.join(0, model.Player{Skill: 1500, Deviation: 350})
	w.join(0, model.Player{ID: "known", Skill: 1700})
	w.none(0)
	w.join(0, model.Player{Skill: 1850, Deviation: 300})
	require.NotContains(t, ids(w.one(0)), "known")
}

func TestUncertainPlayersAreSpread(t *testing.T) {
	t.Parallel()
	for _, size := range []int{2, 16} {
		w := newWorld(t, "teams: {count: 2, size: "+map[int]string{2: "2", 16: "16"}[size]+"}, deviation_weight: 1")
		// The smallest gap would put all the new players on one team.
		w.solos(0, size/2, model.Player{Skill: 1480, Deviation: 350})
		w.solos(0, size/2, model.Player{Skill: 1520, Deviation: 350})
		w.solos(0, size, model.Player{Skill: 1500})
		var newOn [2]int
		for _, e := range w.one(0).Entries {
			if e.Ticket.Players[0].Deviation > 0 {
				newOn[e.Team]++
			}
		}
		require.Equal(t, newOn[0], newOn[1])
	}
}

func TestBackfillKeepsPartiesWholeAndTakesTheOldest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {count: 2, size: 4}")
	w.solos(0, 8, anybody)
	open := w.running(w.one(0), 0)
	var stayed []rules.Entry
	var kept [2]int
	for _, e := range open.Entries {
		kept[e.Team]++
		if kept[e.Team] <= 3 {
			stayed = append(stayed, e)
		}
	}
	open.Entries = stayed
	w.join(1, anybody, anybody)
	require.Nil(t, w.backfill(open, 1))
	for i, id := range []string{"first", "second", "third"} {
		w.join(float64(2+i), model.Player{ID: id})
	}
	require.Equal(t, map[int][]string{0: {"first"}, 1: {"second"}}, w.backfill(open, 5))
}

func TestBackfillEvensTheTeamsInTheRoleThatIsMissing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {count: 2, size: 2, roles: {tank: 1, healer: 1}}, skill_band: 300")
	w.join(0, model.Player{ID: "leaver", Skill: 1600, Roles: []string{"tank"}})
	w.join(0, model.Player{Skill: 1500, Roles: []string{"tank"}})
	w.join(0, model.Player{Skill: 1500, Roles: []string{"healer"}})
	w.join(0, model.Player{ID: "weak", Skill: 1400, Roles: []string{"healer"}})
	open := w.running(w.one(0), 0, "leaver")
	w.join(1, model.Player{ID: "healer", Skill: 1600, Roles: []string{"healer"}})
	w.join(2, model.Player{ID: "average", Skill: 1500, Roles: []string{"tank"}})
	w.join(3, model.Player{ID: "strong", Skill: 1590, Roles: []string{"tank"}})
	require.Equal(t, map[int][]string{entryOf(open, "weak").Team: {"strong"}}, w.backfill(open, 3))
}

func TestExcludedAndRemovedTicketsAreLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {count: 2, size: 1}")
	w.solos(0, 4, anybody)
	w.index.Remove(2)
	l := w.index.Begin(at(0)).SearchAround(w.waiting[0], func(t *rules.Ticket) bool { return t.ID == 3 })
	require.Equal(t, []string{"p1.0", "p4.0"}, ids(l))
}
