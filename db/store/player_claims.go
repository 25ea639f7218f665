package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// The values of PlayersTryInsertRow.Obstacle, other than "banned".
const (
	obstacleTaken    = "taken"
	obstacleCooldown = "cooldown"
)

// playerClaim is the state of one player while a batch of tickets is enqueued.
type playerClaim struct {
	// insertedTicketID is the ticket_id with which the transaction inserts the player's row: the first ticket of the
	// batch that contains the player.
	insertedTicketID int64
	// hasOtherTicket is true if the insert failed because the player already has a live ticket.
	hasOtherTicket bool
	// assignedTicketID is the accepted ticket that contains the player, or 0.
	assignedTicketID int64
	// rejection is the reason why the player cannot queue, or nil.
	rejection *model.Error
}

// playerClaims is keyed by player ID.
type playerClaims map[string]*playerClaim

// addPlayers adds a claim for each player of ticket who has none.
func (p playerClaims) addPlayers(ticket *model.Ticket) {
	for i := range ticket.Players {
		playerID := ticket.Players[i].ID
		if p[playerID] == nil {
			p[playerID] = &playerClaim{insertedTicketID: ticket.ID}
		}
	}
}

// assignPlayers assigns all players of ticket to it. If one of them is unavailable, it assigns none and returns a
// *model.Error.
func (p playerClaims) assignPlayers(ticket *model.Ticket) error {
	for i := range ticket.Players {
		playerID := ticket.Players[i].ID
		claim := p[playerID]
		if claim.rejection != nil {
			return claim.rejection
		}
		if claim.assignedTicketID != 0 {
			return newPlayerTakenError(playerID, claim.assignedTicketID)
		}
	}
	for i := range ticket.Players {
		p[ticket.Players[i].ID].assignedTicketID = ticket.ID
	}
	return nil
}

// lockPlayers inserts the row of each player in claims, and sets the rejection of those who cannot queue.
func (u *unitOfWork) lockPlayers(ctx context.Context, claims playerClaims) error {
	pendingIDs := slices.Sorted(maps.Keys(claims))
	for len(pendingIDs) > 0 {
		takenIDs, err := u.insertPlayers(ctx, claims, pendingIDs)
		if err != nil {
			return err
		}
		if len(takenIDs) == 0 {
			return nil
		}

		rows, err := u.tx.PlayersRead(ctx, takenIDs)
		if err != nil {
			return fmt.Errorf("read the live tickets of players: %w", err)
		}
		for _, row := range rows {
			claims[row.PlayerID].hasOtherTicket = true
			claims[row.PlayerID].rejection = newPlayerTakenError(row.PlayerID, row.TicketID)
		}

		// A player whose ticket ended between the two statements is inserted again.
		pendingIDs = slices.DeleteFunc(takenIDs, func(playerID string) bool {
			return claims[playerID].hasOtherTicket
		})
		slices.Sort(pendingIDs)
	}
	return nil
}

// insertPlayers inserts the rows of playerIDs, which must be sorted. It sets the rejection of players with a ban or a
// cooldown, and returns the players whose row already exists.
func (u *unitOfWork) insertPlayers(ctx context.Context, claims playerClaims, playerIDs []string) ([]string, error) {
	ticketIDs := make([]int64, len(playerIDs))
	for i, playerID := range playerIDs {
		ticketIDs[i] = claims[playerID].insertedTicketID
	}
	rows, err := u.tx.PlayersTryInsert(ctx, playerIDs, ticketIDs)
	if err != nil {
		return nil, fmt.Errorf("insert players: %w", err)
	}

	var takenIDs []string
	for _, row := range rows {
		if row.Obstacle == obstacleTaken {
			takenIDs = append(takenIDs, row.PlayerID)
		} else {
			claims[row.PlayerID].rejection = newRestrictionError(row)
		}
	}
	return takenIDs, nil
}

// writePlayerClaims corrects the rows that lockPlayers inserted. It deletes those of players who got no ticket, and
// updates those of players who got a later ticket of the batch.
func (u *unitOfWork) writePlayerClaims(ctx context.Context, claims playerClaims) {
	var playerIDs []string
	var ticketIDs []int64
	for playerID, claim := range claims {
		if claim.hasOtherTicket || claim.assignedTicketID == claim.insertedTicketID {
			continue
		}
		if claim.assignedTicketID == 0 {
			u.freedPlayerIDs = append(u.freedPlayerIDs, playerID)
			continue
		}
		playerIDs = append(playerIDs, playerID)
		ticketIDs = append(ticketIDs, claim.assignedTicketID)
	}
	if len(playerIDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.PlayersReassign(ctx, playerIDs, ticketIDs) })
	}
}

func newPlayerTakenError(playerID string, ticketID int64) *model.Error {
	err := model.NewError(model.CodePlayerTaken, "player %q is in live ticket %d", playerID, ticketID)
	err.PlayerID = playerID
	err.TicketID = model.ID(ticketID)
	return err
}

// newRestrictionError returns the error for a player who has a ban or a cooldown.
func newRestrictionError(row sqlc.PlayersTryInsertRow) *model.Error {
	err := model.NewError(model.CodeBanned, "player %q is banned", row.PlayerID)
	if row.Obstacle == obstacleCooldown {
		err = model.NewError(model.CodeCooldown, "player %q is in a cooldown", row.PlayerID)
	}
	err.PlayerID = row.PlayerID
	if row.EndsAt != nil {
		err.EndsAt = row.EndsAt.UTC()
		err.Detail += " until " + err.EndsAt.Format(time.RFC3339)
	}
	return err
}
