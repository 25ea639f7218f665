package teams

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// dealSteps is how long a deal goes on for a better split, or for a first one with no other budget. It covers every
// split of 5v5.
const dealSteps = 1000

// cast counts players by role.
type cast [config.MaxRoles]int16

// card is a ticket to be dealt.
type card struct {
	piece
	roles cast
	doubt float64 // the sum of its players' weighted deviations
}

// hand is a team as it is dealt.
type hand struct {
	kind, size, room int
	free             cast
	strength, doubt  float64
	friendships      int
}

// deal is the general split: it keeps each team's composition, spreads uncertain players, and can ask the validator of
// each outcome. It tries every split of a small lobby. For a large one it swaps like tickets until no swap gains.
type deal struct {
	mode  *rules.Mode
	lobby *rules.MatchProposal
	cards []card
	hands []hand
	roles int
	steps int
	// fitOnly says that ratings do not matter, so that hands with the same seats free are alike.
	fitOnly bool
}

func newDeal(mode *rules.Mode, l *rules.MatchProposal) *deal {
	d := &deal{
		mode:  mode,
		lobby: l,
		cards: make([]card, len(l.Entries)),
		hands: make([]hand, len(l.Teams)),
		roles: max(1, len(mode.Roles)),
	}
	rooms := mode.PhaseAt(0).TeamLimits
	for i, team := range l.Teams {
		for rooms[0].Name != team.Name {
			rooms = rooms[1:]
		}
		d.hands[i] = hand{kind: rooms[0].Kind, size: team.Size, room: team.Size}
		for role, seats := range rooms[0].Seats {
			d.hands[i].free[role] = int16(seats)
		}
	}
	for i, e := range l.Entries {
		c := &d.cards[i]
		c.piece = piece{entry: i, size: len(e.Ticket.Players), strength: mode.Strength(e)}
		for j := range e.Ticket.Players {
			c.roles[mode.RoleIndex(e, j)]++
			c.doubt += mode.DeviationWeight * e.Ticket.Players[j].Deviation
		}
	}
	slices.SortFunc(d.cards, func(a, b card) int {
		return cmp.Or(
			b.size-a.size,
			cmp.Compare(b.doubt, a.doubt),
			cmp.Compare(b.strength, a.strength),
			a.entry-b.entry,
		)
	})
	return d
}

// Fit reports whether the parties among some entries, in their roles, can be whole on the mode's teams. Solos then fit
// wherever their role has a seat left.
func Fit(mode *rules.Mode, entries []rules.Entry) bool {
	parties := slices.DeleteFunc(slices.Clone(entries), func(e rules.Entry) bool { return len(e.Ticket.Players) == 1 })
	d := newDeal(mode, &rules.MatchProposal{Setup: model.Setup{Teams: mode.Shape}, Entries: parties})
	d.fitOnly = true
	d.steps = dealSteps
	fits := false
	d.from(0, func() {
		fits = true
		d.steps = 0
	})
	return fits
}

// best gives the lobby the cheapest allowed split that it finds, and reports whether there is one.
func (d *deal) best(now time.Time, steps *int) bool {
	limit := d.mode.MaxTeamGap.At(d.lobby.OldestEntry().Wait(now)) + rules.Tolerance
	var kept []card
	lowest := math.Inf(1)
	consider := func() {
		gap, cost := d.measure()
		if gap > limit || cost >= lowest-rules.Tolerance {
			return
		}
		if d.mode.HasTeamExpression {
			d.steps -= len(d.cards)
			*steps -= len(d.cards)
			d.apply(d.cards)
			if d.mode.Validate(d.lobby, now) != nil {
				return
			}
		}
		kept = append(kept[:0], d.cards...)
		lowest = cost
		d.steps = min(d.steps, dealSteps)
	}
	allowed := max(*steps, dealSteps)
	swapped := len(d.cards) <= 10
	d.steps = allowed
	d.from(0, func() {
		consider()
		if !swapped {
			cards := slices.Clone(d.cards)
			hands := slices.Clone(d.hands)
			d.swap()
			consider()
			copy(d.cards, cards)
			copy(d.hands, hands)
			swapped = true
		}
	})
	*steps -= (allowed - d.steps) / 4 // a step here is that much lighter than one of a search
	d.apply(kept)
	return kept != nil
}

func (d *deal) apply(cards []card) {
	for _, c := range cards {
		d.lobby.Entries[c.entry].Team = c.team
	}
}

// from deals the cards from one onward in every way, starting each with the hand that has most room.
func (d *deal) from(next int, dealt func()) {
	if next == len(d.cards) {
		dealt()
		return
	}
	c := &d.cards[next]
	first := 0
	for i := range d.hands {
		if h, best := &d.hands[i], &d.hands[first]; h.room > best.room ||
			h.room == best.room && h.strength < best.strength {
			first = i
		}
	}
	for i := 0; i < len(d.hands) && d.steps > 0; i++ {
		if team := (first + i) % len(d.hands); d.takes(team, c) && !d.repeats(team) {
			d.steps--
			c.team = team
			d.move(c, 1)
			d.from(next+1, dealt)
			d.move(c, -1)
		}
	}
}

func (d *deal) takes(team int, c *card) bool {
	h := &d.hands[team]
	for role := range d.roles {
		if c.roles[role] > h.free[role] {
			return false
		}
	}
	return c.size <= h.room
}

// repeats reports whether an earlier hand is just like this one, so that dealing to this one shows nothing new.
func (d *deal) repeats(team int) bool {
	h := &d.hands[team]
	if !d.fitOnly && h.room < h.size {
		return false
	}
	for i := range team {
		if other := &d.hands[i]; other.kind == h.kind && other.size == h.size && other.room == h.room &&
			other.free == h.free {
			return true
		}
	}
	return false
}

// move adds a card to its team or, with a sign of -1, takes it back.
func (d *deal) move(c *card, sign int) {
	h := &d.hands[c.team]
	for role := range d.roles {
		h.free[role] -= int16(sign) * c.roles[role]
	}
	h.room -= sign * c.size
	h.friendships += sign * c.friendships()
	h.strength += float64(sign) * c.strength
	h.doubt += float64(sign) * c.doubt
}

// measure returns the gap, and the gap plus what uneven deviations and parties cost.
func (d *deal) measure() (gap, cost float64) {
	spread := func(of func(*hand) float64) float64 {
		low := math.Inf(1)
		high := math.Inf(-1)
		for i := range d.hands {
			if h := &d.hands[i]; h.size > 0 {
				value := of(h) / float64(h.size)
				low = min(low, value)
				high = max(high, value)
			}
		}
		return high - low
	}
	gap = spread(func(h *hand) float64 { return h.strength })
	doubt := spread(func(h *hand) float64 { return h.doubt })
	parties := spread(func(h *hand) float64 { return float64(h.friendships) })
	return gap, gap + doubt + d.mode.SkillBand.At(0)*bandShare*parties/(1+parties)
}

// swap exchanges tickets of one size and cast while that brings the teams' mean ratings and deviations together.
func (d *deal) swap() {
	const rounds = 8
	for round, gained := 0, true; gained && round < rounds; round++ {
		gained = false
		for i := range d.cards {
			for j := range i {
				if a, b := &d.cards[i], &d.cards[j]; a.team != b.team && a.roles == b.roles && d.gains(a, b) {
					d.move(a, -1)
					d.move(b, -1)
					a.team, b.team, gained = b.team, a.team, true
					d.move(a, 1)
					d.move(b, 1)
				}
			}
		}
	}
}

// gains reports whether a swap lowers the variance of the teams' means.
func (d *deal) gains(a, b *card) bool {
	x := &d.hands[a.team]
	y := &d.hands[b.team]
	change := func(inX, inY, moved float64) float64 {
		return moved * ((2*inX+moved)/float64(x.size) + (moved-2*inY)/float64(y.size))
	}
	return change(x.strength, y.strength, b.strength-a.strength)+change(x.doubt, y.doubt, b.doubt-a.doubt) < -1e-6
}
