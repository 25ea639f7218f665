package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/matcher/rules"
)

const (
	// maxCandidates bounds the CPU time of one explanation, and maxRatingListRows its memory and read time.
	maxCandidates     = 1000
	maxRatingListRows = 200_000
	// A ratingList is cached only if reading it took longer than minCachedReadTime. It is then cached for
	// ratingListLifetimeFactor times that duration, up to maxRatingListLifetime.
	minCachedReadTime        = 10 * time.Millisecond
	ratingListLifetimeFactor = 20
	maxRatingListLifetime    = time.Minute
)

// candidateFinder finds the queued tickets with which an explanation compares a ticket. No index orders tickets by
// rating, because every enqueue would pay for it, so the finder reads the ids and ratings of a whole mode. It caches a
// list that was slow to read, and then reads only the tickets queued since. It is safe for concurrent use.
type candidateFinder struct {
	db          *db.DB
	tickets     *candidateCache
	ratingLists expiringCache[string, ratingList] // by mode name
}

// ratedTicket is the id, region and rating of a queued ticket.
type ratedTicket = sqlc.TicketsListRatingsRow

// ratingList is the queued tickets of one mode as of snapshot.
type ratingList struct {
	sortedTickets []ratedTicket // in ascending order of rating
	snapshot      db.Snapshot
}

// candidateSet is the tickets that one explanation considers.
type candidateSet struct {
	tickets   []*rules.Ticket
	isSampled bool // whether some queued tickets were left out
}

func newCandidateFinder(database *db.DB) *candidateFinder {
	return &candidateFinder{db: database, tickets: newCandidateCache()}
}

// findCandidates returns the queued tickets that are nearest to ticket in rating.
func (f *candidateFinder) findCandidates(
	ctx context.Context,
	mode *rules.Mode,
	ticket *rules.Ticket,
) (candidateSet, error) {
	var candidates candidateSet
	err := f.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		sortedTickets, newTickets, err := f.listRatedTickets(ctx, tx, mode.Name)
		if err != nil {
			return err
		}

		regions := mode.ListReachableRegions(ticket.Region)
		nearest := selectNearest(sortedTickets, ticket, regions)
		merged := sortAndDeduplicate(append(nearest, newTickets...))
		var ticketIDs []int64
		for _, candidate := range selectNearest(merged, ticket, regions) {
			ticketIDs = append(ticketIDs, candidate.ID)
		}

		candidates, err = f.tickets.loadTickets(ctx, tx, mode, ticketIDs)
		if err != nil {
			return err
		}
		otherTicketCount := len(sortedTickets) + len(newTickets) - 1
		if otherTicketCount > maxCandidates {
			candidates.isSampled = true
		}
		return nil
	})
	if err != nil {
		return candidateSet{}, fmt.Errorf("read candidates: %w", err)
	}
	return candidates, nil
}

// listRatedTickets returns the sorted tickets of a mode's ratingList, which may be cached, and the unsorted tickets
// that were queued after it was read.
func (f *candidateFinder) listRatedTickets(
	ctx context.Context,
	tx *db.Tx,
	modeName string,
) ([]ratedTicket, []ratedTicket, error) {
	isCached := true
	list, err := f.ratingLists.getOrLoad(modeName, func() (ratingList, time.Duration, error) {
		isCached = false
		return readRatingList(ctx, tx, modeName)
	})
	if err != nil {
		return nil, nil, err
	}
	if !isCached {
		return list.sortedTickets, nil, nil
	}

	rows, err := tx.TicketsListRatingsSince(ctx, sqlc.TicketsListRatingsSinceParams{
		NextXid:     list.snapshot.NextXid,
		RunningXids: list.snapshot.RunningXids,
		GameMode:    modeName,
		MaxRows:     maxRatingListRows,
	})
	if err != nil {
		return nil, nil, err
	}
	newTickets := make([]ratedTicket, len(rows))
	for i, row := range rows {
		newTickets[i] = ratedTicket(row)
	}
	return list.sortedTickets, newTickets, nil
}

// readRatingList returns a mode's ratingList, and how long to cache it.
func readRatingList(ctx context.Context, tx *db.Tx, modeName string) (ratingList, time.Duration, error) {
	startedAt := time.Now()
	snapshot, err := tx.GetSnapshot(ctx)
	if err != nil {
		return ratingList{}, 0, err
	}
	tickets, err := tx.TicketsListRatings(ctx, modeName, maxRatingListRows)
	if err != nil {
		return ratingList{}, 0, err
	}
	list := ratingList{sortedTickets: sortAndDeduplicate(tickets), snapshot: snapshot}

	readTime := time.Since(startedAt)
	if readTime <= minCachedReadTime {
		return list, 0, nil
	}
	return list, min(ratingListLifetimeFactor*readTime, maxRatingListLifetime), nil
}

// sortAndDeduplicate sorts tickets by rating, in place. A requeued ticket can be both in a ratingList and among the
// tickets queued after it.
func sortAndDeduplicate(tickets []ratedTicket) []ratedTicket {
	slices.SortFunc(tickets, func(a, b ratedTicket) int {
		return cmp.Or(cmp.Compare(a.Rating, b.Rating), cmp.Compare(a.ID, b.ID))
	})
	return slices.Compact(tickets)
}

// selectNearest returns up to maxCandidates of sortedTickets that are nearest to ticket in rating. It takes tickets
// outside regions only if there are too few inside.
func selectNearest(sortedTickets []ratedTicket, ticket *rules.Ticket, regions []string) []ratedTicket {
	above, _ := slices.BinarySearchFunc(sortedTickets, ticket.Rating, func(candidate ratedTicket, rating float64) int {
		return cmp.Compare(candidate.Rating, rating)
	})
	below := above - 1
	getDistance := func(index int) float64 {
		if index < 0 || index >= len(sortedTickets) {
			return math.Inf(1)
		}
		return math.Abs(sortedTickets[index].Rating - ticket.Rating)
	}

	var inside, outside []ratedTicket
	for len(inside) < maxCandidates && (below >= 0 || above < len(sortedTickets)) {
		var candidate ratedTicket
		if getDistance(below) < getDistance(above) {
			candidate = sortedTickets[below]
			below--
		} else {
			candidate = sortedTickets[above]
			above++
		}

		if candidate.ID == ticket.ID {
			continue
		}
		if slices.Contains(regions, candidate.Region) {
			inside = append(inside, candidate)
		} else if len(outside) < maxCandidates {
			outside = append(outside, candidate)
		}
	}
	outsideCount := min(len(outside), maxCandidates-len(inside))
	return append(inside, outside[:outsideCount]...)
}
