package config_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
)

func TestParse_ErrorsNameTheLineKeyAndCause(t *testing.T) {
	t.Parallel()
	const header = `modes:
  game:
    attributes: {level: {type: number}, hero: {type: text}, maps: {type: list}}
    `
	const rulePrefix = "teams: {count: 2, size: 2}\n    rules:\n      - "
	for _, test := range []struct{ source, expectedError string }{
		{
			"teams: {count: 2, size: 5, roles: {tank: 1, damage: 2}}",
			"f:4: modes.game.teams.roles: the roles add up to 3, and the team has 5 seats",
		},
		{`teams: {size: "2"}`, "expected a whole number, not the text `2`"},
		{"teams:\n      count:\u00a02\n      size: 1", "a plain space after it"},
		{"teams: {count: 3, size: 70}", "for 1 to 200 players"},
		{"teams: {count: 4294967296, size: 4294967296}", "for 1 to 200 players"},
		{"teams: {count: 2, sise: 5}", `unknown key "sise"`},
		{"teams: [{name: a, size: 1}, {name: a, size: 2}]", "f:4: modes.game.teams[1].name: two teams are named a"},
		{"teams: [{size: 1, roles: {x: 1}}, {size: 2}]", "roles for every team or for none"},
		{"teams: {size: 4, min_size: 5}", "must be from 1 to the size, 4"},
		{"teams: {size: 4, min_size: {5s: 2, 9s: 3}}", "the schedule narrows"},
		{"teams: {size: 4, min_size: 1.5}", "a whole number"},
		{"teams: {size: 4}\n    bots_after: 1h", "f:5: modes.game.bots_after: no ticket waits 1h0m0s"},
		{"teams: {size: 4}\n    skill_band: {0s: 90, 5s: 50}", "f:5: modes.game.skill_band: the schedule narrows"},
		{"teams: {size: 4}\n    party_rating: lowest", "expected mean, highest"},
		{"teams: {size: 4}\n    ready_check: 10", "a duration with its unit"},
		{"teams: {size: 4}\n\tfairness: 1", "tab"},
		{
			rulePrefix + "{same: dialect}",
			`f:6: modes.game.rules[0].same: there is no attribute "dialect"; ` +
				"declare it under attributes, which has hero, level, maps",
		},
		{rulePrefix + "{overlap: hero}", "hero has type text"},
		{rulePrefix + "{same: hero, block: maps}", "exactly one of"},
		{rulePrefix + "{distance: level}", "distance needs max"},
		{rulePrefix + "{same: hero, max: 3}", "does not apply to same"},
		{rulePrefix + "{same: hero, lapses: 3s}", `unknown key "lapses"`},
		{rulePrefix + "{same: hero}\n      - {limit: hero, max: 1}", "f:7: modes.game.rules[1]: contradicts"},
		{rulePrefix + "{avoid_recent: 5m}", "avoid_recent needs until"},
		{rulePrefix + "{expr: 'player.level + 1'}", "f:6: modes.game.rules[0].expr: must be a condition"},
		{rulePrefix + "{expr: 'player.hero > 3'}", "mismatched types"},
		{rulePrefix + "{expr: 'player.rank > 3'}", "rank"},
		{rulePrefix + "{expr: 'all(players, .rank > 3)'}", "rank"},
		{rulePrefix + "{expr: 'len(team.red) > 0'}", "red"},
		{rulePrefix + "{expr: 'player.level < len(players)'}", "split it into two rules"},
		{rulePrefix + "{expr: 'all(1..99999, # != player.level)'}", "its cost is unbounded"},
		{rulePrefix + `{expr: 'repeat(player.hero, 99999) != ""'}`, "repeat"},
		{rulePrefix + "{expr: '" + strings.Repeat("1+", 200) + "1 > wait'}", "maximum allowed nodes"},
	} {
		_, err := config.Parse("f", []byte(header+test.source))
		assert.ErrorContains(t, err, test.expectedError, "%.80s", test.source)
	}
}

func TestParse_ValidatesAttributes(t *testing.T) {
	t.Parallel()
	for source, expected := range map[string]string{
		"a: {type: string}":                  "expected text, number, bool or list",
		"a: {type: number, default: high}":   "must be a number",
		"a: {type: list, default: [1]}":      "must be a list",
		"a: {type: text, stated_by: client}": "expected player or backend",
		"skill: {type: number}":              "choose another name",
	} {
		_, err := config.Parse("f", []byte("modes: {game: {teams: {size: 2}, attributes: {"+source+"}}}"))
		require.ErrorContains(t, err, expected)
	}
}

func TestParse_RejectsMappingWithTooManyKeys(t *testing.T) {
	t.Parallel()
	source := []byte("modes:\n")
	for i := range config.MaxKeys + 1 {
		source = fmt.Appendf(source, "  m%d:\n", i)
	}
	_, err := config.Parse("f", source)
	require.ErrorContains(t, err, "the limit is 1000")
}

func TestParse_AcceptsByteOrderMarkAndCRLF(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../../muster.yaml")
	require.NoError(t, err)
	expected, err := config.Parse("f", source)
	require.NoError(t, err)

	windowsSource := "\uFEFF" + strings.ReplaceAll(string(source), "\n", "\r\n")
	actual, err := config.Parse("f", []byte(windowsSource))
	require.NoError(t, err)
	require.Equal(t, expected.Modes, actual.Modes)
}

func TestSchedule_InterpolatesAndWaitToReachInverts(t *testing.T) {
	t.Parallel()
	schedule := config.Schedule{{After: 2 * time.Second, Value: 50}, {After: 12 * time.Second, Value: 450}}
	valueByWait := map[time.Duration]float64{0: 50, 2 * time.Second: 50, 7 * time.Second: 250, time.Hour: 450}
	for wait, expected := range valueByWait {
		require.InDelta(t, expected, schedule.At(wait), 1e-9)
	}
	require.Equal(t, 7*time.Second, schedule.WaitToReach(250))
	require.Equal(t, config.Never, schedule.WaitToReach(451))
}

func TestParse_KeyWithoutValueKeepsDefault(t *testing.T) {
	t.Parallel()
	const mode = "modes:\n  duel:\n    teams: {count: 2, size: 2}\n"
	expected, err := config.Parse("f", []byte(mode))
	require.NoError(t, err)
	const emptyKeys = `
    skill_band:
    max_ping:
    max_team_gap:
    ticket_timeout:
cooldowns:
  steps:
players:
`
	actual, err := config.Parse("f", []byte(mode+emptyKeys))
	require.NoError(t, err)
	require.Equal(t, expected, actual)

	withoutCooldowns, err := config.Parse("f", []byte(mode+"cooldowns: {steps: []}"))
	require.NoError(t, err)
	require.Empty(t, withoutCooldowns.Cooldowns.Steps)
}

func TestParse_RejectsAmbiguousIntegers(t *testing.T) {
	t.Parallel()
	const mode = "modes: {duel: {teams: {count: 2, size: 1}}}\n"
	for source, key := range map[string]string{
		mode + "history: {retention_days: 1.095}":                 "f:2: history.retention_days",
		mode + "history: {retention_days: 030}":                   "f:2: history.retention_days",
		mode + "fleets: {arena: {max_servers: 1.000}}":            "f:2: fleets.arena.max_servers",
		"modes: {duel: {teams: {size: 2.5}}}":                     "f:1: modes.duel.teams.size",
		"modes: {duel: {teams: [{size: 1, roles: {tank: 1.5}}]}}": "f:1: modes.duel.teams[0].roles.tank",
		"modes: {duel: {teams: {size: 2}, min_connected: 0.8}}":   "f:1: modes.duel.min_connected",
	} {
		_, err := config.Parse("f", []byte(source))
		require.ErrorContains(t, err, key+": expected a whole number")
	}
}
