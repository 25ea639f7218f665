package plan

import (
	"math"
	"time"

	"github.com/muster/muster/matcher/rules"
)

// offer is the last fruitless search for a running match.
type offer struct {
	revision   int32
	candidates int64 // a digest of who was there
	retryAt    moment
}

// backfill fills running matches from this matcher's own tickets.
func (q *Queue) backfill() {
	if len(q.pass.Open) == 0 {
		q.offers = nil
		return
	}
	if q.ruled != nil {
		q.backfillRuled()
		return
	}
	offers := make(map[int64]offer, len(q.offers))
	for _, open := range q.pass.Open {
		candidates := q.backfillCandidates(open)
		if len(candidates) == 0 {
			continue
		}
		next := offer{revision: open.Revision, retryAt: q.now + 250*time.Millisecond}
		for _, s := range candidates {
			next.candidates = 31*next.candidates + s.id
		}
		if last, tried := q.offers[open.MatchID]; tried && last.revision == next.revision &&
			last.candidates == next.candidates &&
			q.now < last.retryAt {
			offers[open.MatchID] = last
		} else if proposal := q.indexOf(
			[]circle{{slots: candidates}},
			math.Inf(1),
		).Begin(
			q.pass.Now,
		).Backfill(
			open,
			nil,
		); proposal != nil {
			q.proposeFound(proposal)
		} else {
			offers[open.MatchID] = next
		}
	}
	q.offers = offers
}

// backfillCandidates are the tickets nearest to the middle of a match's ratings that are small enough for its seats.
func (q *Queue) backfillCandidates(open *rules.MatchProposal) []slot {
	if len(open.Entries) == 0 {
		return nil
	}
	floor := math.Inf(-1)
	ceiling := math.Inf(1)
	low := math.Inf(1)
	high := math.Inf(-1)
	for _, e := range open.Entries {
		rating := e.Ticket.Rating
		band := q.mode.Band(e.Ticket, e.Wait(q.pass.Now)) + rules.Tolerance
		floor = max(floor, rating-band)
		ceiling = min(ceiling, rating+band)
		low = min(low, rating)
		high = max(high, rating)
	}
	room := 0
	for _, vacant := range open.Vacancies() {
		room = max(room, vacant)
	}
	wanted := func(w *waiter) bool { return w.state == free && int(w.size) <= room && q.pass.owns(w.ticket) }
	middle := (low + high) / 2
	each := q.cutter.reach
	var candidates []slot
	for _, datacenter := range []string{open.Datacenter, ""} {
		if l := q.lanes[laneKey{datacenter, open.Entries[0].Ticket.ServerBuild}]; l != nil {
			candidates = l.open.around(candidates, middle, max(middle-floor, ceiling-middle), each, wanted)
		}
		if datacenter == "" {
			break
		}
	}
	return candidates
}
