package fill_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
)

// These games have between them every limit in the examples of FlexMatch's guide.

func pinging(ms float64) []model.Ping {
	return []model.Ping{{Datacenter: "fra", Ms: ms}}
}

func TestEvenTeamsOfFourToEightWithAGapThatWidens(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: [{name: pirates, size: 8, min_size: 4}, {name: navy, size: 8, min_size: 4}]",
		"skill_band: 1e9, max_team_gap: {0s: 20, 5s: 100, 15s: 200}")
	w.join(0, model.Player{Skill: 400})
	w.solos(0, 7, anybody)
	require.Equal(t, []int{4, 4}, sizes(w.first(5)))
	w.solos(1, 5, anybody)
	require.Equal(t, []int{6, 6}, sizes(w.one(5)))
}

func TestHuntersAndADragonStrongEnoughForThem(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		"skill_band: 1e9, attributes: {wanted: {type: number, default: 0}}",
		"teams: [{name: hunters, size: 5, min_size: {30s: 4, 60s: 3}, roles: {hunter: 5}}, {name: dragon, size: 1, roles: {dragon: 1}}]",
		"rules: [{expr: 'team.dragon[0].skill >= max(map(team.hunters, .wanted))'}]",
	)
	w.solos(0, 3, model.Player{Roles: []string{"hunter"}, Attributes: has{"wanted": 50}})
	w.join(0, model.Player{ID: "whelp", Skill: 40, Roles: []string{"dragon"}})
	w.none(60)
	w.join(0, model.Player{ID: "wyrm", Skill: 90, Roles: []string{"dragon"}})
	l := w.first(60)
	require.Equal(t, "dragon", l.Teams[entryOf(l, "wyrm").Team].Name)
	require.Equal(t, []int{3, 1}, sizes(l))
}

func TestThreeCloseTeamsWithFewHealersAndAPingThatWidens(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		"teams: {count: 3, size: 5, min_size: 3}, max_size_gap: 1, skill_band: 1e9, max_ping: {0s: 50, 10s: 100, 20s: 150}",
		"attributes: {classes: {type: list, default: [squire]}}",
		"rules: [{limit: classes, value: healer, max: 5}",
		"{expr: 'all(teams, abs(mean(map(#, .skill)) - mean(map(players, .skill))) <= 10)'}]",
	)
	w.solos(0, 9, model.Player{Pings: pinging(30), Attributes: has{"classes": []string{"healer", "squire"}}})
	w.solos(0, 3, model.Player{Pings: pinging(30)})
	w.join(0, model.Player{Pings: pinging(30), Skill: 500})
	w.solos(0, 2, model.Player{Pings: []model.Ping{{Datacenter: "lon", Ms: 20}, {Datacenter: "fra", Ms: 100}}})
	require.Equal(t, []int{4, 3, 3}, sizes(w.first(10)))
}

func TestASharedPlaylistAndMapAmongSimilarVeterans(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		"teams: {count: 2, size: 3}",
		"attributes: {playlists: {type: list, default: [race, derby]}, tracks: {type: list, default: [oval]}, hours: {type: number, default: 50}}",
		"rules: [{overlap: playlists}, {overlap: tracks}, {distance: hours, max: 20, until: 10s}]",
	)
	w.solos(0, 5, with("", "tracks", []string{"canyon", "oval"}))
	w.join(0, with("no shared playlist", "playlists", []string{"drift"}))
	w.join(
		0,
		model.Player{
			Attributes: has{"playlists": []string{"derby"}, "tracks": []string{"oval", "canyon"}, "hours": 900},
		},
	)
	require.Equal(t, map[string]string{"playlists": "derby", "tracks": "canyon"}, w.first(10).Chosen)
}

func TestEverybodyWantsToFaceEverybodyElsesFighter(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {size: 3}, attributes: {fighter: {type: text}, faces: {type: list}}",
		"rules: [{expr: 'player.fighter in other.faces', until: 15s}]")
	fighter := func(name string, faces ...string) model.Player {
		return model.Player{ID: name, Attributes: has{"fighter": name, "faces": faces}}
	}
	w.join(0, fighter("ox", "cat", "owl", "eel"))
	w.join(0, fighter("cat", "ox", "owl", "eel"))
	w.join(0, fighter("eel", "ox"))
	w.first(15)
	w.join(1, fighter("owl", "ox", "cat"))
	require.Equal(t, []string{"cat", "owl", "ox"}, ids(w.one(1)))
}

func TestTheSameBoardAndClockWithDifferentArmies(t *testing.T) {
	t.Parallel()
	w := newWorld(
		t,
		duel,
		"attributes: {clock: {type: text, default: blitz}, board: {type: number, default: 1}, army: {type: number}}",
		"rules: [{same: clock}, {same: board}, {limit: army, max: 1}]",
	)
	w.join(0, with("a", "army", 1))
	w.join(0, with("mirror", "army", 1))
	w.join(0, model.Player{Attributes: has{"army": 2, "board": 2}})
	w.join(0, model.Player{Attributes: has{"army": 2, "clock": "daily"}})
	w.none(100)
	w.join(1, with("b", "army", 2))
	require.Equal(t, []string{"a", "b"}, ids(w.one(1)))
}

func TestAFreeForAllOfUpToTwoHundred(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "teams: {size: 200, min_size: {0s: 175, 10s: 150, 15s: 100}}, max_ping: 150")
	w.solos(0, 120, model.Player{Pings: pinging(140)})
	require.Equal(t, []int{120}, sizes(w.first(15)))
	w.solos(0, 100, model.Player{Pings: pinging(20)})
	require.Equal(t, []int{200}, sizes(w.one(0)))
}

func TestTenBalancedWarbandsAndFiveGiants(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "skill_band: 1e9, max_ping: 150, max_size_gap: 1",
		"teams: [{name: giants, size: 5}, {name: warband, count: 10, size: 15, min_size: {0s: 12, 15s: 10, 20s: 8}}]")
	for i := range 109 {
		w.join(0, model.Player{Skill: float64(i * i % 50)})
	}
	l := w.first(15)
	require.Equal(t, []int{5, 11, 11, 11, 11, 10, 10, 10, 10, 10, 10}, sizes(l))
	ratings := w.mode.MeasureQuality(l).TeamRatings
	require.Less(t, slices.Max(ratings)-slices.Min(ratings), 1.0)
}
