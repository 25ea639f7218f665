package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// ListOpenMatches returns the matches of gameModes that can be backfilled, oldest first. It does not read the seats
// and tickets of a match for which isCached returns true. tx must have a single snapshot.
func (s *Store) ListOpenMatches(
	ctx context.Context,
	tx *db.Tx,
	gameModes []string,
	isCached func(matchID int64, revision, configVersion int32) bool,
) ([]model.OpenMatch, error) {
	rows, err := tx.MatchesListOpen(ctx, gameModes)
	if err != nil {
		return nil, fmt.Errorf("list open matches: %w", err)
	}
	slices.SortFunc(rows, func(a, b sqlc.Match) int { return a.FormedAt.Compare(b.FormedAt) })

	openMatches := make([]model.OpenMatch, len(rows))
	var uncachedRows []sqlc.Match
	var uncachedIndexes []int
	for i, row := range rows {
		openMatches[i].ID = row.ID
		if !isCached(row.ID, row.Revision, row.ConfigVersion) {
			uncachedRows = append(uncachedRows, row)
			uncachedIndexes = append(uncachedIndexes, i)
		}
	}

	matches, err := s.seatCache.loadMatches(ctx, tx, uncachedRows)
	if err != nil {
		return nil, err
	}
	tickets, err := readSeatedTickets(ctx, tx, matches)
	if err != nil {
		return nil, err
	}
	for i, match := range matches {
		openMatch := &openMatches[uncachedIndexes[i]]
		openMatch.Match = match
		openMatch.Tickets = tickets
	}
	return openMatches, nil
}

// readSeatedTickets returns the tickets of the held seats of matches, by id.
func readSeatedTickets(ctx context.Context, tx *db.Tx, matches []*model.Match) (map[int64]*model.SeatedTicket, error) {
	var ids []int64
	for _, match := range matches {
		for _, seat := range match.Seats {
			ids = append(ids, seat.TicketID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}

	rows, err := tx.History.TicketsRead(ctx, ids, db.MinCreationTime(ids), tx.PartitionUpperBound())
	if err != nil {
		return nil, fmt.Errorf("read seated tickets: %w", err)
	}
	tickets := make(map[int64]*model.SeatedTicket, len(rows))
	for i := range rows {
		row := &rows[i]
		details, err := model.DecodeDetails(row.ID, row.Details)
		if err != nil {
			return nil, err
		}
		tickets[row.ID] = &model.SeatedTicket{
			QueuedAt: row.QueuedAt,
			Region:   row.Region,
			Rating:   row.Rating,
			Details:  details,
		}
	}
	return tickets, nil
}
