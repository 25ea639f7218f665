package plan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

// smallWorld is a random mode, and a source of random tickets for it.
func smallWorld(t *testing.T, random *rand.Rand) (*table, func() *rules.Ticket) {
	shape := [][2]int{{2, 1}, {2, 2}, {2, 3}, {3, 1}, {3, 2}, {1, 4}}[random.IntN(6)]
	regions := []string{"", twoAreas}[random.IntN(2)]
	tb := newTable(
		t,
		fmt.Sprintf("teams: {count: %d, size: %d}, max_team_gap: {0s: 20, 20s: 80}, premade_bonus: 10, fairness: %g%s",
			shape[0], shape[1], float64(random.IntN(3))/2, widening),
		regions,
	)
	return tb, func() *rules.Ticket {
		var pings []model.Ping
		for _, datacenter := range []string{"fra", "waw"} {
			if random.IntN(3) > 0 {
				pings = append(pings, ping(datacenter, float64(10+random.IntN(100))))
			}
		}
		if pings == nil && regions != "" {
			pings = append(pings, ping("fra", 30))
		}
		return tb.ticket(1+random.IntN(shape[1])*random.IntN(2), float64(1200+random.IntN(600)), pings...)
	}
}

// anyLobby tries every way to seat some of the tickets, with the first among them if it is required.
func anyLobby(mode *rules.Mode, tickets []*rules.Ticket, required bool, now time.Time) bool {
	proposal := &rules.MatchProposal{Setup: model.Setup{Teams: mode.Shape}}
	var try func(next int) bool
	try = func(next int) bool {
		vacancies := proposal.Vacancies()
		if slices.Max(vacancies) == 0 {
			proposal.Datacenter, _ = proposal.SelectDatacenter(now)
			return mode.Validate(proposal, now) == nil
		}
		if next == len(tickets) {
			return false
		}
		for team, room := range vacancies {
			if room >= len(tickets[next].Players) {
				proposal.Entries = append(proposal.Entries, rules.Entry{Ticket: tickets[next], Team: team})
				if try(next + 1) {
					return true
				}
				proposal.Entries = proposal.Entries[:len(proposal.Entries)-1]
			}
		}
		return (next > 0 || !required) && try(next+1)
	}
	return try(0)
}

func TestNoLegalMatchIsLeftWaiting(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		tb, ticket := smallWorld(t, random)
		owners := []*plan.Queue{tb.queue, plan.NewQueue(tb.mode)}[:1+random.IntN(2)]
		var waiting []*rules.Ticket
		leave := func(t *rules.Ticket) {
			for _, queue := range owners {
				queue.Remove(t.ID)
			}
			waiting = slices.DeleteFunc(waiting, func(other *rules.Ticket) bool { return other == t })
		}
		for arrivals := 9; tb.now.Before(start.Add(5 * time.Minute)); tb.now = tb.now.Add(time.Duration(random.IntN(3000)) * time.Millisecond) {
			for ; arrivals > 0 && random.IntN(2) == 0; arrivals-- {
				waiting = append(waiting, ticket())
				for _, queue := range owners {
					queue.Add(waiting[len(waiting)-1])
				}
			}
			if len(waiting) > 0 && random.IntN(200) == 0 {
				leave(waiting[random.IntN(len(waiting))])
			}
			for i, queue := range owners {
				owns := func(t *rules.Ticket) bool { return int(t.ID)%len(owners) == i }
				for _, proposal := range queue.Plan(plan.Input{Now: tb.now, Owns: owns}) {
					require.NoError(t, tb.mode.Validate(proposal, tb.now), "seed %d", seed)
					require.True(t, owns(proposal.OldestEntry().Ticket), "seed %d", seed)
					for _, e := range proposal.Entries {
						require.Contains(t, waiting, e.Ticket, "seed %d", seed)
						leave(e.Ticket)
					}
				}
			}
		}
		require.False(t, anyLobby(tb.mode, waiting, false, tb.now), "seed %d", seed)
	}
}

func TestExplainAgreesWithBruteForce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		tb, ticket := smallWorld(t, random)
		var tickets []*rules.Ticket
		for range 7 {
			tickets = append(tickets, ticket())
			tb.now = tb.now.Add(4 * time.Second)
		}
		e := plan.Explain(tb.mode, tickets[0], tickets, tb.now)
		require.Equal(t, anyLobby(tb.mode, tickets, true, tb.now), e.Outlook == plan.MatchNow, "seed %d", seed)
		if possible := e.Outlook == plan.MatchNow || e.Outlook == plan.MatchLater; possible {
			require.True(t, anyLobby(tb.mode, tickets, true, tb.now.Add(e.LegalIn)), "seed %d", seed)
		} else {
			require.False(t, anyLobby(tb.mode, tickets, true, tb.now.Add(time.Hour)), "seed %d", seed)
		}
	}
}

// leastSpread tries every way to pair all the ratings, or all but one.
func leastSpread(ratings []float64) float64 {
	if len(ratings) < 2 {
		return 0
	}
	least := math.Inf(1)
	if len(ratings)%2 == 1 {
		least = leastSpread(ratings[1:])
	}
	for i := 1; i < len(ratings); i++ {
		least = min(least, math.Abs(ratings[0]-ratings[i])+leastSpread(slices.Concat(ratings[1:i], ratings[i+1:])))
	}
	return least
}

func TestDuelsThatComeTogetherHaveTheLeastTotalSpread(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		tb := newTable(t, duel+", skill_band: 1000")
		ratings := make([]float64, 2+random.IntN(8))
		for i := range ratings {
			ratings[i] = float64(1000 + random.IntN(1000))
		}
		tb.solos(ratings...)
		require.Len(t, tb.pass(), len(ratings)/2, "seed %d", seed)
		total := 0.0
		for _, pair := range tb.ratings() {
			total += pair[1] - pair[0]
		}
		require.InDelta(t, leastSpread(ratings), total, 1e-6, "seed %d", seed)
	}
}

func TestMatchersThatSeeTheSameTicketsShareThemWithoutConflict(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 3))
	tb := newTable(t, fiveEach)
	queues := []*plan.Queue{plan.NewQueue(tb.mode), plan.NewQueue(tb.mode), plan.NewQueue(tb.mode)}
	for range 3000 {
		ticket := tb.add(1, 1500+math.Round(100*random.NormFloat64()))
		for _, queue := range queues {
			queue.Add(ticket)
		}
	}
	var shared []*rules.MatchProposal
	for i, queue := range queues {
		shared = append(
			shared,
			queue.Plan(
				plan.Input{Now: start, Owns: func(t *rules.Ticket) bool { return int(t.ID)%len(queues) == i }},
			)...)
	}
	alone := tb.pass()
	require.Greater(t, len(alone), 290)
	byOldest := func(a, b *rules.MatchProposal) int { return int(a.OldestEntry().Ticket.ID - b.OldestEntry().Ticket.ID) }
	require.Equal(
		t,
		slices.SortedFunc(slices.Values(alone), byOldest),
		slices.SortedFunc(slices.Values(shared), byOldest),
	)
}
