package store

// Outage detection decides whether a missed deadline is the client's fault, or was caused by Muster or its database.
//
// Invariants:
//
//  1. A deadline on a client (ready check, connect, reconnect, heartbeat, boot, presence) is enforced only once it is
//     behind the watermark of every API node. Each call that reached a node before that node's watermark has been
//     served, or is recorded as a stall. So no transaction, on any node, overtakes a reply that came in time.
//  2. A call that takes stallThreshold, or that fails with a retryable error, is a stall of its subjects: the matches,
//     tickets, servers or hosts that it is about. That includes the transactions that start a deadline, and the
//     reads and pushes that tell a client what to answer. A stall is committed together with the watermark that passes
//     it, and is recorded again for as long as it lasts.
//  3. Time that no node can account for is a stall of all subjects: a gap in the uptime record or in a node's own
//     records, a restart of PostgreSQL, a node without notifications, and a node that is lost without deregistering.
//  4. No player gets a strike for a deadline that a stall of their subjects overlaps. A server, a host, a connecting
//     player and a queued ticket get their whole timeout again after it. A ready check stays open while a call about
//     its match is stalled, and for model.replyRetryTimeout afterwards.
//  5. A stall of one subject excuses no other, so a locked row neither suspends penalties nor keeps dead hosts.
//  6. Every failure of this mechanism errs towards the client: a node that cannot record keeps its watermark back.
//
// A timestamp on each reply would not be enough: it protects neither a reply that waits on another node, nor a player
// who was never notified. stall_tracker.go keeps a node's calls in memory, outage_recorder.go writes them, and this
// file reads them into a model.Outages.

import (
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/db/sqlc"
)

// outageGap is the longest gap in the uptime record, or in the records of one node, that is not an outage.
const outageGap = 3 * time.Second

// readUptime sets UpSince and ServedUntil of u.outages, once for each transaction. It reads the watermarks first, so
// that it and any later readStalls see every stall behind them.
func (u *unitOfWork) readUptime(ctx context.Context) error {
	if !u.outages.UpSince.IsZero() {
		return nil
	}

	ownWatermark := u.store.stalls.getWatermark()
	otherNodes, err := u.tx.NodeWatermarksRead(ctx, u.store.db.Node)
	if err != nil {
		return fmt.Errorf("read the watermarks of nodes: %w", err)
	}
	upSince, err := u.tx.UptimeRead(ctx, outageGap)
	if err != nil {
		return fmt.Errorf("read the uptime: %w", err)
	}

	u.outages.UpSince = getLatest(upSince, otherNodes.StalledUntil)
	u.outages.ServedUntil = otherNodes.ServedUntil
	if !ownWatermark.IsZero() {
		u.outages.ServedUntil = getEarliest(u.outages.ServedUntil, u.store.toDatabaseTime(ownWatermark))
	}
	return nil
}

// readStalls calls readUptime, and loads the stalls of subjectIDs into u.outages.
func (u *unitOfWork) readStalls(ctx context.Context, subjectIDs []int64) error {
	if err := u.readUptime(ctx); err != nil {
		return err
	}
	rows, err := u.tx.StallsRead(ctx, subjectIDs)
	if err != nil {
		return fmt.Errorf("read stalls: %w", err)
	}

	if u.outages.StalledUntil == nil {
		u.outages.StalledUntil = map[int64]time.Time{}
	}
	for _, row := range rows {
		u.outages.StalledUntil[row.SubjectID] = row.StalledUntil
	}
	return nil
}

// readStallsWithServers is readStalls for subjectIDs and servers. A stall of a host counts as one of its servers too.
func (u *unitOfWork) readStallsWithServers(ctx context.Context, subjectIDs []int64, servers []sqlc.Server) error {
	for _, server := range servers {
		subjectIDs = append(subjectIDs, server.ID, server.HostID)
	}
	if err := u.readStalls(ctx, subjectIDs); err != nil {
		return err
	}

	stalledUntil := u.outages.StalledUntil
	for _, server := range servers {
		stalledUntil[server.ID] = getLatest(stalledUntil[server.ID], stalledUntil[server.HostID])
	}
	return nil
}

// toDatabaseTime converts a time on this node's clock to the database's clock.
func (s *Store) toDatabaseTime(local time.Time) time.Time {
	return s.db.Now().Add(-time.Since(local)).Round(0)
}

func getLatest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
