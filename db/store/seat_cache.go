package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// seatCacheSize is a number of matches. It covers those that have formed but not started, which get nearly all reads.
const seatCacheSize = 4096

// seatCache has the held seats of the matches that this node has recently written or read. Each accept, push and
// heartbeat needs all seats of a match, and with the cache it reads only the match's row. Without it, a
// ticket takes about 11% more CPU.
//
// Invariants:
//
//  1. A transaction that changes a match's seats writes a new version to matches.seats_stamp. So the entry for the
//     version in a row is never stale, whichever node wrote it.
//  2. Versions are random, so the entry of a transaction that rolled back is never looked up.
//  3. Entries are immutable. Seats are copied in and out.
type seatCache struct {
	// entries is nil in disabledSeatCache.
	entries *lru.Cache[seatCacheKey, []model.Seat]
}

// disabledSeatCache is for a write transaction's reads of matches that it has not locked. Each of its statements has
// its own snapshot, so a row and its seats may be of different versions.
var disabledSeatCache seatCache

type seatCacheKey struct {
	matchID int64
	version int64
}

func newSeatCache() seatCache {
	entries, _ := lru.New[seatCacheKey, []model.Seat](seatCacheSize) // fails only for a size below 1
	return seatCache{entries: entries}
}

// loadMatches returns the match of each of rows, with its held seats. Unless the cache is disabled, the rows must be
// locked, or tx must have a single snapshot.
func (c seatCache) loadMatches(ctx context.Context, tx *db.Tx, rows []sqlc.Match) ([]*model.Match, error) {
	matches := make([]*model.Match, len(rows))
	var missingIDs []int64
	missingIndexes := map[int64]int{}
	for i := range rows {
		match, err := decodeLiveMatch(&rows[i])
		if err != nil {
			return nil, err
		}
		matches[i] = match

		seats, found := c.getSeats(seatCacheKey{matchID: match.ID, version: rows[i].SeatsStamp})
		match.Seats = seats
		if !found {
			missingIDs = append(missingIDs, match.ID)
			missingIndexes[match.ID] = i
		}
	}
	if len(missingIDs) == 0 {
		return matches, nil
	}

	seatRows, err := tx.SeatsRead(ctx, missingIDs)
	if err != nil {
		return nil, fmt.Errorf("read seats: %w", err)
	}
	for _, row := range seatRows {
		match := matches[missingIndexes[row.MatchID]]
		match.Seats = append(match.Seats, decodeSeat(row))
	}
	for id, i := range missingIndexes {
		model.SortSeats(matches[i].Seats)
		c.addSeats(seatCacheKey{matchID: id, version: rows[i].SeatsStamp}, matches[i].Seats)
	}
	return matches, nil
}

// addNewVersion caches the held seats of match under a new version, and returns that version.
func (c seatCache) addNewVersion(match *model.Match) int64 {
	version := rand.Int64()
	c.addSeats(seatCacheKey{matchID: match.ID, version: version}, match.Seats)
	return version
}

func (c seatCache) getSeats(key seatCacheKey) ([]*model.Seat, bool) {
	if c.entries == nil {
		return nil, false
	}
	entry, found := c.entries.Get(key)
	if !found {
		return nil, false
	}

	copies := slices.Clone(entry)
	seats := make([]*model.Seat, len(copies))
	for i := range copies {
		seats[i] = &copies[i]
	}
	return seats, true
}

// addSeats caches seats as a later transaction would read them.
func (c seatCache) addSeats(key seatCacheKey, seats []*model.Seat) {
	if c.entries == nil {
		return
	}

	entry := make([]model.Seat, len(seats))
	for i, seat := range seats {
		entry[i] = *seat
		entry[i].IsStored = true
		entry[i].IsChanged = false
	}
	c.entries.Add(key, entry)
}
