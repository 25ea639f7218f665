package e2e

import (
	"cmp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/server/api"
)

// modelTicketTimeout is the ticket_timeout of every mode in modelConfig.
const modelTicketTimeout = 1500 * time.Millisecond

// faultReasons maps each state of a seat that was lost by the player's fault to the reason that
// docs/reference/lifecycle.md gives for it.
var faultReasons = map[api.SeatState]api.Reason{
	api.SeatDeclined: api.ReasonDeclined,
	api.SeatNoAnswer: api.ReasonNoAnswer,
	api.SeatNoShow:   api.ReasonNoShow,
	api.SeatLeft:     api.ReasonLeft,
}

// ticketOutcome is the final state of a ticket, and its reason.
type ticketOutcome struct {
	State  api.TicketState
	Reason api.Reason
}

// finalMessage is the part of a socket's last message that the model predicts.
type finalMessage struct {
	Type    api.MessageType
	Reason  api.Reason
	MatchID api.ID
}

// ticketRecord is a row of history.tickets.
type ticketRecord struct {
	ID       api.ID
	State    api.TicketState
	Reason   api.Reason
	Size     int
	QueuedAt time.Time
	EndedAt  time.Time
}

// seatRecord is a row of history.seats, with the end of its match.
type seatRecord struct {
	TicketID    api.ID
	PlayerID    string
	State       api.SeatState
	EndedAt     time.Time
	MatchID     api.ID
	MatchReason api.Reason
	HasFleet    bool
	// Dissolved is true if the match dissolved in the transaction that vacated the seat.
	Dissolved bool
}

// checkOutcomes requires the exact final state, reason and last message of every acknowledged ticket.
func (m *referenceModel) checkOutcomes() {
	tickets := queryRecords[ticketRecord](m, "SELECT id, state, reason, size, queued_at, ended_at FROM history.tickets")
	seats := queryRecords[seatRecord](m, `
		SELECT s.ticket_id, s.player_id, s.state, s.ended_at, m.id, m.reason, m.fleet <> '', m.state = 'DISSOLVED' AND m.ended_at = s.ended_at
		FROM history.seats AS s JOIN history.matches AS m ON m.id = s.match_id ORDER BY s.ended_at DESC, s.player_id`)
	seatsByTicket := map[api.ID][]seatRecord{}
	for _, seat := range seats {
		seatsByTicket[seat.TicketID] = append(seatsByTicket[seat.TicketID], seat)
	}
	checkedCount := 0
	for _, ticket := range tickets {
		socket, acknowledged := m.closedSockets[ticket.ID]
		if !acknowledged {
			continue
		}
		checkedCount++
		ticketSeats := seatsByTicket[ticket.ID]
		cancelReply, cancelAcknowledged := m.cancelReplies[ticket.ID]
		if cancelAcknowledged {
			assert.Equal(m.T, cancelReply, ticket.State, "the reply to cancelling ticket %d", ticket.ID)
		}
		expectedOutcome := predictOutcome(ticket, ticketSeats, cancelReply == api.TicketCancelled)
		actualOutcome := ticketOutcome{State: ticket.State, Reason: ticket.Reason}
		assert.Equal(m.T, expectedOutcome, actualOutcome, "ticket %+v with seats %+v", ticket, ticketSeats)
		if ticket.State == api.TicketExpired {
			lifetime := ticket.EndedAt.Sub(ticket.QueuedAt)
			assert.GreaterOrEqual(m.T, lifetime, modelTicketTimeout, "ticket %d expired early", ticket.ID)
		}
		expectedMessages := predictFinalMessages(ticket, ticketSeats, socket.playerID)
		assert.Contains(
			m.T,
			expectedMessages,
			socket.lastMessage,
			"player %s of ticket %+v with seats %+v",
			socket.playerID,
			ticket,
			ticketSeats,
		)
	}
	assert.Equal(m.T, len(m.closedSockets), checkedCount, "acknowledged tickets in history")
}

func queryRecords[T any](m *referenceModel, sql string) []T {
	rows, err := m.DB.Pool().Query(m.T.Context(), sql)
	require.NoError(m.T, err)
	records, err := pgx.CollectRows(rows, pgx.RowToStructByPos[T])
	require.NoError(m.T, err)
	return records
}

// predictOutcome derives a ticket's outcome from the seats that it vacated last. seats is ordered newest first.
func predictOutcome(ticket ticketRecord, seats []seatRecord, cancelled bool) ticketOutcome {
	var lastSeats []seatRecord
	var fault api.Reason
	played := false
	for _, seat := range seats {
		if seat.EndedAt.Equal(seats[0].EndedAt) {
			lastSeats = append(lastSeats, seat)
			fault = cmp.Or(fault, faultReasons[seat.State])
			played = played || seat.State == api.SeatPlayed || seat.State == api.SeatLeft
		}
	}
	if len(lastSeats) > 0 {
		last := lastSeats[0]
		switch {
		case played && !last.Dissolved:
			return ticketOutcome{State: api.TicketMatched}
		case fault != "":
			return ticketOutcome{State: api.TicketCancelled, Reason: fault}
		case len(lastSeats) < ticket.Size:
			return ticketOutcome{State: api.TicketCancelled, Reason: api.ReasonPartyChanged}
		case last.Dissolved && last.MatchReason == api.ReasonNoServer && last.EndedAt.Sub(ticket.QueuedAt) >= modelTicketTimeout:
			return ticketOutcome{State: api.TicketExpired, Reason: api.ReasonNoServer}
		}
	}
	// The ticket was never seated, or was requeued, so it ended in the queue.
	if cancelled {
		return ticketOutcome{State: api.TicketCancelled, Reason: api.ReasonCancelled}
	}
	return ticketOutcome{State: api.TicketExpired, Reason: api.ReasonTimeout}
}

// predictFinalMessages returns the last message of playerID's socket. There are two only if the player lost their seat
// before the rest of their party was cancelled: the socket reports whichever of those states it reads first.
func predictFinalMessages(ticket ticketRecord, seats []seatRecord, playerID string) []finalMessage {
	if ticket.State == api.TicketExpired {
		return []finalMessage{{Type: api.MessageExpired, Reason: ticket.Reason}}
	}
	ticketCancelled := finalMessage{Type: api.MessageCancelled, Reason: ticket.Reason}
	seatIndex := slices.IndexFunc(seats, func(seat seatRecord) bool { return seat.PlayerID == playerID })
	if seatIndex < 0 {
		return []finalMessage{ticketCancelled}
	}
	seat := seats[seatIndex]
	seatMessage := predictSeatMessage(seat)
	switch {
	case ticket.State == api.TicketMatched:
		return []finalMessage{seatMessage}
	case seat.EndedAt.Before(seats[0].EndedAt):
		return []finalMessage{seatMessage, ticketCancelled}
	default:
		return []finalMessage{ticketCancelled}
	}
}

func predictSeatMessage(seat seatRecord) finalMessage {
	switch {
	case seat.State != api.SeatPlayed:
		reason := cmp.Or(faultReasons[seat.State], api.ReasonPartyChanged)
		return finalMessage{Type: api.MessageCancelled, Reason: reason, MatchID: seat.MatchID}
	case seat.HasFleet:
		return finalMessage{Type: api.MessageEnded, Reason: seat.MatchReason, MatchID: seat.MatchID}
	default:
		return finalMessage{Type: api.MessageReady, MatchID: seat.MatchID}
	}
}
