package console

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// matchRecordSearchRange is the range of formed_at, from the earliest that a match's id allows, that is searched.
const matchRecordSearchRange = 24 * time.Hour

// matchRecord is a match's row in history.matches: its quality, and the times of its transitions.
type matchRecord = sqlc.HistoryMatchesGetQualityRow

type matchPage struct {
	*model.Match
	Record   *matchRecord
	Teams    []teamSummary
	Timeline []timelineEvent
}

type teamSummary struct {
	Name    string
	Rating  float64
	Placing int16
	// Seats lists the occupied seats, and then the vacated ones.
	Seats []*model.Seat
}

func (c *Console) loadMatchPage(ctx context.Context, query url.Values) (*matchPage, error) {
	match, err := findByID(ctx, query.Get("id"), c.store.GetMatches)
	if err != nil {
		return nil, err
	}
	if match == nil {
		return nil, newNotFoundError("match")
	}
	record, err := c.findMatchRecord(ctx, match.ID)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, newNotFoundError("match")
	}

	teams := make([]teamSummary, len(match.Setup.Teams))
	for i, team := range match.Setup.Teams {
		teams[i] = teamSummary{Name: team.Name, Rating: record.TeamRatings[i]}
		if match.Placings != nil {
			teams[i].Placing = match.Placings[i]
		}
	}
	for _, seat := range slices.Concat(match.Seats, match.Vacated) {
		teams[seat.Team].Seats = append(teams[seat.Team].Seats, seat)
	}
	return &matchPage{Match: match, Record: record, Teams: teams, Timeline: buildMatchTimeline(record)}, nil
}

// findMatchRecord returns nil for a match whose history partition has been dropped.
func (c *Console) findMatchRecord(ctx context.Context, matchID int64) (*matchRecord, error) {
	since := db.MinCreationTime([]int64{matchID})
	rows, err := c.db.Autocommit().HistoryMatchesGetQuality(ctx, matchID, since, since.Add(matchRecordSearchRange))
	if err != nil {
		return nil, fmt.Errorf("read the history of match %d: %w", matchID, err)
	}
	if len(rows) == 0 {
		return nil, nil
	}
	return &rows[0], nil
}

// timelineEvent is one line of the timeline of a match or a ticket.
type timelineEvent struct {
	At          time.Time
	Description string
	// MatchID is the match that the line links to, or 0.
	MatchID int64
}

// buildMatchTimeline returns the transitions of a match in order. The first is always its formation.
func buildMatchTimeline(record *matchRecord) []timelineEvent {
	timeline := []timelineEvent{{At: record.FormedAt, Description: "Formed"}}
	addEvent := func(at *time.Time, description string) {
		if at != nil {
			timeline = append(timeline, timelineEvent{At: *at, Description: description})
		}
	}
	hadReadyCheck := record.AcceptedAt != nil && record.AcceptedAt.After(record.FormedAt)
	if hadReadyCheck {
		addEvent(record.AcceptedAt, "Everybody accepted")
	}
	addEvent(record.ReadyAt, "Server assigned")
	addEvent(record.StartedAt, "Play began")
	addEvent(record.EndedAt, fmt.Sprintf("Match %s: %s", formatCode(record.State), formatCode(record.Reason)))
	return timeline
}
