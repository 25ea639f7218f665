package teams

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// A band of 0 gives up nothing for parties, so the gap must be the smallest.
func modeWithBand(t testing.TB, band float64) *rules.Mode {
	compiledConfig, err := rules.Load(
		"test",
		fmt.Appendf(nil, "modes: {m: {teams: {count: 2, size: 1}, skill_band: %g}}", band),
	)
	require.NoError(t, err)
	return compiledConfig.Modes["m"]
}

func lobbyOf(sizes []int, parties ...[]float64) *rules.MatchProposal {
	l := &rules.MatchProposal{}
	for _, size := range sizes {
		l.Teams = append(l.Teams, model.Team{Size: size})
	}
	for _, skills := range parties {
		ticket := &rules.Ticket{}
		for _, skill := range skills {
			ticket.Players = append(ticket.Players, model.Player{Skill: skill})
		}
		l.Entries = append(l.Entries, rules.Entry{Ticket: ticket})
	}
	return l
}

func solos(skills ...float64) (parties [][]float64) {
	for _, skill := range skills {
		parties = append(parties, []float64{skill})
	}
	return parties
}

func full(l *rules.MatchProposal) bool {
	return !slices.ContainsFunc(l.Vacancies(), func(free int) bool { return free != 0 })
}

func TestKnownSplits(t *testing.T) {
	for name, c := range map[string]struct {
		size    int
		band    float64
		parties [][]float64
		sumGap  float64
	}{
		"where a snake draft gives 500": {3, 5000, solos(1000, 1100, 1200, 1300, 1400, 1900), 100},
		"two clusters":                  {4, 5000, solos(925, 1084, 1015, 1094, 1718, 1526, 1637, 1403), 34},
		"negative ratings":              {4, 5000, append(solos(625, -184, -15, 94, 403, 526), []float64{637, -218}), 8},
		"fractional ratings":            {2, 5000, solos(24.5, 25.25, 26, 26.5), 0.25},
		"a duo on each side":            {4, 50, append(solos(1038, 1142, 1116, 1045), []float64{1025, 1137}, []float64{1058, 1118}), 5},
		"but not at any price":          {4, 10, append(solos(1038, 1142, 1116, 1045), []float64{1025, 1137}, []float64{1058, 1118}), 3},
	} {
		mode := modeWithBand(t, c.band)
		l := lobbyOf([]int{c.size, c.size}, c.parties...)
		require.True(t, Split(mode, l), name)
		require.True(t, full(l), name)
		require.InDelta(t, c.sumGap, mode.MeasureQuality(l).Gap*float64(c.size), 1e-6, name)
	}
}

func TestPartiesThatDoNotFit(t *testing.T) {
	l := lobbyOf([]int{4, 4}, []float64{1415, 1250}, []float64{1294, 1584, 1303}, []float64{1526, 1237, 1218})
	require.False(t, Split(modeWithBand(t, 50), l))
}

func TestATiePartsTheStrongest(t *testing.T) {
	// 9 8 1 2 against 7 6 4 3 is as even as 9 6 4 1 against 8 7 3 2.
	l := lobbyOf([]int{4, 4}, solos(9, 8, 7, 6, 4, 3, 2, 1)...)
	require.True(t, Split(modeWithBand(t, 0), l))
	require.NotEqual(t, l.Entries[0].Team, l.Entries[1].Team)
}

func randomLobby(rng *rand.Rand, sizes []int, largestParty int, whole bool) *rules.MatchProposal {
	var parties [][]float64
	left := 0
	for _, size := range sizes {
		left += size
	}
	for left > 0 {
		party := make([]float64, 1)
		if rng.IntN(3) == 0 {
			party = make([]float64, 1+rng.IntN(min(left, largestParty)))
		}
		for i := range party {
			party[i] = 1500 + 300*rng.NormFloat64()
			if whole {
				party[i] = math.Round(party[i])
			}
		}
		parties = append(parties, party)
		left -= len(party)
	}
	return lobbyOf(sizes, parties...)
}

func smallestGapByBruteForce(mode *rules.Mode, l *rules.MatchProposal, free []int, from int) float64 {
	if from == len(l.Entries) {
		return mode.MeasureQuality(l).Gap
	}
	best := math.Inf(1)
	size := len(l.Entries[from].Ticket.Players)
	for team := range free {
		if free[team] >= size {
			l.Entries[from].Team = team
			free[team] -= size
			best = min(best, smallestGapByBruteForce(mode, l, free, from+1))
			free[team] += size
		}
	}
	return best
}

func TestTheGapIsThatOfBruteForce(t *testing.T) {
	mode := modeWithBand(t, 0)
	rng := rand.New(rand.NewPCG(1, 2))
	shapes := [][]int{
		{1, 1},
		{2, 2},
		{3, 3},
		{5, 5},
		{6, 6},
		{5, 1},
		{4, 7},
		{2, 2, 2},
		{3, 3, 3},
		{1, 1, 1, 1},
		{2, 2, 2, 2},
		{3, 2, 1},
	}
	for round := range 600 {
		sizes := shapes[round%len(shapes)]
		l := randomLobby(rng, sizes, 4, round%5 > 0)
		want := smallestGapByBruteForce(mode, l, slices.Clone(sizes), 0)
		require.Equal(t, !math.IsInf(want, 1), Split(mode, l), "round %d", round)
		if !math.IsInf(want, 1) {
			require.True(t, full(l), "round %d", round)
			require.InDelta(t, want, mode.MeasureQuality(l).Gap, 1e-6, "round %d", round)
		}
	}
}

// With whole ratings, the sums that one team can have are few enough to list.
func TestSixteenAgainstSixteenIsExact(t *testing.T) {
	mode := modeWithBand(t, 0)
	rng := rand.New(rand.NewPCG(3, 4))
	for round := range 12 {
		l := randomLobby(rng, []int{16, 16}, 1+round%4, true)
		const unit = 50 // coarse ratings often keep a perfect split out of reach
		total := 0
		var reachable [17][1024]bool
		reachable[0][0] = true
		for _, e := range l.Entries {
			sum := 0
			size := len(e.Ticket.Players)
			for i := range e.Ticket.Players {
				units := int(e.Ticket.Players[i].Skill) / unit
				e.Ticket.Players[i].Skill = float64(units * unit)
				sum += units
			}
			total += sum
			for n := 16; n >= size; n-- {
				for s := sum; s < 1024; s++ {
					reachable[n][s] = reachable[n][s] || reachable[n-size][s-sum]
				}
			}
		}
		want := math.MaxInt
		for s, possible := range reachable[16] {
			if possible {
				want = min(want, abs(total-2*s))
			}
		}
		require.True(t, Split(mode, l))
		require.InDelta(t, float64(want*unit)/16, mode.MeasureQuality(l).Gap, 1e-6, "round %d", round)
	}
}

func TestLargeLobbiesAreWithinOnePoint(t *testing.T) {
	mode := modeWithBand(t, 0)
	rng := rand.New(rand.NewPCG(5, 6))
	for _, sizes := range [][]int{{50, 50}, {100, 100}, {12, 12, 12}, slices.Repeat([]int{8}, 8), slices.Repeat([]int{10}, 20)} {
		l := randomLobby(rng, sizes, 3, true)
		require.True(t, Split(mode, l))
		require.True(t, full(l))
		require.Less(t, mode.MeasureQuality(l).Gap, 1.0, "%v", sizes)
	}
}

func BenchmarkSplit(b *testing.B) {
	for _, c := range []struct {
		name         string
		sizes        []int
		largestParty int
		outlier      float64
	}{
		{"5v5", []int{5, 5}, 1, 0},
		{"16v16", []int{16, 16}, 1, 0},
		{"16v16 with parties", []int{16, 16}, 4, 0},
		{"16v16 searched whole", []int{16, 16}, 1, 7},
		{"25 squads", slices.Repeat([]int{4}, 25), 4, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			mode := modeWithBand(b, 50)
			rng := rand.New(rand.NewPCG(7, 8))
			proposals := make([]*rules.MatchProposal, 64)
			for i := range proposals {
				proposals[i] = randomLobby(rng, c.sizes, c.largestParty, false)
				if c.outlier > 0 { // one player so strong that no split is even
					proposals[i].Entries[0].Ticket.Players[0].Skill *= c.outlier
				}
			}
			for i := 0; b.Loop(); i++ {
				Split(mode, proposals[i%len(proposals)])
			}
		})
	}
}
