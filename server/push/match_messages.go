package push

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

var pushLagSeconds = promauto.NewHistogram(prometheus.HistogramOpts{
	Name:    "muster_push_lag_seconds",
	Help:    "Time from a match's claim to the read that pushes it.",
	Buckets: prometheus.ExponentialBuckets(0.00625, 2, 10),
})

// sendMatchUpdate reports whether watch will have no more messages.
func (b *messageBuilder) sendMatchUpdate(watch *watch, match *model.Match) bool {
	seats := watch.selectSeats(match.Seats)
	isVacated := len(seats) == 0
	if isVacated {
		seats = watch.selectSeats(match.Vacated)
	}
	if len(seats) == 0 {
		return true
	}

	offeredIndex := slices.IndexFunc(seats, func(seat *model.Seat) bool { return seat.State == api.SeatOffered })
	hasAccepted := offeredIndex < 0
	if watch.matchID != match.ID {
		if hasAccepted {
			watch.sendMatched(match, seats[0])
		} else {
			watch.sendMatched(match, seats[offeredIndex])
			b.hub.recordPushDelay(watch, match, seats[offeredIndex])
		}
	}
	hadJoinToken := watch.hasJoinToken
	if hasAccepted && !hadJoinToken {
		b.sendJoinTokens(watch, match, seats)
	}

	watch.timers = watchTimers{}
	switch {
	case isVacated:
		watch.sendMatchOutcome(match, seats, hadJoinToken)
	case match.State == api.MatchAllocating:
		b.hub.scheduleServerWaitLocked(watch, match.ReadAt.Sub(match.StateSince))
	case match.State == api.MatchForming && hasAccepted, match.State == api.MatchReady && match.Open:
		watch.sendWaiting(api.ForPlayers)
	}
	return isVacated
}

func (w *watch) sendMatched(match *model.Match, seat *model.Seat) {
	message := api.Message{Type: api.MessageMatched, MatchID: api.ID(match.ID), Team: match.Setup.Teams[seat.Team].Name}
	if seat.State == api.SeatOffered {
		timeLeft := seat.Deadline.Sub(match.ReadAt)
		message.AcceptDeadlineMs = max(1, timeLeft.Milliseconds()) // 0 would mean that there is no ready check
	}
	if w.playerID != "" {
		message.Role = seat.Role
	}
	if w.isSearching {
		pushLagSeconds.Observe(match.ReadAt.Sub(seat.SeatedAt).Seconds())
	}
	w.sendMessage(message)

	w.matchID = match.ID
	w.seatedAt = seat.SeatedAt
	w.isSearching = false
	w.waitingFor = ""
	w.hasJoinToken = false
}

// sendJoinTokens sends a message for each of seats that may join now: server, or ready if the match has no fleet.
func (b *messageBuilder) sendJoinTokens(watch *watch, match *model.Match, seats []*model.Seat) {
	for _, seat := range seats {
		token := b.hub.signer.JoinToken(match, seat, match.ReadAt)
		if token == "" {
			continue
		}

		message := api.Message{
			Type:       api.MessageServer,
			TicketID:   api.ID(watch.ticketID),
			MatchID:    api.ID(match.ID),
			Address:    match.ServerAddress,
			Datacenter: match.Datacenter,
			Token:      token,
		}
		if watch.playerID == "" {
			message.PlayerID = seat.PlayerID
			message.Role = seat.Role
		}
		var encodedTeams []byte
		if match.Fleet == "" {
			roster := b.getRoster(match, watch)
			message.Type = api.MessageReady
			message.Host = roster.hostPlayerID
			encodedTeams = roster.encodedTeams
		}
		watch.socket.sendWithTeams(&message, encodedTeams)

		if match.Fleet != "" && seat.State == api.SeatReserved {
			b.hub.recordPushDelay(watch, match, seat)
		}
		watch.hasJoinToken = true
		watch.waitingFor = ""
	}
}

// sendMatchOutcome sends the last message for vacated seats. It sends nothing if a match without a fleet had already
// ended when its ready message was sent: that message is then the last.
func (w *watch) sendMatchOutcome(match *model.Match, seats []*model.Seat, hadJoinToken bool) {
	hasPlayed := slices.ContainsFunc(seats, func(seat *model.Seat) bool { return seat.State == api.SeatPlayed })
	if !hasPlayed {
		reason := cmp.Or(seats[0].FaultReason(), api.ReasonPartyChanged)
		w.sendMessage(api.Message{Type: api.MessageCancelled, MatchID: api.ID(match.ID), Reason: reason})
		return
	}
	if match.Fleet != "" || hadJoinToken {
		w.sendMessage(api.Message{Type: api.MessageEnded, MatchID: api.ID(match.ID), Reason: match.Reason})
	}
}

// sendWaiting sends a waiting message, unless the previous one had the same subject.
func (w *watch) sendWaiting(subject string) {
	if w.waitingFor != subject {
		w.sendMessage(api.Message{Type: api.MessageWaiting, MatchID: api.ID(w.matchID), For: subject})
		w.waitingFor = subject
	}
}

// recordPushDelay records a stall of the ticket if watch is only now notified of seat's deadline, which started
// earlier. The delay includes the commit and the notification, but not the time before the client asked for the watch.
// runTicketPush tracks the duration of the read itself.
func (h *Hub) recordPushDelay(watch *watch, match *model.Match, seat *model.Seat) {
	deadlineStart := seat.StateSince
	if match.State == api.MatchReady && seat.Deadline.IsZero() {
		// A binding does not write the seats: their connect deadline starts with the match's state.
		deadlineStart = match.StateSince
	}
	delay := min(match.ReadAt.Sub(deadlineStart), time.Since(watch.createdAt))
	h.store.Stalls().AddStallIfLate(delay, watch.ticketID)
}
