package store

import (
	"context"
	"strconv"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// writeMatchHistory records new matches, changes of state and vacated seats in the history tables. writeTickets moves
// tickets there.
func (u *unitOfWork) writeMatchHistory(ctx context.Context) {
	var insertParams sqlc.HistoryMatchesInsertParams
	var updateParams sqlc.HistoryMatchesUpdateParams
	var seatParams sqlc.HistorySeatsInsertParams
	for _, match := range u.matches {
		switch {
		case match.IsNew():
			appendNewHistoryMatch(&insertParams, match)
		case match.State != match.Stored.State:
			appendChangedHistoryMatch(&updateParams, match.Match)
		}
		for _, seat := range match.Vacated {
			appendHistorySeat(&seatParams, match.ID, seat)
		}
	}

	if len(insertParams.IDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.HistoryMatchesInsert(ctx, insertParams) })
	}
	if len(updateParams.IDs) > 0 {
		updateParams.Since = db.MinCreationTime(updateParams.IDs)
		updateParams.Until = u.tx.PartitionUpperBound()
		u.tx.DeferHistory(func(q *sqlc.Queries) error { return q.HistoryMatchesUpdate(ctx, updateParams) })
	}
	if len(seatParams.MatchIDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.HistorySeatsInsert(ctx, seatParams) })
	}
}

func appendNewHistoryMatch(params *sqlc.HistoryMatchesInsertParams, match *trackedMatch) {
	roster := match.Roster()
	var totalSkill float64
	var totalWait, maxWait time.Duration
	for _, seat := range roster {
		wait := match.FormedAt.Sub(seat.QueuedAt)
		totalSkill += seat.Skill
		totalWait += wait
		maxWait = max(maxWait, wait)
	}
	playerCount := float64(len(roster))
	meanPing, maxPing := summarizePings(roster)

	params.IDs = append(params.IDs, match.ID)
	params.States = append(params.States, string(match.State))
	params.Reasons = append(params.Reasons, string(match.Reason))
	params.ConfigVersions = append(params.ConfigVersions, match.ConfigVersion)
	params.GameModes = append(params.GameModes, match.GameMode)
	params.Regions = append(params.Regions, match.Region)
	params.Fleets = append(params.Fleets, match.Fleet)
	params.Builds = append(params.Builds, match.Build)
	params.Datacenters = append(params.Datacenters, match.Datacenter)
	params.Private = append(params.Private, match.Private)
	params.Setups = append(params.Setups, match.encodedSetup)
	params.Players = append(params.Players, int16(len(roster)))
	params.Ratings = append(params.Ratings, totalSkill/playerCount)
	params.Spreads = append(params.Spreads, match.quality.Spread)
	params.Gaps = append(params.Gaps, match.quality.Gap)
	params.TeamRatings = append(params.TeamRatings, formatArrayLiteral(match.quality.TeamRatings))
	params.MeanWaits = append(params.MeanWaits, totalWait.Seconds()/playerCount)
	params.MaxWaits = append(params.MaxWaits, maxWait.Seconds())
	params.MeanPings = append(params.MeanPings, meanPing)
	params.MaxPings = append(params.MaxPings, maxPing)
}

func appendChangedHistoryMatch(params *sqlc.HistoryMatchesUpdateParams, match *model.Match) {
	meanPing, maxPing := summarizePings(match.Seats)

	params.IDs = append(params.IDs, match.ID)
	params.States = append(params.States, string(match.State))
	params.Reasons = append(params.Reasons, string(match.Reason))
	params.Builds = append(params.Builds, match.Build)
	params.Datacenters = append(params.Datacenters, match.Datacenter)
	params.ServerIDs = append(params.ServerIDs, match.ServerID)
	params.ServerAddresses = append(params.ServerAddresses, match.ServerAddress)
	params.Placings = append(params.Placings, formatArrayLiteral(match.Placings))
	params.MeanPings = append(params.MeanPings, meanPing)
	params.MaxPings = append(params.MaxPings, maxPing)
}

func appendHistorySeat(params *sqlc.HistorySeatsInsertParams, matchID int64, seat *model.Seat) {
	params.MatchIDs = append(params.MatchIDs, matchID)
	params.PlayerIDs = append(params.PlayerIDs, seat.PlayerID)
	params.TicketIDs = append(params.TicketIDs, seat.TicketID)
	params.Teams = append(params.Teams, int16(seat.Team))
	params.PartySizes = append(params.PartySizes, int16(seat.PartySize))
	params.Roles = append(params.Roles, seat.Role)
	params.Skills = append(params.Skills, seat.Skill)
	params.Pings = append(params.Pings, seat.PingMs)
	params.States = append(params.States, string(seat.State))
	params.QueuedAt = append(params.QueuedAt, seat.QueuedAt)
	params.SeatedAt = append(params.SeatedAt, seat.SeatedAt)
}

// summarizePings returns the mean and the maximum of the seats' measured pings. Both are model.NoPing if no seat has
// one.
func summarizePings(seats []*model.Seat) (meanMs float32, maxMs int16) {
	var totalMs, count float32
	for _, seat := range seats {
		if seat.PingMs != model.NoPing {
			totalMs += float32(seat.PingMs)
			count++
			maxMs = max(maxMs, seat.PingMs)
		}
	}
	if count == 0 {
		return model.NoPing, model.NoPing
	}
	return totalMs / count, maxMs
}

// formatArrayLiteral formats values as a PostgreSQL array literal, or returns "" if there are none. A batch passes
// each row's array as text, because unnest would flatten an array of arrays.
func formatArrayLiteral[T int16 | float64](values []T) string {
	if len(values) == 0 {
		return ""
	}

	text := []byte{'{'}
	for i, value := range values {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendFloat(text, float64(value), 'g', -1, 64)
	}
	text = append(text, '}')
	return string(text)
}
