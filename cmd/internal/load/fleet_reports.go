package load

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// maxReportWait is how long a batch of reports in flight may delay the next. Without this limit one slow request
// would delay every simulated server, and Muster would correctly count their players as no-shows.
const maxReportWait = 250 * time.Millisecond

// sendDueReports sends the due reports of all servers together, and waits up to maxReportWait for the response.
func (f *simulatedFleet) sendDueReports(ctx context.Context) {
	f.mu.Lock()
	if f.isShutDown {
		f.mu.Unlock()
		return
	}
	reports := f.takeDueReportsLocked()
	sent := make(chan struct{})
	f.reportsInFlight.Go(func() {
		defer close(sent)
		f.sendReports(ctx, reports)
	})
	f.mu.Unlock()

	select {
	case <-sent:
	case <-time.After(maxReportWait):
	}
}

// takeDueReportsLocked returns what the servers have to report now, and deactivates those whose match has ended.
func (f *simulatedFleet) takeDueReportsLocked() []api.Report {
	now := time.Now()
	var reports []api.Report
	for _, server := range f.activeServers {
		report := f.takeReportLocked(server, now)

		// The API rejects player changes in the same report as an end without placings, so those are sent first.
		if err := report.Normalize(); err != nil {
			reports = append(reports, api.Report{
				ServerID:  report.ServerID,
				MatchID:   report.MatchID,
				Connected: report.Connected,
				Left:      report.Left,
			})
			report.Connected = nil
			report.Left = nil
		}
		if report.Ready || len(report.Connected)+len(report.Left) > 0 {
			reports = append(reports, report)
		}
	}

	f.activeServers = slices.DeleteFunc(f.activeServers, func(s *simulatedServer) bool { return !s.isActive })
	return reports
}

// takeReportLocked returns the unreported changes of server, which may be none. If its match is over, it resets server.
func (f *simulatedFleet) takeReportLocked(server *simulatedServer, now time.Time) api.Report {
	report := api.Report{ServerID: server.id, MatchID: server.matchID, Connected: server.unreportedConnected}
	server.unreportedConnected = nil
	if now.After(server.leaversDisconnectAt) {
		report.Left = server.unreportedLeavers
		server.unreportedLeavers = nil
	}

	// Placings need the team names, which arrive only in a heartbeat reply.
	hasTeamNames := server.assignment != nil && server.assignment.matchID == server.matchID
	isFinished := now.After(server.endsAt) && (hasTeamNames || !f.runner.Results)
	if !isFinished && !server.isDraining && !f.isShutDown {
		return report
	}

	report.Ready = true
	if server.matchID != 0 {
		report.Ended = &api.Result{}
		if f.runner.Results && hasTeamNames && !server.isDraining {
			report.Ended.Placings = generatePlacings(server.assignment.teamNames)
		}
		server.endedMatchID = server.matchID
	}
	server.matchID = 0
	server.unreportedLeavers = nil
	server.isDraining = false
	server.isActive = false
	return report
}

func generatePlacings(teamNames []string) map[string]int {
	placings := make(map[string]int, len(teamNames))
	for i, rank := range rand.Perm(len(teamNames)) {
		placings[teamNames[i]] = rank + 1
	}
	return placings
}

// sendReports retries each report until Muster accepts it or rejects it permanently. A permanent rejection means that
// the match has ended, which the next heartbeat reply shows.
func (f *simulatedFleet) sendReports(ctx context.Context, reports []api.Report) {
	for pending := range slices.Chunk(reports, api.MaxBatch) {
		_ = f.runner.callWithRetry(ctx, func(node *client.Client) error {
			results, err := node.ReportBatch(ctx, pending)
			if err != nil {
				return err
			}

			var retries []api.Report
			var retryableErr error
			for i, result := range results {
				report := pending[i]
				switch {
				case result.Error != nil && result.Error.Retryable():
					retries = append(retries, report)
					retryableErr = result.Error
				case result.Error == nil && report.Ended != nil && len(report.Ended.Placings) > 0:
					f.runner.events.recordResult()
				}
			}
			pending = retries
			return retryableErr
		})
	}
}
