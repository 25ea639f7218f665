package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/matcher/rules"
)

// plight is a ticket that the crowd has no use for. The crowd comes in groups that can match at once without it.
type plight struct {
	leastTeam int
	waiter    func(s *street) *rules.Ticket
	// group adds the next group, and returns what share of a match for the waiter it brings.
	group func(s *street) float64
}

type street struct {
	*table
	random   *rand.Rand
	teamSize int
}

func (s *street) between(low, high float64) float64 {
	return low + (high-low)*s.random.Float64()
}

func (s *street) local(size int, skill float64) *rules.Ticket {
	return s.add(size, skill, ping("fra", 10))
}

// some adds a match's worth of solos, of whom a few suit the waiter.
func (s *street) some(suitable, other func()) float64 {
	seats := 2 * s.teamSize
	few := 1 + s.random.IntN(max(1, seats/4))
	for i := range seats {
		if i < few {
			suitable()
		} else {
			other()
		}
	}
	return float64(few) / float64(seats-1)
}

var plights = map[string]plight{
	"an outlier": {
		1,
		func(s *street) *rules.Ticket { return s.local(1, s.between(1700, 1850)) },
		func(s *street) float64 {
			for range 2 * s.teamSize {
				s.local(1, s.between(1480, 1500))
			}
			return 1
		},
	},
	"an outlier whom few can reach": {
		1,
		func(s *street) *rules.Ticket { return s.local(1, 1900) },
		func(s *street) float64 {
			return s.some(func() { s.local(1, s.between(1500, 1510)) }, func() { s.local(1, s.between(1480, 1499)) })
		},
	},
	"a far player whom few can reach": {
		1,
		func(s *street) *rules.Ticket { return s.add(1, 1500, ping("waw", 20)) },
		func(s *street) float64 {
			return s.some(
				func() { s.add(1, s.between(1480, 1520), ping("fra", 10), ping("waw", s.between(30, 120))) },
				func() { s.local(1, s.between(1480, 1520)) })
		},
	},
	"a party that needs two solos": {
		5,
		func(s *street) *rules.Ticket { return s.local(s.teamSize-2, 1600) },
		func(s *street) float64 {
			s.local(s.teamSize, 1500)
			s.local(s.teamSize-1, 1500)
			s.local(1, 1500)
			return 0.5
		},
	},
	"a party that needs weak teammates": {
		5,
		func(s *street) *rules.Ticket { return s.local(s.teamSize/2+1, 1780) },
		func(s *street) float64 {
			for range 6 * s.teamSize {
				s.local(1, s.between(1595, 1600))
			}
			for range 2 * s.teamSize {
				s.local(1, s.between(1395, 1400))
			}
			return 1
		},
	},
}

// Each waiter sees a match's worth of suitable players pass at least five times while a hold could still end in time.
func TestNobodyExpiresWhileEnoughPlayersPass(t *testing.T) {
	t.Parallel()
	const horizon = 35 * time.Second
	for name, p := range plights {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(40) {
				random := rand.New(rand.NewPCG(seed, 4))
				sizes := slices.DeleteFunc([]int{1, 2, 5, 16}, func(size int) bool { return size < p.leastTeam })
				timeout := []time.Duration{time.Minute, 2 * time.Minute, 5 * time.Minute}[random.IntN(3)]
				s := &street{random: random, teamSize: sizes[random.IntN(len(sizes))]}
				gap := 100
				if s.teamSize < 5 {
					gap = 400
				}
				settings := fmt.Sprintf(
					"teams: {count: 2, size: %d}, max_team_gap: %d, ticket_timeout: %s%s",
					s.teamSize,
					gap,
					timeout,
					widening,
				)
				s.table = newTable(t, settings, twoAreas)
				perMatch := s.between(0.3, 1) * min((timeout-horizon)/5, 40*time.Second).Seconds()
				pass := func() { s.run(time.Duration(p.group(s) * perMatch * float64(time.Second))) }
				for range random.IntN(8) {
					pass()
				}
				waiter := p.waiter(s)
				for !s.matched(waiter) && waiter.Wait(s.now) < timeout {
					pass()
				}
				assert.True(t, s.matched(waiter) && start.Add(s.matchedAt[waiter]).Sub(waiter.QueuedAt) < timeout,
					"seed %d: %s; a match's worth each %.1f s", seed, settings, perMatch)
			}
		})
	}
}

func TestNobodyIsHeldForATicketThatTheCrowdCannotSeat(t *testing.T) {
	t.Parallel()
	tb := newTable(t, fiveEach+widening+", ticket_timeout: 2m")
	tb.add(5, 1800) // within the band's cap, but no team comes within the gap of it
	for range 120 {
		tb.solos(slices.Repeat([]float64{1500}, 5)...)
		tb.run(time.Second / 2)
		tb.solos(slices.Repeat([]float64{1500}, 5)...)
		tb.run(time.Second / 2)
		require.Equal(t, 1, tb.queue.Len())
	}
}

func TestGatheredPlayersAreLetGoWhenNoMoreCome(t *testing.T) {
	t.Parallel()
	tb := newTable(t, fiveEach+widening+", ticket_timeout: never")
	outlier := tb.add(1, 1900)
	for tb.queue.Len() == 1 {
		require.Less(t, outlier.Wait(tb.now), 5*time.Minute)
		tb.solos(1500)
		tb.solos(slices.Repeat([]float64{1490}, 9)...)
		tb.run(2 * time.Second)
	}
	tb.run(71 * time.Second)
	assert.Equal(t, 1, tb.queue.Len(), "the one who was held has played with the nine")
}
