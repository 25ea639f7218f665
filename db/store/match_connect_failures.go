package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

const (
	// maxConnectFailures is the number of matches with no connected player after which a ticket is cancelled. It ends
	// the requeuing of players who never connect. It exceeds QuarantineThreshold, so that one unreachable host is
	// quarantined before it can use up a ticket's attempts.
	maxConnectFailures = model.QuarantineThreshold + 1
	// hostFailureMaxAge is the time after a host's last failure at which its failures may be deleted.
	hostFailureMaxAge = time.Hour
)

// recordConnectFailure counts a match to which no player connected against its host and its tickets. It returns the
// tickets that have reached maxConnectFailures.
func (u *unitOfWork) recordConnectFailure(ctx context.Context, match *model.Match) ([]int64, error) {
	ticketIDs := make([]int64, len(match.Seats))
	for i, seat := range match.Seats {
		ticketIDs[i] = seat.TicketID
	}
	ticketIDs = slices.Compact(ticketIDs)

	params := sqlc.HostFailuresRecordParams{
		ServerID:            match.ServerID,
		TicketIDs:           ticketIDs,
		BoundAt:             match.StateSince,
		QuarantineThreshold: model.QuarantineThreshold,
	}
	u.tx.Defer(func(q *sqlc.Queries) error { return q.HostFailuresDeleteExpired(ctx, hostFailureMaxAge) })
	u.tx.Defer(func(q *sqlc.Queries) error { return q.HostFailuresRecord(ctx, params) })
	u.queueNotification(notify.TopicDemand)

	rows, err := u.tx.TicketsCountConnectFailure(ctx, ticketIDs)
	if err != nil {
		return nil, err
	}
	var exhaustedTicketIDs []int64
	for _, row := range rows {
		if row.ConnectFailures >= maxConnectFailures {
			exhaustedTicketIDs = append(exhaustedTicketIDs, row.ID)
		}
	}
	return exhaustedTicketIDs, nil
}

// reclaimStandaloneServer makes a standalone server WARM again. No player reached it, so it has no state to reset. It
// leaves a server that has a host, which starts a new one instead.
func (u *unitOfWork) reclaimStandaloneServer(ctx context.Context, serverID int64) error {
	servers, err := u.tx.ServersRead(ctx, []int64{serverID})
	if err != nil {
		return fmt.Errorf("read server %d: %w", serverID, err)
	}

	isStandalone := len(servers) > 0 && servers[0].HostID == serverID
	if isStandalone {
		u.warmServerIDs = append(u.warmServerIDs, serverID)
	}
	return nil
}

// clearHostFailures deletes the failures of each host that reports the first connection of a match, which ends its
// quarantine. The caller must have locked the matches, and not yet applied the reports.
func (u *unitOfWork) clearHostFailures(ctx context.Context, reports []model.Report) {
	var serverIDs []int64
	for _, report := range reports {
		match := u.findReportedMatch(report)
		if match == nil || match.State != model.MatchReady {
			continue
		}
		if len(report.Connected) > 0 && match.CountSeats(model.SeatConnected) == 0 {
			serverIDs = append(serverIDs, match.ServerID)
		}
	}

	if len(serverIDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.HostFailuresClear(ctx, serverIDs) })
	}
}
