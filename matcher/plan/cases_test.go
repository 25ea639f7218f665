package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

const (
	duel     = "teams: {count: 2, size: 1}"
	fiveEach = "teams: {count: 2, size: 5}"
	widening = ", skill_band: {0s: 50, 35s: 400}"
	twoAreas = "regions: {west: {datacenters: [fra], adjacent: [east]}, east: {datacenters: [waw], adjacent: [west]}}\n"
	tick     = 100 * time.Millisecond
)

var start = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// table is a queue with a clock. It validates each lobby, and seats it.
type table struct {
	t         testing.TB
	mode      *rules.Mode
	queue     *plan.Queue
	now       time.Time
	lastID    int64
	lobbies   []*rules.MatchProposal
	matchedAt map[*rules.Ticket]time.Duration
}

func newTable(t testing.TB, settings string, top ...string) *table {
	t.Helper()
	compiledConfig, err := rules.Load("test.yaml", []byte(strings.Join(top, "")+"modes: {test: {"+settings+"}}"))
	require.NoError(t, err)
	mode := compiledConfig.Modes["test"]
	return &table{
		t:         t,
		mode:      mode,
		queue:     plan.NewQueue(mode),
		now:       start,
		matchedAt: map[*rules.Ticket]time.Duration{},
	}
}

func (tb *table) ticket(size int, skill float64, pings ...model.Ping) *rules.Ticket {
	tb.lastID++
	t := &rules.Ticket{ID: tb.lastID, QueuedAt: tb.now}
	for i := range size {
		t.Players = append(t.Players, model.Player{ID: fmt.Sprint(t.ID, "-", i), Skill: skill, Pings: pings})
	}
	require.NoError(tb.t, admission.PrepareTicket(tb.mode, t))
	return t
}

func (tb *table) add(size int, skill float64, pings ...model.Ping) *rules.Ticket {
	t := tb.ticket(size, skill, pings...)
	tb.queue.Add(t)
	return t
}

func (tb *table) solos(skills ...float64) {
	for _, skill := range skills {
		tb.add(1, skill)
	}
}

func (tb *table) pass() []*rules.MatchProposal {
	tb.t.Helper()
	proposals := tb.queue.Plan(plan.Input{Now: tb.now})
	for _, proposal := range proposals {
		require.NoError(tb.t, tb.mode.Validate(proposal, tb.now))
		for _, e := range proposal.Entries {
			require.False(tb.t, tb.matched(e.Ticket), "ticket %d is in two lobbies", e.Ticket.ID)
			tb.matchedAt[e.Ticket] = tb.now.Sub(start)
			tb.queue.Remove(e.Ticket.ID)
		}
	}
	tb.lobbies = append(tb.lobbies, proposals...)
	return proposals
}

func (tb *table) matched(t *rules.Ticket) bool {
	_, matched := tb.matchedAt[t]
	return matched
}

func (tb *table) run(d time.Duration) {
	for end := tb.now.Add(d); tb.now.Before(end); tb.now = tb.now.Add(tick) {
		tb.pass()
	}
}

// ratings lists the ratings in each lobby so far.
func (tb *table) ratings() (all [][]float64) {
	for _, proposal := range tb.lobbies {
		var ratings []float64
		for _, e := range proposal.Entries {
			ratings = append(ratings, e.Ticket.Rating)
		}
		slices.Sort(ratings)
		all = append(all, ratings)
	}
	return all
}

func ping(datacenter string, ms float64) model.Ping {
	return model.Ping{Datacenter: datacenter, Ms: ms}
}

func TestAThinPoolDoesNotWait(t *testing.T) {
	t.Parallel()
	tb := newTable(t, duel)
	tb.solos(1500, 1545)
	assert.Len(t, tb.pass(), 1)
}

func TestARichPoolWaitsForABetterMatch(t *testing.T) {
	t.Parallel()
	for fairness, want := range map[string][]float64{"0": {1500, 1545}, "0.5": {1500, 1502}} {
		tb := newTable(t, duel+", fairness: "+fairness)
		for i := range 200 {
			tb.solos(float64(1000+5*i), float64(1000+5*i))
			tb.run(tick)
		}
		tb.lobbies = nil
		tb.solos(1500, 1545)
		tb.run(2 * tick)
		tb.solos(1502)
		tb.run(2 * tick)
		assert.Equal(t, [][]float64{want}, tb.ratings(), "fairness %s", fairness)
	}
}

func TestAnOutlierIsRescuedFromPairsThatMatchAtOnce(t *testing.T) {
	t.Parallel()
	for _, timeout := range []string{"80s", "2m", "10m", "never"} {
		tb := newTable(t, duel+widening+", ticket_timeout: "+timeout)
		outlier := tb.add(1, 2000)
		for range 11 {
			tb.solos(1700, 1700)
			tb.run(10 * time.Second)
		}
		require.True(t, tb.matched(outlier), timeout)
		assert.Less(t, tb.matchedAt[outlier], time.Duration(tb.mode.TicketTimeout))
		assert.Len(t, tb.lobbies, 11, "the others play too")
	}
}

func TestAFarPlayerIsRescued(t *testing.T) {
	t.Parallel()
	tb := newTable(t, fiveEach+", ticket_timeout: 2m", twoAreas)
	far := tb.add(1, 1500, ping("waw", 20))
	for range 119 {
		for range 10 {
			tb.add(1, 1500, ping("fra", 10), ping("waw", 40))
		}
		tb.run(time.Second)
	}
	assert.True(t, tb.matched(far))
}

func TestAPartyThatIsHardToFitIsRescued(t *testing.T) {
	t.Parallel()
	tb := newTable(t, fiveEach+widening+", ticket_timeout: 2m")
	party := tb.add(4, 1700)
	for range 119 {
		tb.add(5, 1650)
		tb.add(5, 1650)
		tb.solos(slices.Repeat([]float64{1500}, 10)...)
		tb.run(time.Second)
	}
	assert.True(t, tb.matched(party))
}

func TestAHoldEndsWhenItsOwnerLeaves(t *testing.T) {
	t.Parallel()
	tb := newTable(t, duel+widening)
	outlier := tb.add(1, 2000)
	tb.run(70 * time.Second)
	tb.solos(1700, 1700)
	tb.run(time.Second)
	require.Empty(t, tb.lobbies)
	tb.queue.Remove(outlier.ID)
	assert.Len(t, tb.pass(), 1)
}

func TestOutliersMeetWhenTheirBandsDo(t *testing.T) {
	t.Parallel()
	tb := newTable(t, duel+widening)
	high := tb.add(1, 2900)
	lower := tb.add(1, 2600)
	alone := tb.add(1, 3400)
	for range 120 {
		tb.solos(1500, 1500, 1500)
		tb.run(time.Second)
	}
	assert.InDelta(t, 25, tb.matchedAt[high].Seconds(), 0.2)
	assert.Equal(t, tb.matchedAt[high], tb.matchedAt[lower])
	assert.False(t, tb.matched(alone))
}

func TestLobbiesAreChosenTogether(t *testing.T) {
	t.Parallel()
	tb := newTable(t, duel+widening)
	tb.solos(200, 1000)
	tb.run(3 * time.Second)
	tb.solos(230, 1020)
	tb.run(time.Second)
	assert.ElementsMatch(t, [][]float64{{200, 230}, {1000, 1020}}, tb.ratings())

	tb = newTable(t, duel+", skill_band: 1000")
	tb.solos(2300, 2100, 2400, 2000, 2300, 2200)
	tb.run(time.Second)
	assert.ElementsMatch(t, [][]float64{{2000, 2100}, {2200, 2300}, {2300, 2400}}, tb.ratings())
}

func TestTheOlderOfEqualsIsSeated(t *testing.T) {
	t.Parallel()
	tb := newTable(t, fiveEach)
	var last *rules.Ticket
	for range 11 {
		last = tb.add(1, 1500)
		tb.now = tb.now.Add(time.Millisecond)
	}
	require.Len(t, tb.pass(), 1)
	assert.False(t, tb.matched(last))
}

func TestPartiesMustFitTheTeams(t *testing.T) {
	t.Parallel()
	for _, sizes := range [][]int{{1, 1, 2, 2}, {1, 2, 1, 2}, {1, 2, 2, 1}, {2, 1, 1, 2}, {2, 1, 2, 1}, {2, 2, 1, 1}} {
		tb := newTable(t, "teams: {count: 2, size: 3}")
		for _, size := range sizes {
			tb.add(size, 1500)
		}
		assert.Len(t, tb.pass(), 1, sizes)
	}
	tb := newTable(t, "teams: {count: 2, size: 4}")
	for _, size := range []int{3, 3, 2} {
		tb.add(size, 1500)
	}
	tb.run(2 * time.Minute)
	assert.Empty(t, tb.lobbies)

	tb = newTable(t, "teams: {count: 1, size: 4}")
	tb.add(4, 1500)
	assert.Len(t, tb.pass(), 1)
}

func TestFullPartiesMeetEachOther(t *testing.T) {
	t.Parallel()
	for first := range 11 {
		for second := first + 1; second < 12; second++ {
			for _, wait := range []time.Duration{0, 10 * time.Second} {
				tb := newTable(t, fiveEach)
				for i := range 12 {
					tb.add(map[bool]int{true: 5, false: 1}[i == first || i == second], 1500)
				}
				tb.now = tb.now.Add(wait)
				require.Len(t, tb.pass(), 2)
				assert.ElementsMatch(t, []int{2, 10}, []int{len(tb.lobbies[0].Entries), len(tb.lobbies[1].Entries)})
			}
		}
	}
}

func TestTicketsWithoutPingsMeetThoseWith(t *testing.T) {
	t.Parallel()
	tb := newTable(t, duel)
	tb.add(1, 1500, ping("fra", 20))
	tb.add(1, 1500, ping("syd", 20))
	require.Empty(t, tb.pass())
	tb.solos(1500)
	require.Len(t, tb.pass(), 1)
	assert.Equal(t, "fra", tb.lobbies[0].Datacenter)
}

func TestUnmatchableTicketsHoldNobodyUp(t *testing.T) {
	t.Parallel()
	for name, unmatchable := range map[string]func(tb *table, i int){
		"far apart": func(tb *table, i int) { tb.add(1, float64(10_000+1000*i)) },
		"too large": func(tb *table, i int) { tb.add(9, 5000+float64(i%40)) },
		"other build": func(tb *table, i int) {
			t := tb.ticket(1, 1500)
			t.ServerBuild = fmt.Sprint(i)
			tb.queue.Add(t)
		},
	} {
		tb := newTable(t, "teams: {count: 2, size: 16}")
		for i := range 10_000 {
			unmatchable(tb, i)
		}
		for range 5 {
			tb.now = tb.now.Add(20 * time.Second)
			tb.solos(slices.Repeat([]float64{1500}, 8000)...)
			require.Len(t, tb.pass(), 250, name)
		}
		assert.Equal(t, 10_000, tb.queue.Len())
	}
}

func TestAnUnclaimedLobbyIsProposedAgain(t *testing.T) {
	t.Parallel()
	tb := newTable(t, duel)
	tb.solos(1500, 1500)
	for range 3 {
		assert.Len(t, tb.queue.Plan(plan.Input{Now: tb.now}), 1)
	}
}

func TestRunningMatchesAreFilledFirst(t *testing.T) {
	t.Parallel()
	tb := newTable(t, "teams: {count: 2, size: 2}")
	open := &rules.MatchProposal{MatchID: 1, Setup: model.Setup{Teams: tb.mode.Shape}}
	for _, team := range []int{0, 0, 1} {
		open.Entries = append(open.Entries, rules.Entry{Ticket: tb.ticket(1, 1500), Team: team, SeatedAt: start})
	}
	tb.solos(1500, 1500, 1500, 1500)
	proposals := tb.queue.Plan(plan.Input{Now: tb.now, Open: []*rules.MatchProposal{open}})
	require.Len(t, proposals, 1)
	assert.Len(t, proposals[0].Entries, 4)
	assert.Equal(t, open.MatchID, proposals[0].MatchID)
}

func TestAHoldBindsTheNeighbouringPool(t *testing.T) {
	t.Parallel()
	tb := newTable(t, duel+widening)
	upper := tb.queue
	lower := plan.NewQueue(tb.mode)
	ownsUpper := func(t *rules.Ticket) bool { return t.Rating > 1800 }
	outlier := tb.add(1, 2000)
	lower.Add(outlier)
	for ; tb.now.Before(start.Add(100 * time.Second)); tb.now = tb.now.Add(tick) {
		if tb.now.Equal(start.Add(70 * time.Second)) {
			lower.Add(tb.add(1, 1700))
			lower.Add(tb.add(1, 1700))
		}
		require.Empty(t, lower.Plan(plan.Input{Now: tb.now, Owns: func(t *rules.Ticket) bool { return !ownsUpper(t) }}))
		if proposals := upper.Plan(plan.Input{Now: tb.now, Owns: ownsUpper}); len(proposals) > 0 {
			assert.Same(t, outlier, proposals[0].OldestEntry().Ticket)
			return
		}
	}
	t.Fatal("the outlier's owner proposed nothing")
}

func TestExplain(t *testing.T) {
	t.Parallel()
	tb := newTable(t, duel+widening)
	lone := tb.ticket(1, 2900)
	lower := tb.ticket(1, 2600)
	crowd := []*rules.Ticket{lone, tb.ticket(1, 1500), tb.ticket(1, 1500)}
	assert.Equal(t, plan.Explanation{
		Outlook:             plan.TooFew,
		Candidates:          2,
		PlayersNeeded:       1,
		PlayersNeededAtCaps: 1,
		RuledOut:            []plan.RuledOut{{Rule: "skill_band", Tickets: 2, ForGood: 2}},
	}, plan.Explain(tb.mode, lone, crowd, start))
	assert.Equal(t, plan.Explanation{
		Outlook:       plan.MatchLater,
		Candidates:    3,
		PlayersNeeded: 1,
		LegalIn:       25 * time.Second,
		RuledOut:      []plan.RuledOut{{Rule: "skill_band", Tickets: 3, ForGood: 2}},
	}, plan.Explain(tb.mode, lone, append(crowd, lower), start))
	assert.Equal(t, plan.MatchNow, plan.Explain(tb.mode, crowd[1], crowd, start).Outlook)

	tb = newTable(t, "teams: {count: 2, size: 4}")
	parties := []*rules.Ticket{tb.ticket(3, 1500), tb.ticket(3, 1500), tb.ticket(2, 1500)}
	assert.Equal(t, plan.NoFit, plan.Explain(tb.mode, parties[0], parties, start).Outlook)
}

func TestAChainOfBandsIsNoMatch(t *testing.T) {
	for _, order := range [][]float64{{1400, 1500, 1600}, {1500, 1400, 1600}, {1600, 1400, 1500}} {
		for _, others := range []int{0, 10_000} {
			tb := newTable(t, "teams: {count: 3, size: 1}, skill_band: 100")
			for i := range others {
				tb.add(1, float64(5000+i/3))
			}
			tb.solos(order...)
			tb.run(time.Minute)
			assert.Len(t, tb.lobbies, others/3)
			assert.False(
				t,
				slices.ContainsFunc(slices.Concat(tb.ratings()...), func(rating float64) bool { return rating < 5000 }),
			)
		}
	}
}
