package allocator

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/db/store"
)

// groupKey identifies a group of interchangeable servers. In pendingMatch.options, an empty datacenter or build accepts
// any value.
type groupKey struct {
	fleet      string
	datacenter string
	build      string
}

// acceptsGroup reports whether a match with the option k may use the servers of the group with the key group.
func (k groupKey) acceptsGroup(group groupKey) bool {
	return k.fleet == group.fleet &&
		(k.datacenter == "" || k.datacenter == group.datacenter) &&
		(k.build == "" || k.build == group.build)
}

// pendingMatch is a match in the ALLOCATING state, which waits for a server.
type pendingMatch struct {
	matchID      int64
	waitingSince time.Time
	isNew        bool       // the reader's previous result did not contain the match
	options      []groupKey // the groups that the match may use after its wait so far, best first
	requirements store.ServerRequirements
}

// pendingMatchReader reads the pending matches. It is not safe for concurrent use, so each loop has its own.
type pendingMatchReader struct {
	db        *db.DB
	watermark db.ScanWatermark
	// datacentersByMatch has the decoded candidate datacenters of each match in the previous result.
	datacentersByMatch map[int64][]model.CandidateDatacenter
}

func newPendingMatchReader(database *db.DB) pendingMatchReader {
	return pendingMatchReader{db: database, watermark: db.ScanWatermark{Index: db.IndexWaitingMatches}}
}

// hasPendingMatches reports whether the previous result contained any match.
func (r *pendingMatchReader) hasPendingMatches() bool {
	return len(r.datacentersByMatch) > 0
}

// readMatches returns the pending matches, longest wait first.
func (r *pendingMatchReader) readMatches(ctx context.Context, tx *db.Tx) ([]pendingMatch, error) {
	rows, err := tx.MatchesListAllocating(ctx, r.watermark.GetScanStart(r.db))
	if err != nil {
		return nil, err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}

	// The next scan starts at the oldest match that is still pending.
	nextScanStart := now
	if len(rows) > 0 {
		nextScanStart = rows[0].StateSince
	}
	r.watermark.Advance(nextScanStart)

	matches := make([]pendingMatch, len(rows))
	datacentersByMatch := make(map[int64][]model.CandidateDatacenter, len(rows))
	for i, row := range rows {
		datacenters, isKnown := r.datacentersByMatch[row.ID]
		if !isKnown {
			if err := json.Unmarshal(row.Places, &datacenters); err != nil {
				return nil, fmt.Errorf("decode the candidate datacenters of match %d: %w", row.ID, err)
			}
		}
		datacentersByMatch[row.ID] = datacenters
		matches[i] = newPendingMatch(row, datacenters, now)
		matches[i].isNew = !isKnown
	}
	r.datacentersByMatch = datacentersByMatch
	return matches, nil
}

func newPendingMatch(
	row sqlc.MatchesListAllocatingRow,
	datacenters []model.CandidateDatacenter,
	now time.Time,
) pendingMatch {
	match := pendingMatch{
		matchID:      row.ID,
		waitingSince: row.StateSince,
		requirements: store.ServerRequirements{
			ConfigVersion: row.ConfigVersion,
			Fleet:         row.Fleet,
			Build:         row.Build,
			Venues:        datacenters,
		},
	}
	for _, candidate := range datacenters {
		if !candidate.OpensAt.After(now) {
			match.options = append(match.options, groupKey{row.Fleet, candidate.Datacenter, row.Build})
		}
	}
	return match
}
