package fill_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

const fives = "teams: {count: 2, size: 5}, "

// loads are modes with one rule each, and what a waiting player brings to it.
var loads = []struct {
	name, mode string
	describe   func(r *rand.Rand, p *model.Player, waiting int)
}{
	{"no_rule", fives + "premade_bonus: 0", func(*rand.Rand, *model.Player, int) {}},
	{"same", fives + "attributes: {v: {type: text}}, rules: [{same: v}]", oneOf(12)},
	{"same_lapsing", fives + "attributes: {v: {type: text}}, rules: [{same: v, until: 25s}]", oneOf(12)},
	{
		"overlap",
		fives + "attributes: {v: {type: list}}, rules: [{overlap: v}]",
		func(r *rand.Rand, p *model.Player, _ int) {
			p.Attributes = has{"v": someOf(r, 3, "", 20)}
		},
	},
	{
		"distance",
		fives + "attributes: {v: {type: number}}, rules: [{distance: v, max: {0s: 5, 30s: 20}}]",
		func(r *rand.Rand, p *model.Player, _ int) {
			p.Attributes = has{"v": r.IntN(100)}
		},
	},
	{"limit", fives + "attributes: {v: {type: text}}, rules: [{limit: v, max: 1}]", oneOf(30)},
	{
		"block",
		fives + "attributes: {v: {type: list}}, rules: [{block: v}]",
		func(r *rand.Rand, p *model.Player, waiting int) {
			p.Attributes = has{"v": someOf(r, 20, "p", waiting)}
		},
	},
	{
		"crossplay",
		fives + "attributes: {v: {type: text}, ok: {type: bool}}, rules: [{crossplay: v, consent: ok}]",
		func(r *rand.Rand, p *model.Player, _ int) {
			p.Attributes = has{"v": fmt.Sprint(r.IntN(4)), "ok": r.IntN(5) > 0}
		},
	},
	{
		"avoid_recent",
		fives + "rules: [{avoid_recent: 30m, until: 60s}]",
		func(r *rand.Rand, p *model.Player, waiting int) {
			for _, id := range someOf(r, 10, "p", waiting) {
				p.Recent = append(p.Recent, model.Opponent{ID: id, Ago: 60})
			}
		},
	},
	{"expr_pair", fives + "attributes: {v: {type: text}}, rules: [{expr: 'player.v != other.v'}]", oneOf(30)},
	{
		"expr_teams",
		fives + `attributes: {v: {type: text}}, rules: [{expr: 'all(teams, count(#, .v == "0") <= 1)'}]`,
		oneOf(10),
	},
	{"expr_never_met", fives + "rules: [{expr: 'len(players) > 10'}]", func(*rand.Rand, *model.Player, int) {}},
	{
		"roles_5%_tanks",
		"teams: {count: 2, size: 5, roles: {tank: 1, damage: 2, support: 2}}",
		func(r *rand.Rand, p *model.Player, _ int) {
			switch n := r.IntN(100); {
			case n < 5:
				p.Roles = []string{"tank"}
			case n < 35:
				p.Roles = []string{"support", "damage"}
			default:
				p.Roles = pick(r, []string{"damage"}, []string{"damage", "support"})
			}
		},
	},
	{
		"uncertainty",
		fives + "deviation_weight: 1",
		func(r *rand.Rand, p *model.Player, _ int) { p.Deviation = pick(r, 50., 50, 50, 350) },
	},
	{"min_size", "teams: {count: 2, size: 5, min_size: {10s: 3}}", func(*rand.Rand, *model.Player, int) {}},
	{"bots", fives + "bots_after: 20s", func(*rand.Rand, *model.Player, int) {}},
}

func oneOf(values int) func(*rand.Rand, *model.Player, int) {
	return func(r *rand.Rand, p *model.Player, _ int) { p.Attributes = has{"v": fmt.Sprint(r.IntN(values))} }
}

func someOf(r *rand.Rand, count int, prefix string, values int) (some []string) {
	for range count {
		some = append(some, fmt.Sprint(prefix, r.IntN(values)))
	}
	return some
}

// BenchmarkPass times the planner's first pass over solos who came during 30 seconds, with their indexing.
func BenchmarkPass(b *testing.B) {
	for _, load := range loads {
		for _, waiting := range []int{1000, 30_000} {
			b.Run(fmt.Sprintf("%s/%d", load.name, waiting), func(b *testing.B) {
				w := newWorld(b, load.mode)
				r := rand.New(rand.NewPCG(1, 1))
				for i := range waiting {
					p := model.Player{ID: fmt.Sprint("p", i), Skill: float64(int(1500 + 300*r.NormFloat64()))}
					load.describe(r, &p, waiting)
					w.join(30*float64(i)/float64(waiting), p)
				}
				var proposals []*rules.MatchProposal
				for b.Loop() {
					queue := plan.NewQueue(w.mode)
					for _, t := range w.waiting {
						queue.Add(t)
					}
					proposals = queue.Plan(plan.Input{Now: at(30)})
				}
				seated := 0
				for _, l := range proposals {
					seated += l.PlayerCount()
				}
				b.ReportMetric(100*float64(seated)/float64(waiting), "%seated")
			})
		}
	}
}
