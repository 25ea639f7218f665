package store

import (
	"context"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// hasSeatChanges reports whether the transaction has added, changed or vacated a seat of match.
func hasSeatChanges(match *model.Match) bool {
	isChanged := func(seat *model.Seat) bool { return seat.IsChanged }
	return len(match.Vacated) > 0 || slices.ContainsFunc(match.Seats, isChanged)
}

// writeSeats deletes the vacated seats, updates the changed ones and inserts the new ones.
func (u *unitOfWork) writeSeats(ctx context.Context) {
	var vacatedMatchIDs []int64
	var vacatedPlayerIDs []string
	var updateParams sqlc.SeatsUpdateParams
	var insertParams sqlc.SeatsInsertParams
	for _, match := range u.matches {
		for _, seat := range match.Vacated {
			if seat.IsStored {
				vacatedMatchIDs = append(vacatedMatchIDs, match.ID)
				vacatedPlayerIDs = append(vacatedPlayerIDs, seat.PlayerID)
			}
		}
		for _, seat := range match.Seats {
			switch {
			case !seat.IsStored:
				appendNewSeat(&insertParams, match.ID, seat)
			case seat.IsChanged:
				appendChangedSeat(&updateParams, match.ID, seat)
			}
		}
	}

	if len(vacatedPlayerIDs) > 0 {
		distinctMatchIDs := slices.Compact(slices.Clone(vacatedMatchIDs))
		u.tx.Defer(func(q *sqlc.Queries) error {
			return q.SeatsDelete(ctx, distinctMatchIDs, vacatedMatchIDs, vacatedPlayerIDs)
		})
	}
	if len(updateParams.PlayerIDs) > 0 {
		updateParams.DistinctMatchIDs = slices.Compact(slices.Clone(updateParams.MatchIDs))
		u.tx.Defer(func(q *sqlc.Queries) error { return q.SeatsUpdate(ctx, updateParams) })
	}
	if len(insertParams.PlayerIDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.SeatsInsert(ctx, insertParams) })
	}
}

func appendNewSeat(params *sqlc.SeatsInsertParams, matchID int64, seat *model.Seat) {
	params.MatchIDs = append(params.MatchIDs, matchID)
	params.PlayerIDs = append(params.PlayerIDs, seat.PlayerID)
	params.TicketIDs = append(params.TicketIDs, seat.TicketID)
	params.Teams = append(params.Teams, int16(seat.Team))
	params.PartySizes = append(params.PartySizes, int16(seat.PartySize))
	params.Roles = append(params.Roles, seat.Role)
	params.Skills = append(params.Skills, seat.Skill)
	params.Pings = append(params.Pings, seat.PingMs)
	params.States = append(params.States, string(seat.State))
	params.QueuedAt = append(params.QueuedAt, seat.QueuedAt)
	params.Deadlines = append(params.Deadlines, seat.Deadline)
}

func appendChangedSeat(params *sqlc.SeatsUpdateParams, matchID int64, seat *model.Seat) {
	params.MatchIDs = append(params.MatchIDs, matchID)
	params.PlayerIDs = append(params.PlayerIDs, seat.PlayerID)
	params.States = append(params.States, string(seat.State))
	params.StateSince = append(params.StateSince, seat.StateSince)
	params.Pings = append(params.Pings, seat.PingMs)
	params.Deadlines = append(params.Deadlines, seat.Deadline)
}
