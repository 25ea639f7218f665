package model

import "time"

// Proposal is a request to give seats to queued tickets, in a new match or as a backfill of an open one.
type Proposal struct {
	// MatchID and Revision identify the match that a backfill was planned for. They are zero for a new match.
	MatchID  int64
	Revision int32
	// Tickets are the tickets to add. They exclude those that already have seats in the match.
	Tickets []ProposedTicket

	// The remaining fields describe a new match. A backfill does not use them.

	ConfigVersion int32
	GameMode      string
	Settings      MatchSettings
	// Private is true if a backend chose the roster. A private match has no ready check and takes no replacements.
	Private    bool
	Region     string
	Build      string
	Datacenter string
	// CandidateDatacenters are the datacenters in which the allocator may look for a server.
	CandidateDatacenters []CandidateDatacenter
	Setup                Setup
	Quality              MatchQuality
}

// ProposedTicket is a ticket with the team that a Proposal assigns to it.
type ProposedTicket struct {
	ID       int64
	QueuedAt time.Time
	// StoredRating is the rating in the ticket's row.
	StoredRating float64
	Players      []Player
	// Team is an index into Setup.Teams.
	Team int
	// Roles has the role of each of Players. It is nil in a mode without roles.
	Roles []string
}

// MatchQuality measures how balanced a match is when it forms.
type MatchQuality struct {
	// Spread is the difference between the highest and the lowest ticket rating.
	Spread float64
	// Gap is the difference between the highest and the lowest of TeamRatings, ignoring empty teams.
	Gap float64
	// TeamRatings has each team's mean rating, including party bonuses, or 0 for an empty team.
	TeamRatings []float64
}

// NewMatch creates the match that proposal describes, and advances it. With no ready check it leaves FORMING at once,
// and with no fleet either it may already have ENDED.
func NewMatch(now time.Time, id int64, proposal *Proposal) *Match {
	match := &Match{
		ID:            id,
		ConfigVersion: proposal.ConfigVersion,
		GameMode:      proposal.GameMode,
		Region:        proposal.Region,
		Private:       proposal.Private,
		Setup:         proposal.Setup,
		Fleet:         proposal.Settings.Fleet,
		Build:         proposal.Build,
		Datacenter:    proposal.Datacenter,
		Backfill:      proposal.Settings.Backfill && !proposal.Private,
		FormedAt:      now,
		Settings:      proposal.Settings,
	}
	match.setState(now, MatchForming, match.Settings.ReadyCheck)
	match.AddTickets(now, proposal.Tickets)
	return match
}

// CanBackfill reports whether the match is open, and unchanged since proposal was planned.
func (m *Match) CanBackfill(proposal *Proposal) bool {
	return m.Open && m.Revision == proposal.Revision
}

// AddTickets gives each player of tickets a seat, which is OFFERED if there is a ready check and RESERVED otherwise.
func (m *Match) AddTickets(now time.Time, tickets []ProposedTicket) {
	hasReadyCheck := m.Settings.ReadyCheck > 0 && !m.Private
	for i := range tickets {
		for playerIndex := range tickets[i].Players {
			seat := tickets[i].newSeat(now, playerIndex, m.Datacenter)
			m.Seats = append(m.Seats, seat)
			if hasReadyCheck {
				seat.setState(now, SeatOffered, now.Add(m.Settings.ReadyCheck))
			} else {
				m.reserveSeat(now, seat)
			}
		}
	}

	SortSeats(m.Seats)
	m.Revision++
	m.advanceState(now)
}

func (t *ProposedTicket) newSeat(now time.Time, playerIndex int, datacenter string) *Seat {
	player := &t.Players[playerIndex]
	seat := &Seat{
		PlayerID:  player.ID,
		TicketID:  t.ID,
		PartySize: len(t.Players),
		Team:      t.Team,
		Skill:     player.Skill,
		QueuedAt:  t.QueuedAt,
		SeatedAt:  now,
	}
	if t.Roles != nil {
		seat.Role = t.Roles[playerIndex]
		seat.Skill = player.SkillForRole(seat.Role)
	}
	seat.UpdatePing(player, datacenter)
	return seat
}

// OpenMatch is a match that can be backfilled.
type OpenMatch struct {
	ID int64
	// Match and Tickets are nil if the reader already has the current revision.
	Match *Match
	// Tickets has the ticket of each held seat, by id. It may have the tickets of other matches too.
	Tickets map[int64]*SeatedTicket
}

// SeatedTicket is the stored data of a ticket that holds seats.
type SeatedTicket struct {
	QueuedAt time.Time
	Region   string
	Rating   float64
	Details  Details
}
