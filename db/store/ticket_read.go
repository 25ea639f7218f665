package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// GetTickets returns tickets of any age with their matches, in the order of ids. A ticket that does not exist is nil.
func (s *Store) GetTickets(ctx context.Context, ids []int64) ([]*model.Ticket, error) {
	call := s.stalls.BeginCall(ids...)
	tickets, err := s.ticketReads.Submit(ctx, ids)
	s.stalls.EndCall(call, err)
	if err != nil {
		return nil, err
	}

	err = resolveOldTickets(ctx, s, ids, tickets, func(ticket *model.Ticket) *model.Ticket {
		ticket.DecodeDetails()
		return ticket
	})
	if err != nil {
		return nil, err
	}
	return tickets, nil
}

func (s *Store) readTicketBatch(ctx context.Context, ids []int64) ([]*model.Ticket, error) {
	tickets, _, err := s.readSnapshot(ctx, ids, nil, readLiveOrRecentTicketRows)
	if err != nil {
		return nil, err
	}
	for _, ticket := range tickets {
		ticket.DecodeDetails()
	}
	return inOrder(ids, tickets), nil
}

// GetLiveTicketIDs returns the ID of each player's live ticket, or 0, in the order of playerIDs.
func (s *Store) GetLiveTicketIDs(ctx context.Context, playerIDs []string) ([]int64, error) {
	// Until this read succeeds, it is unknown which tickets of a reconnecting player a delay affects.
	call := s.stalls.BeginCall(AllSubjects)
	ticketIDs, err := s.liveTicketIDReads.Submit(ctx, playerIDs)
	s.stalls.EndCall(call, err)
	return ticketIDs, err
}

func (s *Store) readLiveTicketIDBatch(ctx context.Context, playerIDs []string) ([]int64, error) {
	rows, err := readRows(ctx, s.db, func(ctx context.Context, tx *db.Tx) ([]sqlc.Player, error) {
		return tx.PlayersRead(ctx, playerIDs)
	})
	if err != nil {
		return nil, fmt.Errorf("read the live tickets of players: %w", err)
	}
	ticketIDs := make(map[string]int64, len(rows))
	for _, row := range rows {
		ticketIDs[row.PlayerID] = row.TicketID
	}
	return inOrder(playerIDs, ticketIDs), nil
}

// GetTicketsAndMatches reads tickets, their matches and the matches of matchIDs from one snapshot, and returns them by
// ID. It does not decode the tickets' details: see model.Ticket.DecodeDetails.
func (s *Store) GetTicketsAndMatches(
	ctx context.Context,
	ticketIDs, matchIDs []int64,
) (map[int64]*model.Ticket, map[int64]*model.Match, error) {
	return s.readSnapshot(ctx, ticketIDs, matchIDs, s.readAllTicketRows)
}

// ticketRowReader reads the rows of tickets. Its implementations differ in how much of history they search.
type ticketRowReader func(ctx context.Context, tx *db.Tx, ids []int64) ([]sqlc.TicketsReadRow, error)

// readSnapshot implements GetTicketsAndMatches, with readTicketRows as the source of tickets.
func (s *Store) readSnapshot(
	ctx context.Context,
	ticketIDs, matchIDs []int64,
	readTicketRows ticketRowReader,
) (map[int64]*model.Ticket, map[int64]*model.Match, error) {
	tickets := make(map[int64]*model.Ticket, len(ticketIDs))
	var matches map[int64]*model.Match
	err := s.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		rows, err := readTicketRows(ctx, tx, ticketIDs)
		if err != nil {
			return err
		}

		allMatchIDs := slices.Clone(matchIDs)
		for i := range rows {
			if rows[i].MatchID != nil {
				allMatchIDs = append(allMatchIDs, *rows[i].MatchID)
			}
		}
		slices.Sort(allMatchIDs)
		matches, err = s.seatCache.readMatches(ctx, tx, slices.Compact(allMatchIDs))
		if err != nil {
			return err
		}

		now, err := tx.Now(ctx)
		if err != nil {
			return err
		}
		for i := range rows {
			ticket := newTicketFromRow(&rows[i], now)
			ticket.Match = matches[orZero(rows[i].MatchID)]
			tickets[ticket.ID] = ticket
		}
		return nil
	})
	if err != nil {
		return nil, nil, fmt.Errorf("read tickets and matches: %w", err)
	}
	return tickets, matches, nil
}

// readLiveOrRecentTicketRows searches recent history only for the tickets that are not live. A ticket never moves from
// history back to the live table, so none is missed except those that ended before recentHistoryWindow.
func readLiveOrRecentTicketRows(ctx context.Context, tx *db.Tx, ids []int64) ([]sqlc.TicketsReadRow, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	liveRows, err := tx.TicketsReadLive(ctx, ids)
	if err != nil {
		return nil, err
	}
	rows := make([]sqlc.TicketsReadRow, len(liveRows), len(ids))
	for i := range liveRows {
		rows[i] = sqlc.TicketsReadRow(liveRows[i])
	}

	missingIDs := removeFoundIDs(slices.Clone(ids), rows)
	if len(missingIDs) == 0 {
		return rows, nil
	}
	historyRows, err := readRecentTicketRows(ctx, tx, missingIDs)
	if err != nil {
		return nil, err
	}
	return append(rows, historyRows...), nil
}

// readTicketsInTx reads tickets of any age in tx, so it sees that transaction's own writes. The tickets have no Match,
// and their details are not decoded.
func readTicketsInTx(ctx context.Context, tx *db.Tx, ids []int64) ([]*model.Ticket, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := tx.History.TicketsRead(ctx, ids, db.MinCreationTime(ids), tx.PartitionUpperBound())
	if err != nil {
		return nil, fmt.Errorf("read tickets: %w", err)
	}
	tickets := make([]*model.Ticket, len(rows))
	for i := range rows {
		tickets[i] = newTicketFromRow(&rows[i], rows[i].EndedAt)
	}
	return tickets, nil
}

// newTicketFromRow converts row without decoding its details. For a live ticket, row.EndedAt is the current time.
func newTicketFromRow(row *sqlc.TicketsReadRow, readAt time.Time) *model.Ticket {
	waitedUntil := row.EndedAt
	if row.MatchedAt != nil {
		waitedUntil = *row.MatchedAt
	}
	return &model.Ticket{
		ID:               row.ID,
		GameMode:         row.GameMode,
		Region:           row.Region,
		Rating:           row.Rating,
		PartyID:          orZero(row.PartyID),
		EncodedDetails:   row.Details,
		State:            model.TicketState(row.State),
		Reason:           model.Reason(row.Reason),
		IsFinished:       row.Over,
		QueuedAt:         row.QueuedAt,
		Waited:           max(0, waitedUntil.Sub(row.QueuedAt)),
		EndedAt:          row.EndedAt,
		ReadAt:           readAt,
		DissolveCount:    row.Dissolves,
		DissolvedMatchID: orZero(row.DissolvedMatchID),
		DissolvedReason:  model.Reason(orZero(row.DissolvedReason)),
	}
}
