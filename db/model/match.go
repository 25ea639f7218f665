package model

import (
	"slices"
	"time"
)

// Match is a match with its seats. Only the methods of the state machine (match_state_machine.go) change it, inside
// the transaction that has locked its row. A Match that the store has returned is shared, and must not be modified.
type Match struct {
	ID    int64
	State MatchState
	// Reason is why the match ended or dissolved. It is empty while the match is live.
	Reason Reason
	// Revision increases with each change that a game server or a backfill proposal depends on.
	Revision      int32
	ConfigVersion int32
	GameMode      string
	Region        string
	// Private is true if a backend chose the roster.
	Private bool
	Setup   Setup
	// Placings has each team's placing, in the order of Setup.Teams. It is nil until a result is reported.
	Placings []int16

	// Fleet is empty if the mode uses no game servers.
	Fleet      string
	Build      string
	Datacenter string
	// ServerID is 0 until a server is bound.
	ServerID      int64
	ServerAddress string
	// Unmodified is true if the server has no Muster integration, and so reports nothing about its players.
	Unmodified bool

	// Backfill is true if players who leave the started match are replaced.
	Backfill bool
	// Open is true if the matcher may add tickets to the match now.
	Open bool

	FormedAt   time.Time
	StateSince time.Time
	// Deadline is when State times out.
	Deadline time.Time
	// ReadAt is the database time of the transaction that returned the match.
	ReadAt time.Time

	// Seats are the held seats, in the order of SortSeats.
	Seats []*Seat
	// Vacated are the seats that are no longer held. A match that was read has all of them. A match that was locked
	// has only those that its transaction vacated.
	Vacated []*Seat

	// The remaining fields are set only by the transaction that locks or creates the match.

	// Settings are those of the mode in ConfigVersion. A match keeps them until it ends.
	Settings MatchSettings
	// Stored is the summary of the match before the transaction. It is zero for a new match.
	Stored MatchSummary
	// AcceptedCount is the number of players who had accepted, if the transaction dissolved the match.
	AcceptedCount int
	// HasNewResult is true if the transaction set Placings.
	HasNewResult bool
}

// MatchSettings are the settings of a mode that the state machine uses. config.LifecycleSettings documents each.
type MatchSettings struct {
	Fleet           string
	ReadyCheck      time.Duration
	ServerTimeout   time.Duration
	ConnectTimeout  time.Duration
	ReplaceTimeout  time.Duration
	RejoinGrace     time.Duration
	MaxDuration     time.Duration
	MinConnected    int
	Backfill        bool
	HoldUntilResult bool
}

// MatchSummary has the values that show whether a transaction changed a match. Summaries are comparable with ==.
type MatchSummary struct {
	State    MatchState
	Revision int32
	// DueAt is in UTC, since == also compares the locations of times.
	DueAt    time.Time
	Backfill bool
	Open     bool
}

// GetSummary returns the current summary of the match.
func (m *Match) GetSummary() MatchSummary {
	return MatchSummary{
		State:    m.State,
		Revision: m.Revision,
		DueAt:    m.GetDueAt().UTC(),
		Backfill: m.Backfill,
		Open:     m.Open,
	}
}

// IsNew reports whether the current transaction created the match.
func (m *Match) IsNew() bool {
	return m.Stored.State == ""
}

// GetDueAt returns the earliest deadline of the match and its held seats.
func (m *Match) GetDueAt() time.Time {
	dueAt := m.Deadline
	for _, seat := range m.Seats {
		if !seat.Deadline.IsZero() && seat.Deadline.Before(dueAt) {
			dueAt = seat.Deadline
		}
	}
	return dueAt
}

// FindSeat returns the seat that playerID holds, or nil.
func (m *Match) FindSeat(playerID string) *Seat {
	for _, seat := range m.Seats {
		if seat.PlayerID == playerID {
			return seat
		}
	}
	return nil
}

// CountSeats returns the number of held seats that are in any of states.
func (m *Match) CountSeats(states ...SeatState) int {
	count := 0
	for _, seat := range m.Seats {
		if slices.Contains(states, seat.State) {
			count++
		}
	}
	return count
}

// Roster returns the held seats of a live match, the seats that played in an ENDED match, and every seat of a
// DISSOLVED match.
func (m *Match) Roster() []*Seat {
	switch m.State {
	case MatchDissolved:
		return m.Vacated
	case MatchEnded:
		return slices.DeleteFunc(slices.Clone(m.Vacated), func(seat *Seat) bool { return !seat.hasPlayed() })
	default:
		return m.Seats
	}
}

// Capacity returns the number of players that the match was formed with.
func (m *Match) Capacity() int {
	capacity := 0
	for _, team := range m.Setup.Teams {
		capacity += team.Size
	}
	return capacity
}

// HasInitialRoster reports whether every player that the match was formed with still holds a seat. Such a match has
// no vacated seats.
func (m *Match) HasInitialRoster() bool {
	return len(m.Seats) == m.Capacity() && !slices.ContainsFunc(m.Seats, m.isReplacement)
}

// isReplacement reports whether seat was added after the match formed.
func (m *Match) isReplacement(seat *Seat) bool {
	return seat.SeatedAt.After(m.FormedAt)
}

// IsJoinable reports whether the player of seat can join the game now. A match with no fleet may end as soon as it is
// accepted, and its players then connect to each other, so a PLAYED seat of such a match is joinable too.
func (m *Match) IsJoinable(seat *Seat) bool {
	if m.Fleet == "" {
		return m.State == MatchInProgress || seat.State == SeatPlayed
	}
	hasAccepted := seat.State == SeatReserved || seat.State == SeatConnected || seat.State == SeatDisconnected
	return m.ServerID != 0 && hasAccepted
}

// ConnectDeadline returns a time by which the player of seat has connected or lost the seat. It may be later than
// the seat's own deadline. It is zero if neither the seat nor a READY match has a deadline.
func (m *Match) ConnectDeadline(seat *Seat) time.Time {
	if m.State == MatchReady && m.Deadline.After(seat.Deadline) {
		return m.Deadline
	}
	return seat.Deadline
}

// HostPlayerID returns the player who should host a match with no fleet: the one with the lowest ping to its
// datacenter. It returns "" for a match with a fleet.
func (m *Match) HostPlayerID() string {
	if m.Fleet != "" {
		return ""
	}

	var host *Seat
	for _, seat := range m.Roster() {
		if host == nil || seat.hasLowerPing(host) {
			host = seat
		}
	}
	if host == nil {
		return ""
	}
	return host.PlayerID
}
