package store

import (
	"context"
	"fmt"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// ApplyReports applies the reports of game servers, whose ServerID must be set. The result of each lists the players
// that it reports as connected but who have no seat. A report is safe to repeat.
func (s *Store) ApplyReports(ctx context.Context, reports []model.Report) ([]Result[[]string], error) {
	// The subject is the server, since a stall of a server also excuses the players of its match.
	getServerID := func(report model.Report) int64 { return int64(report.ServerID) }
	return submitMatchCalls(ctx, s.stalls, s.reports, reports, getServerID)
}

// ErrServerGone returns the error for a request from a server or a host that is not registered.
func ErrServerGone(id int64) error {
	const format = "server or host %d is not registered: it was removed or exceeded heartbeat_timeout; " +
		"finish the current match and register again"
	return model.NewError(model.CodeGone, format, id)
}

func (s *Store) applyReportBatch(ctx context.Context, reports []model.Report) ([]Result[[]string], error) {
	matchIDs := make([]int64, len(reports))
	for i, report := range reports {
		matchIDs[i] = int64(report.MatchID)
	}

	var results []Result[[]string]
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		if err := u.lockMatches(ctx, matchIDs); err != nil {
			return err
		}
		var err error
		results, err = u.applyReports(ctx, reports)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("apply server reports: %w", err)
	}
	return results, nil
}

func (u *unitOfWork) applyReports(ctx context.Context, reports []model.Report) ([]Result[[]string], error) {
	u.clearHostFailures(ctx, reports)

	results := make([]Result[[]string], len(reports))
	var unmatchedIndexes []int
	for i, report := range reports {
		match := u.findReportedMatch(report)
		if match == nil {
			unmatchedIndexes = append(unmatchedIndexes, i)
			continue
		}
		results[i].Value, results[i].Err = match.ApplyReport(u.now, report)
	}
	if err := u.applyUnmatchedReports(ctx, reports, unmatchedIndexes, results); err != nil {
		return nil, err
	}

	for i, report := range reports {
		if report.Ready && results[i].Err == nil {
			u.warmServerIDs = append(u.warmServerIDs, int64(report.ServerID))
		}
	}
	return results, nil
}

// findReportedMatch returns the locked match that report names, or nil unless it is live and on the reporting server.
func (u *unitOfWork) findReportedMatch(report model.Report) *model.Match {
	match := u.matchesByID[int64(report.MatchID)]
	if match == nil || match.ServerID != int64(report.ServerID) || match.State.IsTerminal() {
		return nil
	}
	return match.Match
}

// applyUnmatchedReports sets the results at indexes, whose reports name no match, or one that is not their server's
// live match.
func (u *unitOfWork) applyUnmatchedReports(
	ctx context.Context,
	reports []model.Report,
	indexes []int,
	results []Result[[]string],
) error {
	if len(indexes) == 0 {
		return nil
	}
	var serverIDs []int64
	for _, i := range indexes {
		serverIDs = append(serverIDs, int64(reports[i].ServerID))
	}
	rows, err := u.tx.ServersRead(ctx, serverIDs)
	if err != nil {
		return err
	}
	servers := byID(rows, func(server sqlc.Server) int64 { return server.ID })

	for _, i := range indexes {
		report := reports[i]
		serverID := int64(report.ServerID)
		matchID := int64(report.MatchID)
		_, isRegistered := servers[serverID]
		lockedMatch := u.matchesByID[matchID]
		switch {
		case !isRegistered:
			results[i].Err = ErrServerGone(serverID)
		case lockedMatch != nil && lockedMatch.ServerID != serverID:
			results[i].Err = model.NewError(
				model.CodeForbidden,
				"match %d is not bound to server %d",
				matchID,
				serverID,
			)
		case matchID == 0:
			// The report can only say that the server is ready.
		case report.Ended == nil:
			results[i].Err = model.NewMatchOverError(matchID)
		case len(report.Ended.Placings) > 0:
			match, err := u.findLockedOrEndedMatch(ctx, matchID)
			if err != nil {
				return err
			}
			results[i].Err = u.applyLateResult(match, report)
		}
	}
	return nil
}

// applyLateResult handles a result that is repeated, or that arrives after match has ended for another reason. The
// first result is kept. match is nil if it does not exist.
func (u *unitOfWork) applyLateResult(match *trackedMatch, report model.Report) error {
	if match == nil || match.ServerID != int64(report.ServerID) || match.State != model.MatchEnded {
		// The result cannot be stored, so it must not be acknowledged.
		return model.NewMatchOverError(int64(report.MatchID))
	}
	if match.Placings != nil {
		return nil
	}
	return match.ApplyResult(u.now, *report.Ended)
}
