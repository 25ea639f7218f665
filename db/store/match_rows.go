package store

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// decodeLiveMatch converts a row of the matches table. The result has no seats.
func decodeLiveMatch(row *sqlc.Match) (*model.Match, error) {
	match := &model.Match{
		ID:            row.ID,
		State:         model.MatchState(row.State),
		Revision:      row.Revision,
		ConfigVersion: row.ConfigVersion,
		GameMode:      row.GameMode,
		Region:        row.Region,
		Private:       row.Private,
		Fleet:         row.Fleet,
		Build:         row.Build,
		Datacenter:    row.Datacenter,
		ServerID:      orZero(row.ServerID),
		ServerAddress: row.ServerAddress,
		Unmodified:    row.Unmodified,
		Backfill:      row.Backfill,
		Open:          row.Open,
		FormedAt:      row.FormedAt,
		StateSince:    row.StateSince,
		Deadline:      row.Deadline,
	}
	return match, decodeSetup(match, row.Setup)
}

// decodeHistoryMatch converts a row of history.matches. The result has no seats.
func decodeHistoryMatch(row sqlc.HistoryMatchesReadRow) (*model.Match, error) {
	match := &model.Match{
		ID:            row.ID,
		State:         model.MatchState(row.State),
		Reason:        model.Reason(row.Reason),
		ConfigVersion: row.ConfigVersion,
		GameMode:      row.GameMode,
		Region:        row.Region,
		Private:       row.Private,
		Placings:      row.Placings,
		Fleet:         row.Fleet,
		Build:         row.Build,
		Datacenter:    row.Datacenter,
		ServerID:      orZero(row.ServerID),
		ServerAddress: row.ServerAddress,
		FormedAt:      row.FormedAt,
		StateSince:    orZero(row.EndedAt),
	}
	return match, decodeSetup(match, row.Setup)
}

func decodeSetup(match *model.Match, encodedSetup []byte) error {
	if err := json.Unmarshal(encodedSetup, &match.Setup); err != nil {
		return fmt.Errorf("decode the setup of match %d: %w", match.ID, err)
	}
	return nil
}

func decodeSeat(row sqlc.Seat) *model.Seat {
	seat := &model.Seat{
		PlayerID:   row.PlayerID,
		TicketID:   row.TicketID,
		PartySize:  int(row.PartySize),
		Team:       int(row.Team),
		Role:       row.Role,
		Skill:      row.Skill,
		PingMs:     model.NoPing,
		State:      model.SeatState(row.State),
		QueuedAt:   row.QueuedAt,
		SeatedAt:   row.SeatedAt,
		StateSince: row.StateSince,
		Deadline:   orZero(row.Deadline),
		IsStored:   true,
	}
	if row.PingMs != nil {
		seat.PingMs = *row.PingMs
	}
	return seat
}
