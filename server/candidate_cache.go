package server

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/rules"
)

const (
	// maxCandidateBytes bounds the stored size of the candidates of one explanation, and maxCachedCandidateBytes that
	// of the cache. A decoded ticket takes several times its stored size.
	maxCandidateBytes       = 8 << 20
	maxCachedCandidateBytes = 2 * maxCandidateBytes
	// candidateOverheadBytes is added to the size of a ticket's details.
	candidateOverheadBytes = 512
	// candidateFetchRows is the size of one fetch, by which an explanation can exceed maxCandidateBytes.
	candidateFetchRows = 100
)

// candidateCache holds admitted tickets, because decoding and admitting the candidates is nearly all of the cost of an
// explanation. A ticket's details never change while it is queued. The cache is safe for concurrent use, and the
// tickets that it returns are shared and must not be modified.
type candidateCache struct {
	mu        sync.Mutex
	entries   *simplelru.LRU[candidateKey, cachedCandidate]
	byteCount int
}

// candidateKey includes the mode, because admission differs by configuration version and by the rules that the caller
// may see.
type candidateKey struct {
	mode     *rules.Mode
	ticketID int64
}

type cachedCandidate struct {
	ticket    *rules.Ticket // nil if the mode does not admit it
	queuedAt  time.Time
	byteCount int
}

func newCandidateCache() *candidateCache {
	cache := &candidateCache{}
	onEvict := func(_ candidateKey, entry cachedCandidate) { cache.byteCount -= entry.byteCount }
	cache.entries, _ = simplelru.NewLRU(math.MaxInt, onEvict) // fails only for a size below 1
	return cache
}

// loadTickets returns the tickets among ids that are queued and that mode admits, in the order of ids. It stops after
// maxCandidateBytes, and then sets isSampled.
func (c *candidateCache) loadTickets(
	ctx context.Context,
	tx *db.Tx,
	mode *rules.Mode,
	ids []int64,
) (candidateSet, error) {
	queuedRows, err := tx.TicketsGetQueueTimes(ctx, ids)
	if err != nil {
		return candidateSet{}, err
	}
	entries := make(map[int64]cachedCandidate, len(queuedRows))
	isMissing := map[int64]bool{}
	for _, row := range queuedRows {
		entry, found := c.getEntry(candidateKey{mode: mode, ticketID: row.ID})
		if found && entry.queuedAt.Equal(row.QueuedAt) {
			entries[row.ID] = entry
		} else {
			isMissing[row.ID] = true
		}
	}

	var tickets []*rules.Ticket
	byteCount := 0
	for chunk := range slices.Chunk(ids, candidateFetchRows) {
		if byteCount >= maxCandidateBytes {
			return candidateSet{tickets: tickets, isSampled: true}, nil
		}
		missingIDs := slices.DeleteFunc(slices.Clone(chunk), func(id int64) bool { return !isMissing[id] })
		if err := c.fetchEntries(ctx, tx, mode, missingIDs, entries); err != nil {
			return candidateSet{}, err
		}
		for _, id := range chunk {
			entry := entries[id]
			byteCount += entry.byteCount
			if entry.ticket != nil {
				tickets = append(tickets, entry.ticket)
			}
		}
	}
	return candidateSet{tickets: tickets}, nil
}

// fetchEntries reads and admits the tickets ids, and adds them to entries and to the cache.
func (c *candidateCache) fetchEntries(
	ctx context.Context,
	tx *db.Tx,
	mode *rules.Mode,
	ids []int64,
	entries map[int64]cachedCandidate,
) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := tx.TicketsGetQueued(ctx, ids)
	if err != nil {
		return err
	}
	for index := range rows {
		row := &rows[index]
		entry := cachedCandidate{
			ticket:    admission.LoadQueuedTicket(mode, (*model.QueuedTicket)(row)),
			queuedAt:  row.QueuedAt,
			byteCount: len(row.Details) + candidateOverheadBytes,
		}
		entries[row.ID] = entry
		c.addEntry(candidateKey{mode: mode, ticketID: row.ID}, entry)
	}
	return nil
}

func (c *candidateCache) getEntry(key candidateKey) (cachedCandidate, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(key)
}

func (c *candidateCache) addEntry(key candidateKey, entry cachedCandidate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry)
	c.byteCount += entry.byteCount
	for c.byteCount > maxCachedCandidateBytes {
		c.entries.RemoveOldest()
	}
}
