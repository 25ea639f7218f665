package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// enforceDeadlines applies the expired deadlines of locked matches, after reading the outages and the host states that
// decide who is at fault.
func (u *unitOfWork) enforceDeadlines(ctx context.Context, matches []*model.Match) error {
	if len(matches) == 0 {
		return nil
	}

	var subjectIDs, boundMatchIDs, serverIDs []int64
	for _, match := range matches {
		subjectIDs = append(subjectIDs, match.ID)
		for _, seat := range match.Seats {
			subjectIDs = append(subjectIDs, seat.TicketID)
		}
		if match.ServerID != 0 {
			boundMatchIDs = append(boundMatchIDs, match.ID)
			serverIDs = append(serverIDs, match.ServerID)
		}
	}

	var silentHostMatchIDs []int64
	var servers []sqlc.Server
	if len(serverIDs) > 0 {
		var err error
		silentHostMatchIDs, err = u.tx.MatchesListWithStaleHost(ctx, boundMatchIDs)
		if err != nil {
			return fmt.Errorf("list matches with a silent host: %w", err)
		}
		servers, err = u.tx.ServersRead(ctx, serverIDs)
		if err != nil {
			return fmt.Errorf("read the servers of overdue matches: %w", err)
		}
	}
	if err := u.readStallsWithServers(ctx, subjectIDs, servers); err != nil {
		return err
	}

	for _, match := range matches {
		isHostSilent := slices.Contains(silentHostMatchIDs, match.ID)
		if err := u.enforceMatchDeadlines(ctx, match, isHostSilent); err != nil {
			return err
		}
	}
	return nil
}

func (u *unitOfWork) enforceMatchDeadlines(ctx context.Context, match *model.Match, isHostSilent bool) error {
	conditions := model.DeadlineConditions{Outages: &u.outages, IsHostSilent: isHostSilent}
	if match.HasConnectFailure(conditions) {
		exhaustedTicketIDs, err := u.recordConnectFailure(ctx, match)
		if err != nil {
			return fmt.Errorf("record the connect failure of match %d: %w", match.ID, err)
		}
		conditions.ExhaustedTicketIDs = exhaustedTicketIDs
	}

	isServerUnused := match.ExpireDeadlines(u.now, conditions)
	if isServerUnused {
		return u.reclaimStandaloneServer(ctx, match.ServerID)
	}
	return nil
}
