package fill_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

const attributes = `attributes: {language: {type: text}, maps: {type: list}, level: {type: number}, hero: {type: text},
  blocked: {type: list}, platform: {type: text}, crossplay: {type: bool}}`

var shapes = []string{
	"teams: {count: 2, size: 1}",
	"teams: {count: 2, size: 2}",
	"teams: {count: 2, size: 3}, deviation_weight: 1, party_rating: 0.5",
	"teams: {count: 3, size: 2}, max_team_gap: 60",
	"teams: {size: 4, min_size: {10s: 2}}",
	"teams: {count: 2, size: 3, min_size: {10s: 2}}",
	"teams: {count: 3, size: 2, min_size: 1, min_count: {15s: 2}}, max_size_gap: 1",
	"teams: {count: 2, size: 2}, bots_after: 25s",
	"teams: [{name: hunters, size: 3, min_size: {20s: 2}}, {name: monster, size: 1}], max_team_gap: 80",
	"teams: {count: 2, size: 2, roles: {tank: 1, healer: 1}}",
	"teams: {count: 2, size: 3, min_size: {20s: 2}, roles: {tank: 1, healer: 2}}",
}

// seat is a player as the oracles see one.
type seat struct {
	*model.Player
	entry rules.Entry
	wait  float64
}

func (s seat) list(name string) []string {
	return s.Attributes[name].([]string) //nolint:errcheck // set by randomPlayer
}

// kinds pairs each rule with a second, naive statement of it.
var kinds = []struct {
	rule  string
	holds func(seats []seat) bool
}{
	{"{same: language, until: 20s}", eachPair(func(a, b seat) bool {
		return a.Attributes["language"] == b.Attributes["language"] || max(a.wait, b.wait) >= 20
	})},
	{
		"{same: platform}",
		eachPair(func(a, b seat) bool { return a.Attributes["platform"] == b.Attributes["platform"] }),
	},
	{"{overlap: maps}", func(seats []seat) bool {
		return slices.ContainsFunc([]string{"x", "y", "z"}, func(name string) bool {
			return !slices.ContainsFunc(seats, func(s seat) bool {
				return len(s.list("maps")) > 0 && !slices.Contains(s.list("maps"), name)
			})
		})
	}},
	{"{distance: level, max: {0s: 2, 30s: 8}}", eachPair(func(a, b seat) bool {
		return math.Abs(meanLevel(a.entry.Ticket)-meanLevel(b.entry.Ticket)) <= 2+6*min(a.wait, b.wait, 30)/30+1e-9
	})},
	{"{limit: hero, max: 1}", eachPair(func(a, b seat) bool { return a.Attributes["hero"] != b.Attributes["hero"] })},
	{"{block: blocked}", eachPair(func(a, b seat) bool {
		return a.entry.Ticket == b.entry.Ticket || !slices.Contains(a.list("blocked"), b.ID)
	})},
	{"{crossplay: platform, consent: crossplay}", eachPair(func(a, b seat) bool {
		return a.Attributes["crossplay"] == true || a.Attributes["platform"] == b.Attributes["platform"]
	})},
	{"{avoid_recent: 100s, until: 30s}", eachPair(func(a, b seat) bool {
		return a.entry.Ticket == b.entry.Ticket || a.Recent[0].ID != b.ID ||
			max(a.wait, b.wait) >= 30*(1-a.Recent[0].Ago/100)-1e-6
	})},
	{"{expr: 'player.level + other.level != 7'}", eachPair(func(a, b seat) bool {
		return a.entry.Ticket == b.entry.Ticket || level(a.Player)+level(b.Player) != 7
	})},
	{"{expr: 'all(teams, count(#, .level > 4) <= 1)'}", eachPair(func(a, b seat) bool {
		return a.entry.Team != b.entry.Team || min(level(a.Player), level(b.Player)) <= 4
	})},
}

func level(p *model.Player) float64 {
	return p.Attributes["level"].(float64) //nolint:errcheck // set by randomPlayer
}

func meanLevel(t *rules.Ticket) (mean float64) {
	for i := range t.Players {
		mean += level(&t.Players[i]) / float64(len(t.Players))
	}
	return mean
}

func eachPair(holds func(a, b seat) bool) func([]seat) bool {
	return func(seats []seat) bool {
		for i, a := range seats {
			for j, b := range seats {
				if i != j && !holds(a, b) {
					return false
				}
			}
		}
		return true
	}
}

func pick[T any](r *rand.Rand, from ...T) T {
	return from[r.IntN(len(from))]
}

func randomPlayer(r *rand.Rand, tickets int) model.Player {
	somebody := func() string { return fmt.Sprintf("p%d.0", 1+r.IntN(tickets)) }
	return model.Player{
		Skill:     float64(1400 + 10*r.IntN(20)),
		Deviation: pick(r, 0., 0, 100),
		Pings: pick(
			r,
			nil,
			[]model.Ping{{Datacenter: "fra", Ms: 20}, {Datacenter: "lon", Ms: 70}},
			[]model.Ping{{Datacenter: "fra", Ms: 70}, {Datacenter: "lon", Ms: 20}},
		),
		Roles:      pick(r, nil, []string{"tank"}, []string{"healer"}, []string{"healer", "tank"}),
		RoleSkills: pick(r, nil, map[string]float64{"tank": 1550}),
		Recent:     []model.Opponent{{ID: somebody(), Ago: float64(r.IntN(100))}},
		Attributes: has{
			"language":  pick(r, "en", "en", "en", "fr"),
			"level":     float64(r.IntN(7)),
			"hero":      fmt.Sprint(r.IntN(12)),
			"maps":      pick(r, []string{}, []string{"x"}, []string{"y", "x"}, []string{"z", "y"}),
			"blocked":   []string{somebody()},
			"platform":  pick(r, "pc", "pc", "pc", "pad"),
			"crossplay": r.IntN(4) > 0,
		},
	}
}

// randomWorld has up to two rules, and tickets that came in the first 30 seconds.
func randomWorld(t *testing.T, seed uint64, tickets int) (w *world, check func(*rules.MatchProposal)) {
	r := rand.New(rand.NewPCG(seed, 1))
	chosen := r.Perm(len(kinds))[:r.IntN(3)]
	var listed []string
	for _, kind := range chosen {
		listed = append(listed, kinds[kind].rule)
	}
	w = newWorld(
		t,
		pick(r, shapes...),
		"skill_band: {0s: 60, 30s: 200}",
		attributes,
		"rules: ["+strings.Join(listed, ",")+"]",
	)
	for i := range tickets {
		players := make([]model.Player, pick(r, 1, 1, 1, 2, 2, 3))
		for j := range players {
			players[j] = randomPlayer(r, tickets)
		}
		if ticket, err := w.admit(float64(30*i/tickets), players...); err == nil {
			w.add(ticket)
		}
	}
	return w, func(l *rules.MatchProposal) {
		require.NoError(t, w.mode.Validate(l, at(30)), "seed %d", seed)
		var seats []seat
		for _, e := range l.Entries {
			for i := range e.Ticket.Players {
				seats = append(seats, seat{&e.Ticket.Players[i], e, e.Wait(at(30)).Seconds()})
			}
		}
		for _, kind := range chosen {
			require.True(t, kinds[kind].holds(seats), "seed %d breaks %s", seed, kinds[kind].rule)
		}
	}
}

// everySeating offers each way to seat some of the tickets in a lobby, with every team and role, until one is valid.
func everySeating(
	mode *rules.Mode,
	l rules.MatchProposal,
	tickets []*rules.Ticket,
	valid func(rules.MatchProposal) bool,
) bool {
	if len(tickets) == 0 {
		return valid(l)
	}
	t := tickets[0]
	for team, free := range l.Vacancies() {
		for _, roles := range everyCast(mode, len(t.Players)) {
			grown := l
			grown.Entries = append(slices.Clip(l.Entries), rules.Entry{Ticket: t, Team: team, Roles: roles})
			if free >= len(t.Players) && (roles == nil || slices.Min(mode.FreeSeats(&grown, team)) >= 0) &&
				everySeating(mode, grown, tickets[1:], valid) {
				return true
			}
		}
	}
	return everySeating(mode, l, tickets[1:], valid)
}

func everyCast(mode *rules.Mode, players int) (casts [][]string) {
	if mode.Roles == nil || players == 0 {
		return [][]string{nil}
	}
	for _, rest := range everyCast(mode, players-1) {
		for _, role := range mode.Roles {
			casts = append(casts, append(slices.Clip(rest), role))
		}
	}
	return casts
}

// validAsSeated sizes the teams to those who sit on them, and asks only the validator.
func validAsSeated(mode *rules.Mode, l rules.MatchProposal, now time.Time) bool {
	if len(l.Entries) == 0 {
		return false
	}
	free := l.Vacancies()
	bots := mode.PhaseAt(l.OldestEntry().Wait(now)).Bots
	l.Teams = slices.Clone(l.Teams)
	for i := range l.Teams {
		l.Teams[i].Size -= free[i]
		if bots {
			l.Teams[i].Bots = free[i]
		}
	}
	for !bots && l.Teams[len(l.Teams)-1].Size == 0 {
		l.Teams = l.Teams[:len(l.Teams)-1]
	}
	return slices.ContainsFunc([]string{"fra", "lon"}, func(datacenter string) bool {
		l.Datacenter = datacenter
		return mode.Validate(&l, now) == nil
	})
}

func TestAMatchIsFoundWheneverBruteForceFindsOne(t *testing.T) {
	t.Parallel()
	const worlds = 1000
	matched := 0
	for seed := range uint64(worlds) {
		w, check := randomWorld(t, seed, 3+int(seed%6))
		proposals := w.plan(30)
		for _, l := range proposals {
			check(l)
		}
		if len(proposals) > 0 {
			matched++
			continue
		}
		exists := everySeating(
			w.mode,
			rules.MatchProposal{Setup: model.Setup{Teams: w.mode.Shape}},
			w.waiting,
			func(l rules.MatchProposal) bool {
				return validAsSeated(w.mode, l, at(30))
			},
		)
		require.False(t, exists, "seed %d has a match that was missed", seed)
	}
	require.InDelta(t, worlds/2, matched, worlds/3, "both outcomes must be common")
}

func TestABackfillIsFoundWheneverBruteForceFindsOne(t *testing.T) {
	t.Parallel()
	filled := 0
	left := 0
	for seed := range uint64(1000) {
		w, _ := randomWorld(t, seed, 10)
		proposals := w.plan(30)
		if len(proposals) == 0 || len(proposals[0].Entries) < 2 {
			continue
		}
		open := w.running(proposals[0], 30)
		open.Entries = open.Entries[:max(1, len(open.Entries)-1-int(seed%2))]
		exists := everySeating(w.mode, *open, w.waiting, func(l rules.MatchProposal) bool {
			return len(l.Entries) > len(open.Entries) && w.mode.Validate(&l, at(30)) == nil
		})
		require.Equal(t, exists, w.backfill(open, 30) != nil, "seed %d", seed)
		if exists {
			filled++
		} else {
			left++
		}
	}
	require.Greater(t, min(filled, left), 50, "both outcomes must be common")
}

func TestNoRuleIsBrokenInADeepQueue(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		w, check := randomWorld(t, seed, 400)
		proposals := w.plan(30)
		seated := map[int64]bool{}
		require.NotEmpty(t, proposals, "seed %d", seed)
		for _, l := range proposals {
			check(l)
			for _, e := range l.Entries {
				require.False(t, seated[e.Ticket.ID], "seed %d seats a ticket twice", seed)
				seated[e.Ticket.ID] = true
			}
		}
	}
}
