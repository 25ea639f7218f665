package model

// TicketState is the state of a ticket.
type TicketState string

// The states of a ticket.
const (
	TicketQueued    TicketState = "QUEUED"
	TicketMatched   TicketState = "MATCHED"
	TicketCancelled TicketState = "CANCELLED"
	TicketExpired   TicketState = "EXPIRED"
)

// MatchState is the state of a match. match_state_machine.go has the transitions.
type MatchState string

// The states of a match.
const (
	MatchForming    MatchState = "FORMING"
	MatchAllocating MatchState = "ALLOCATING"
	MatchReady      MatchState = "READY"
	MatchInProgress MatchState = "IN_PROGRESS"
	MatchEnded      MatchState = "ENDED"
	MatchDissolved  MatchState = "DISSOLVED"
)

// IsTerminal reports whether the state is final.
func (s MatchState) IsTerminal() bool {
	return s == MatchEnded || s == MatchDissolved
}

// SeatState is the state of a seat. match_state_machine.go has the transitions.
type SeatState string

// The states of a held seat, followed by the terminal states of a vacated one.
const (
	SeatOffered      SeatState = "OFFERED"
	SeatReserved     SeatState = "RESERVED"
	SeatConnected    SeatState = "CONNECTED"
	SeatDisconnected SeatState = "DISCONNECTED"

	SeatPlayed   SeatState = "PLAYED"
	SeatReleased SeatState = "RELEASED" // the player is not at fault
	SeatDeclined SeatState = "DECLINED"
	SeatNoAnswer SeatState = "NO_ANSWER"
	SeatNoShow   SeatState = "NO_SHOW"
	SeatLeft     SeatState = "LEFT"
)

// ServerState is the state of a game server.
type ServerState string

// The states of a game server.
const (
	ServerBooting   ServerState = "BOOTING"
	ServerWarm      ServerState = "WARM"
	ServerAllocated ServerState = "ALLOCATED"
	ServerInUse     ServerState = "IN_USE"
	ServerDraining  ServerState = "DRAINING"
)
