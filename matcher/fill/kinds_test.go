package fill_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

const duel = "teams: {count: 2, size: 1}"

func with(id, name string, value any) model.Player {
	return model.Player{ID: id, Attributes: has{name: value}}
}

func TestALapsedTicketTakesTheValueOfThoseWhoInsist(t *testing.T) {
	t.Parallel()
	w := newWorld(t, duel, "attributes: {language: {type: text}}, rules: [{same: language, until: 30s}]")
	w.join(0, with("a", "language", "fr"))
	w.join(25, with("b", "language", "en"))
	require.Equal(t, "same_language", w.mode.FindPairViolation(w.waiting[0], w.waiting[1], at(29)))
	require.Equal(t, map[string]string{"language": "en"}, w.first(30).Chosen)
}

func TestOverlapIsOfEverybodyAndBindsBackfill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {size: 3}, attributes: {maps: {type: list}}, rules: [{overlap: maps}]")
	w.join(0, with("a", "maps", []string{"dune", "reef", "mine"}))
	w.join(0, with("b", "maps", []string{"mine", "reef", "peak"}))
	w.join(0, with("c", "maps", []string{"peak", "dune"}))
	w.none(0)
	w.join(0, with("d", "maps", []string{"mine", "reef"}))
	l := w.one(0)
	require.Equal(t, "mine", l.Chosen["maps"])

	open := w.running(l, 0, "d")
	w.join(1, with("e", "maps", []string{"reef"}))
	require.Nil(t, w.backfill(open, 1))
	w.join(2, model.Player{ID: "any map"})
	require.Equal(t, map[int][]string{0: {"any map"}}, w.backfill(open, 2))
}

func TestARareValueIsFoundInADeepQueue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, duel, "attributes: {maps: {type: list}}, rules: [{overlap: maps}]")
	const maps = 3000
	for i := range 2 * maps {
		w.join(0, with("", "maps", []string{fmt.Sprint(i % maps)}))
	}
	require.Len(t, w.plan(0), maps)
}

func TestDistanceRelaxesForBoth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, duel, "attributes: {level: {type: number}}, rules: [{distance: level, max: {0s: 5, 10s: 25}}]")
	w.join(0, with("a", "level", 10))
	w.join(3, with("b", "level", 25))
	w.first(8)
}

func TestABlockHoldsBothWaysAndInBackfill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {size: 2}, attributes: {blocked: {type: list}}, rules: [{block: blocked}]")
	w.join(0, with("a", "blocked", []string{"b"}))
	w.join(0, model.Player{ID: "b"})
	w.none(500)
	w.join(1, model.Player{ID: "c"})
	l := w.one(1)
	require.Equal(t, []string{"a", "c"}, ids(l))

	open := w.running(l, 1, "c")
	w.join(2, with("d", "blocked", []string{"a"}))
	require.Nil(t, w.backfill(open, 500))
	w.join(3, model.Player{ID: "e"})
	require.Equal(t, map[int][]string{0: {"e"}}, w.backfill(open, 500))
}

func TestOnlyOnesOwnWaitLiftsAnOptOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, duel, "attributes: {input: {type: text}, mixes: {type: bool, default: true}}",
		"rules: [{crossplay: input, consent: mixes, until: 60s}]")
	w.join(0, with("mouse", "input", "mouse"))
	w.join(50, model.Player{Attributes: has{"input": "pad", "mixes": false}})
	w.first(110)
}

func TestRecentOpponentsFade(t *testing.T) {
	t.Parallel()
	for ago, wait := range map[float64]float64{0: 20, 300: 10, 450: 5} {
		w := newWorld(t, duel, "rules: [{avoid_recent: 10m, until: 20s}]")
		w.join(0, model.Player{ID: "a", Recent: []model.Opponent{{ID: "b", Ago: ago}}})
		w.join(0, model.Player{ID: "b"})
		w.first(wait)
		w.join(1, model.Player{ID: "c", Skill: 40})
		require.Equal(t, []string{"a", "c"}, ids(w.one(1)))
	}
}

func TestAnExpressionThatFailsOrLoopsTooOftenDoesNotHold(t *testing.T) {
	t.Parallel()
	for expression, detail := range map[string]string{
		"players[20].skill >= 0": "out of range",
		"all(players, all(players, all(players, all(players, .skill >= 0))))": "loops too often",
	} {
		w := newWorld(t, "teams: {size: 10}, rules: [{expr: '"+expression+"', until: 5s}]")
		w.solos(0, 10, anybody)
		require.ErrorContains(t, w.mode.Validate(w.first(5), at(0)), detail)
	}
}
