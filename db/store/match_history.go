package store

import (
	"context"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// maxIDGroupSpan is the largest difference between the times of ids that share a history query.
const maxIDGroupSpan = 24 * time.Hour

// groupIDsByTime sorts ids in place and splits them, so that an old id does not widen the query for the others.
func groupIDsByTime(ids []int64) [][]int64 {
	slices.Sort(ids)
	var groups [][]int64
	for len(ids) > 0 {
		limit := db.GetIDTime(ids[0]).Add(maxIDGroupSpan)
		count := 1
		for count < len(ids) && db.GetIDTime(ids[count]).Before(limit) {
			count++
		}
		groups = append(groups, ids[:count])
		ids = ids[count:]
	}
	return groups
}

// readEndedMatches reads the matches with ids from history, without their seats, and adds them to matches. A match forms
// within db.IDTimeMargin of the time in its ID, which bounds the partitions to search.
func readEndedMatches(ctx context.Context, tx *db.Tx, ids []int64, matches map[int64]*model.Match) error {
	for _, group := range groupIDsByTime(ids) {
		maxFormedAt := db.GetIDTime(slices.Max(group)).Add(db.IDTimeMargin)
		until := getEarliest(tx.PartitionUpperBound(), maxFormedAt)
		rows, err := tx.History.HistoryMatchesRead(ctx, group, db.MinCreationTime(group), until)
		if err != nil {
			return err
		}
		for _, row := range rows {
			matches[row.ID], err = decodeHistoryMatch(row)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// readVacatedSeats sets Vacated of the matches with ids. It searches only the partitions of their lifetimes.
func readVacatedSeats(ctx context.Context, tx *db.Tx, ids []int64, matches map[int64]*model.Match) error {
	for _, group := range groupIDsByTime(ids) {
		var until time.Time
		for _, id := range group {
			matchUntil := tx.PartitionUpperBound()
			match := matches[id]
			if match.State.IsTerminal() && !match.StateSince.IsZero() {
				matchUntil = getEarliest(matchUntil, match.StateSince.Add(db.IDTimeMargin))
			}
			if matchUntil.After(until) {
				until = matchUntil
			}
		}
		rows, err := tx.History.HistorySeatsRead(ctx, group, db.MinCreationTime(group), until)
		if err != nil {
			return err
		}
		for _, row := range rows {
			match := matches[row.MatchID]
			match.Vacated = append(match.Vacated, decodeSeat(sqlc.Seat(row)))
		}
	}
	return nil
}
