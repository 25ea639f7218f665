package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// sweepTickets expires the queued tickets that have exceeded ticket_timeout or disconnect_grace.
func sweepTickets(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	rows, err := u.tx.TicketsLockDue(ctx, current.since, current.maxRows)
	if err != nil {
		return err
	}
	rows = selectRows(current, rows, func(row sqlc.TicketsLockDueRow) int64 { return row.ID })
	isAbsent, err := u.readAbsentTickets(ctx, rows)
	if err != nil {
		return err
	}

	renewedIDsByGrace := map[time.Duration][]int64{}
	var waivedIDs []int64
	for _, row := range rows {
		var grace time.Duration
		if mode, ok := u.config.Modes[row.GameMode]; ok {
			grace = mode.DisconnectGrace
		}
		extendedDeadline := u.outages.GetServedSince(row.ID).Add(grace)

		switch {
		case row.TimedOut:
			u.closeQueuedTicket(row.ID, row.Details, model.TicketExpired, model.ReasonTimeout)
		case grace == 0:
			// The mode has been removed, or no longer has a disconnect_grace.
			waivedIDs = append(waivedIDs, row.ID)
		case !isAbsent[row.ID]:
			current.postponedCount++
		case !u.outages.IsEnforceable(extendedDeadline):
			// The client has not had a whole disconnect_grace since the last outage.
			renewedIDsByGrace[grace] = append(renewedIDsByGrace[grace], row.ID)
		default:
			u.closeQueuedTicket(row.ID, row.Details, model.TicketExpired, model.ReasonDisconnected)
		}
	}

	for grace, ids := range renewedIDsByGrace {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.TicketsRenewPresence(ctx, grace, ids) })
	}
	if len(waivedIDs) > 0 {
		u.tx.Defer(func(q *sqlc.Queries) error { return q.TicketsWaivePresence(ctx, waivedIDs) })
	}
	return nil
}

// readAbsentTickets returns the set of rows whose presence deadline is enforceable, and loads their stalls.
func (u *unitOfWork) readAbsentTickets(ctx context.Context, rows []sqlc.TicketsLockDueRow) (map[int64]bool, error) {
	var ticketIDs []int64
	for _, row := range rows {
		if !row.TimedOut {
			ticketIDs = append(ticketIDs, row.ID)
		}
	}
	if len(ticketIDs) == 0 {
		return nil, nil
	}

	if err := u.readStalls(ctx, ticketIDs); err != nil {
		return nil, err
	}
	absentIDs, err := u.tx.TicketsReadAbsent(ctx, ticketIDs, u.outages.ServedUntil)
	if err != nil {
		return nil, err
	}
	isAbsent := make(map[int64]bool, len(absentIDs))
	for _, id := range absentIDs {
		isAbsent[id] = true
	}
	return isAbsent, nil
}

// sweepRemovedModeTickets cancels the queued tickets whose mode is not in the current configuration.
func sweepRemovedModeTickets(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	// The slice must not be nil, which would be sent as NULL and match no ticket.
	gameModes := slices.AppendSeq([]string{}, maps.Keys(u.config.Modes))
	rows, err := u.tx.TicketsLockOrphans(ctx, sqlc.TicketsLockOrphansParams{
		AfterID:       u.store.db.GetTicketScanStart(),
		GameModes:     gameModes,
		ConfigVersion: u.config.Version,
		MaxRows:       current.maxRows,
	})
	if err != nil {
		return err
	}

	rows = selectRows(current, rows, func(row sqlc.TicketsLockOrphansRow) int64 { return row.ID })
	for _, row := range rows {
		u.closeQueuedTicket(row.ID, row.Details, model.TicketCancelled, model.ReasonModeRemoved)
	}
	return nil
}

const (
	// configChangeWindow is how long after a configuration change requests may still queue tickets under the old one.
	configChangeWindow = time.Minute
	// minRemovedModeInterval is the first interval within configChangeWindow, and maxRemovedModeInterval applies after.
	minRemovedModeInterval = time.Second
	maxRemovedModeInterval = time.Hour
)

// removedModeSchedule limits how often sweepRemovedModeTickets runs, since it scans the whole queue. It runs when this
// node sees a new configuration, and at growing intervals during configChangeWindow.
type removedModeSchedule struct {
	configs   *configstore.Store
	version   int32
	changedAt time.Time
}

func (s *removedModeSchedule) getInterval() time.Duration {
	currentVersion := s.configs.Current().Version
	if currentVersion != s.version {
		s.version = currentVersion
		s.changedAt = time.Now()
		return 0
	}

	elapsed := time.Since(s.changedAt)
	if elapsed > configChangeWindow {
		return maxRemovedModeInterval
	}
	return max(elapsed/2, minRemovedModeInterval)
}
