package store

import (
	"context"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// sweepParties deletes the parties that have exceeded their idle timeout. It restarts the timeout of a party that has
// a live ticket instead.
func sweepParties(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	rows, err := u.tx.PartiesLockDue(ctx, current.since, current.maxRows)
	if err != nil {
		return err
	}
	rows = selectRows(current, rows, func(row sqlc.Party) int64 { return row.ID })
	if len(rows) == 0 {
		return nil
	}
	parties, err := loadParties(ctx, u.tx, rows)
	if err != nil {
		return err
	}

	ticketIDs := make([]int64, len(parties))
	for i, party := range parties {
		ticketIDs[i] = party.TicketID
	}
	ticketRows, err := u.tx.TicketsGetLive(ctx, ticketIDs)
	if err != nil {
		return err
	}
	liveTickets := byID(ticketRows, func(row sqlc.TicketsGetLiveRow) int64 { return row.ID })

	var activeParties []*model.Party
	var idlePartyIDs []int64
	for _, party := range parties {
		if _, ok := liveTickets[party.TicketID]; ok {
			activeParties = append(activeParties, party)
		} else {
			idlePartyIDs = append(idlePartyIDs, party.ID)
			u.notifyMembers(party)
		}
	}

	if err := u.saveParties(ctx, activeParties...); err != nil {
		return err
	}
	u.deleteParties(ctx, idlePartyIDs...)
	return nil
}
