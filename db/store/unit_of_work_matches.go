package store

import (
	"context"
	"fmt"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// trackedMatch is a match in a unitOfWork, with the values that only the store needs.
type trackedMatch struct {
	*model.Match

	// config is the version that the match formed under. It is nil for a new match.
	config *config.Config
	// quality is set only for a new match.
	quality model.MatchQuality

	// encodedSetup and encodedDatacenters are the JSON columns, which never change and so are encoded only once.
	encodedSetup       []byte
	encodedDatacenters []byte
	// seatsVersion is the seats_stamp column. See seatCache.
	seatsVersion int64
}

func (u *unitOfWork) trackMatch(match *trackedMatch) {
	u.matches = append(u.matches, match)
	u.matchesByID[match.ID] = match
}

// lockMatches locks the live matches among ids, and adds them to u.matches. It ignores the id 0. If it has an id to
// lock, it also sets u.now.
func (u *unitOfWork) lockMatches(ctx context.Context, ids []int64) error {
	var missingIDs []int64
	for _, id := range ids {
		if id != 0 && u.matchesByID[id] == nil {
			missingIDs = append(missingIDs, id)
		}
	}
	if len(missingIDs) == 0 {
		return nil
	}

	rows, err := u.tx.MatchesLock(ctx, missingIDs)
	if err != nil {
		return fmt.Errorf("lock matches: %w", err)
	}
	return u.loadLockedMatches(ctx, rows)
}

// loadLockedMatches adds the matches of rows to u.matches, and applies their expired deadlines.
func (u *unitOfWork) loadLockedMatches(ctx context.Context, rows []sqlc.Match) error {
	matches, err := u.store.seatCache.loadMatches(ctx, u.tx, rows)
	if err != nil {
		return err
	}
	if err := u.readClock(ctx); err != nil {
		return err
	}

	var dueMatches []*model.Match
	for i, match := range matches {
		row := &rows[i]
		tracked := &trackedMatch{
			Match:              match,
			encodedSetup:       row.Setup,
			encodedDatacenters: row.Places,
			seatsVersion:       row.SeatsStamp,
		}
		if err := u.loadMatchSettings(ctx, tracked); err != nil {
			return err
		}
		match.Stored = match.GetSummary()
		match.Stored.DueAt = row.DueAt.UTC()
		match.SetInitialConnectDeadlines()
		u.trackMatch(tracked)

		if !row.DueAt.After(u.now) {
			dueMatches = append(dueMatches, match)
		}
	}
	return u.enforceDeadlines(ctx, dueMatches)
}

// loadMatchSettings sets the configuration and the Settings that match formed under.
func (u *unitOfWork) loadMatchSettings(ctx context.Context, match *trackedMatch) error {
	matchConfig, err := u.store.configs.GetVersion(ctx, u.tx.Queries, match.ConfigVersion)
	if err != nil {
		return err
	}
	mode := matchConfig.Modes[match.GameMode]
	if mode == nil {
		const format = "match %d: configuration version %d has no mode %q"
		return fmt.Errorf(format, match.ID, match.ConfigVersion, match.GameMode)
	}

	match.config = matchConfig
	match.Settings = mode.GetMatchSettings()
	return nil
}

// queueMatchNotifications notifies the sockets, the allocator and the matcher of the changes to match that concern
// them.
func (u *unitOfWork) queueMatchNotifications(match *model.Match) {
	var lastTicketID int64
	for _, seat := range match.Seats {
		if seat.TicketID != lastTicketID && match.HasUpdateForSeat(seat) {
			lastTicketID = seat.TicketID
			u.queueNotification(notify.TopicTickets, seat.TicketID)
		}
	}
	if match.State == model.MatchAllocating && match.Stored.State != match.State {
		u.queueNotification(notify.TopicDemand)
	}
	if match.Open && match.Revision != match.Stored.Revision {
		u.queueNotification(notify.TopicArrivals)
	}
}

// writeMatches saves the live matches that changed, and deletes the rows of those that are now terminal.
func (u *unitOfWork) writeMatches(ctx context.Context) {
	var params sqlc.MatchesSaveParams
	var terminalIDs []int64
	for _, match := range u.matches {
		if match.State.IsTerminal() {
			if !match.IsNew() {
				terminalIDs = append(terminalIDs, match.ID)
			}
			continue
		}

		haveSeatsChanged := hasSeatChanges(match.Match)
		if haveSeatsChanged {
			match.seatsVersion = u.store.seatCache.addNewVersion(match.Match)
		}
		if haveSeatsChanged || match.GetSummary() != match.Stored {
			appendMatchRow(&params, match)
		}
	}

	if len(params.IDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.MatchesSave(ctx, params) })
	}
	if len(terminalIDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.MatchesDelete(ctx, terminalIDs) })
	}
}

func appendMatchRow(params *sqlc.MatchesSaveParams, match *trackedMatch) {
	params.IDs = append(params.IDs, match.ID)
	params.States = append(params.States, string(match.State))
	params.Revisions = append(params.Revisions, match.Revision)
	params.FormedAt = append(params.FormedAt, match.FormedAt)
	params.StateSince = append(params.StateSince, match.StateSince)
	params.Deadlines = append(params.Deadlines, match.Deadline)
	params.DueAt = append(params.DueAt, match.GetDueAt())
	params.ConfigVersions = append(params.ConfigVersions, match.ConfigVersion)
	params.GameModes = append(params.GameModes, match.GameMode)
	params.Regions = append(params.Regions, match.Region)
	params.Fleets = append(params.Fleets, match.Fleet)
	params.Builds = append(params.Builds, match.Build)
	params.Datacenters = append(params.Datacenters, match.Datacenter)
	params.Places = append(params.Places, match.encodedDatacenters)
	params.Setups = append(params.Setups, match.encodedSetup)
	params.Private = append(params.Private, match.Private)
	params.Backfill = append(params.Backfill, match.Backfill)
	params.Open = append(params.Open, match.Open)
	params.ServerIDs = append(params.ServerIDs, match.ServerID)
	params.ServerAddresses = append(params.ServerAddresses, match.ServerAddress)
	params.Unmodified = append(params.Unmodified, match.Unmodified)
	params.SeatsStamps = append(params.SeatsStamps, match.seatsVersion)
}
