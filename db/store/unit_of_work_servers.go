package store

import (
	"context"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
)

// drainTimeout is the time that a server has to report that it is ready again after its match is over.
const drainTimeout = 2 * time.Minute

// writeServers updates the servers whose matches changed, and those in u.warmServerIDs, and notifies their hosts.
func (u *unitOfWork) writeServers(ctx context.Context) error {
	var changedMatchIDs, startedMatchIDs, terminalMatchIDs []int64
	for _, match := range u.matches {
		if match.ServerID == 0 || match.Revision == match.Stored.Revision {
			continue
		}
		switch {
		case match.State.IsTerminal():
			terminalMatchIDs = append(terminalMatchIDs, match.ID)
		case match.State == model.MatchInProgress:
			changedMatchIDs = append(changedMatchIDs, match.ID)
			startedMatchIDs = append(startedMatchIDs, match.ID)
		case match.Stored.State != model.MatchAllocating: // ServersBind has already marked a newly bound server
			changedMatchIDs = append(changedMatchIDs, match.ID)
		}
	}

	if len(changedMatchIDs) > 0 {
		hostIDs, err := u.tx.ServersMarkChanged(ctx, startedMatchIDs, changedMatchIDs)
		if err != nil {
			return err
		}
		u.queueNotification(notify.TopicHosts, hostIDs...)
	}

	if len(terminalMatchIDs) > 0 {
		servers, err := u.tx.ServersRelease(ctx, drainTimeout, terminalMatchIDs)
		if err != nil {
			return err
		}
		for _, server := range servers {
			u.queueNotification(notify.TopicHosts, server.HostID)
		}
	}

	if len(u.warmServerIDs) > 0 {
		hostIDs, err := u.tx.ServersMarkWarm(ctx, u.warmServerIDs)
		if err != nil {
			return err
		}
		u.queueNotification(notify.TopicHosts, hostIDs...)
		u.queueNotification(notify.TopicDemand)
	}
	return nil
}
