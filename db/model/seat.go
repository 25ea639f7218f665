package model

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Seat is one player's position in a match. match_state_machine.go has the diagram of its states.
type Seat struct {
	PlayerID string
	TicketID int64
	// PartySize is the number of players in the ticket.
	PartySize int
	// Team is an index into the match's Setup.Teams.
	Team  int
	Role  string
	Skill float64
	// PingMs is the player's ping to the match's datacenter, or NoPing.
	PingMs int16
	State  SeatState

	QueuedAt   time.Time
	SeatedAt   time.Time
	StateSince time.Time
	// Deadline is when State times out. It is zero if the seat has no deadline of its own.
	Deadline time.Time

	// IsStored is true if the seat had a row before the current transaction.
	IsStored bool
	// IsChanged is true if the current transaction created or changed the seat.
	IsChanged bool
	// HasStrike is true if the current transaction vacated the seat and gives its player a strike for FaultReason.
	HasStrike bool
}

// SortSeats sorts seats by team, ticket and player, so that the seats of one ticket are adjacent.
func SortSeats(seats []*Seat) {
	slices.SortFunc(seats, func(a, b *Seat) int {
		return cmp.Or(a.Team-b.Team, cmp.Compare(a.TicketID, b.TicketID), cmp.Compare(a.PlayerID, b.PlayerID))
	})
}

// FaultReason returns the reason that is given to the player of a vacated seat, or "" if the player is not at fault.
func (s *Seat) FaultReason() Reason {
	switch s.State {
	case SeatDeclined:
		return ReasonDeclined
	case SeatNoAnswer:
		return ReasonNoAnswer
	case SeatNoShow:
		return ReasonNoShow
	case SeatLeft:
		return ReasonLeft
	default:
		return ""
	}
}

// UpdatePing sets PingMs to the ping of player to datacenter.
func (s *Seat) UpdatePing(player *Player, datacenter string) {
	pingMs := int16(math.Round(player.PingTo(datacenter)))
	if pingMs != s.PingMs {
		s.PingMs = pingMs
		s.IsChanged = true
	}
}

// hasPlayed reports whether a vacated seat's player took part in the game, to its end or not.
func (s *Seat) hasPlayed() bool {
	return s.State == SeatPlayed || s.State == SeatLeft
}

// hasLowerPing reports whether s has a lower ping than other. Any measured ping is lower than NoPing.
func (s *Seat) hasLowerPing(other *Seat) bool {
	return s.PingMs >= 0 && (other.PingMs < 0 || s.PingMs < other.PingMs)
}

func (s *Seat) setState(now time.Time, state SeatState, deadline time.Time) {
	s.State = state
	s.StateSince = now
	s.setDeadline(deadline)
}

func (s *Seat) setDeadline(deadline time.Time) {
	s.Deadline = deadline
	s.IsChanged = true
}
