package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// closeQueuedTicket ends a QUEUED ticket that the transaction has locked, and frees its players.
func (u *unitOfWork) closeQueuedTicket(id int64, encodedDetails []byte, state model.TicketState, reason model.Reason) {
	details, err := model.DecodeDetails(id, encodedDetails)
	if err != nil {
		u.undecodableTicketIDs = append(u.undecodableTicketIDs, id)
	} else {
		u.freedPlayerIDs = append(u.freedPlayerIDs, details.PlayerIDs()...)
	}

	outcome := model.TicketOutcome{State: state, Reason: reason}
	u.closedTicketIDs[outcome] = append(u.closedTicketIDs[outcome], id)
	u.queueNotification(notify.TopicTickets, id)
}

// resolveVacatedTickets requeues or closes the tickets of the seats that match has vacated, and frees the players who
// are not requeued.
func (u *unitOfWork) resolveVacatedTickets(match *model.Match) {
	if len(match.Vacated) == 0 {
		return
	}
	mode := u.config.Modes[match.GameMode]
	settings := model.RequeueSettings{IsModeRemoved: mode == nil}
	if mode != nil {
		settings.TicketTimeout = time.Duration(mode.TicketTimeout)
	}

	for ticket := range match.ListTicketOutcomes(u.now, settings) {
		u.queueNotification(notify.TopicTickets, ticket.ID)
		if ticket.Outcome.State == model.TicketQueued {
			u.requeueTicket(ticket, match.ID, mode)
			continue
		}

		for _, seat := range ticket.Seats {
			u.freedPlayerIDs = append(u.freedPlayerIDs, seat.PlayerID)
		}
		if !ticket.HasHeldSeats {
			u.closedTicketIDs[ticket.Outcome] = append(u.closedTicketIDs[ticket.Outcome], ticket.ID)
		}
	}
}

func (u *unitOfWork) requeueTicket(ticket model.VacatedTicket, matchID int64, mode *config.Mode) {
	params := &u.requeueParams
	params.IDs = append(params.IDs, ticket.ID)
	params.MatchIDs = append(params.MatchIDs, matchID)
	params.Reasons = append(params.Reasons, string(ticket.Outcome.Reason))
	params.Timeouts = append(params.Timeouts, getTicketTimeout(mode))
	params.Graces = append(params.Graces, mode.DisconnectGrace)
}

// getTicketTimeout returns the mode's ticket_timeout as the queries expect it: 0 if tickets never expire.
func getTicketTimeout(mode *config.Mode) time.Duration {
	timeout := time.Duration(mode.TicketTimeout)
	if timeout == config.Never {
		return 0
	}
	return timeout
}

// writeTickets moves the closed tickets to history, and requeues the others.
func (u *unitOfWork) writeTickets(ctx context.Context) {
	for outcome, ids := range u.closedTicketIDs {
		slices.Sort(ids) // PostgreSQL would otherwise sort them, more slowly
		params := sqlc.TicketsCloseParams{
			IDs:             ids,
			State:           string(outcome.State),
			Reason:          string(outcome.Reason),
			DissolvedReason: string(outcome.DissolvedReason),
		}
		u.tx.Defer(func(q *sqlc.Queries) error { return q.TicketsClose(ctx, params) })
	}

	if len(u.requeueParams.IDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.TicketsRequeue(ctx, u.requeueParams) })
		u.queueNotification(notify.TopicArrivals)
	}
}

// writeStrikes records a strike and starts a cooldown for the player of each vacated seat that has a strike.
func (u *unitOfWork) writeStrikes(ctx context.Context) {
	reasonsByPlayerID := map[string]model.Reason{}
	for _, match := range u.matches {
		for _, seat := range match.Vacated {
			if seat.HasStrike {
				reasonsByPlayerID[seat.PlayerID] = seat.FaultReason()
			}
		}
	}
	cooldowns := u.config.Cooldowns
	if len(reasonsByPlayerID) == 0 || len(cooldowns.Steps) == 0 {
		return
	}

	params := sqlc.CooldownsAddStrikeParams{
		PlayerIDs:          slices.Sorted(maps.Keys(reasonsByPlayerID)),
		ForgetAfterSeconds: cooldowns.ForgetAfter.Seconds(),
		MostStrikes:        int32(len(cooldowns.Steps)),
	}
	for _, playerID := range params.PlayerIDs {
		params.Reasons = append(params.Reasons, string(reasonsByPlayerID[playerID]))
	}
	u.tx.Defer(func(q *sqlc.Queries) error { return q.CooldownsAddStrike(ctx, params) })
	u.tx.Defer(func(q *sqlc.Queries) error { return q.CooldownsStart(ctx, cooldowns.Steps, params.PlayerIDs) })
}

// writeFreedPlayers deletes the players rows of the freed players, which lets them queue again.
func (u *unitOfWork) writeFreedPlayers(ctx context.Context) {
	if len(u.freedPlayerIDs) > 0 {
		slices.Sort(u.freedPlayerIDs)
		u.tx.Defer(func(q *sqlc.Queries) error { return q.PlayersDelete(ctx, u.freedPlayerIDs) })
	}
	if len(u.undecodableTicketIDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.PlayersDeleteByTicket(ctx, u.undecodableTicketIDs) })
	}
}
