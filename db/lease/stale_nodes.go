package lease

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/loop"
)

const (
	staleNodeCheckInterval = 2 * time.Second
	// formerMemberRetention is how long a node is still checked after it has left NodesGroup. A frozen node leaves
	// the group after leaseTimeout, while its other sessions may remain.
	formerMemberRetention = time.Minute
)

// TerminateStaleNodes runs until ctx is cancelled. It terminates every session of a node that has sent no statement
// for leaseTimeout, because that node is frozen or disconnected. PostgreSQL's own timeouts miss a session that stopped
// in the middle of a pipeline, which would hold its locks indefinitely.
func TerminateStaleNodes(ctx context.Context, database *db.DB, log *slog.Logger) {
	terminator := staleNodeTerminator{db: database, log: log, lastSeenAt: map[string]time.Time{}}
	checkLoop := loop.Loop{Name: "stale nodes", Log: log, Interval: staleNodeCheckInterval}
	checkLoop.Run(ctx, terminator.runOnce)
}

type staleNodeTerminator struct {
	db  *db.DB
	log *slog.Logger
	// lastSeenAt maps the name of each other node to the last time at which it was a member of NodesGroup.
	lastSeenAt map[string]time.Time
}

func (t *staleNodeTerminator) runOnce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.db.ConnectTimeout())
	defer cancel()

	members, err := t.db.SessionQueries().NodesList(ctx, getGroupKey(NodesGroup))
	if err != nil {
		return fmt.Errorf("list the nodes: %w", err)
	}
	t.recordMembers(members)
	if len(t.lastSeenAt) == 0 {
		return nil
	}

	knownNodes := slices.Collect(maps.Keys(t.lastSeenAt))
	terminatedNodes, err := t.db.SessionQueries().NodesTerminateStale(ctx, knownNodes, leaseTimeout)
	if err != nil {
		return fmt.Errorf("terminate the sessions of unresponsive nodes: %w", err)
	}
	if len(terminatedNodes) > 0 {
		// The query returns a node's name once for each of its sessions.
		slices.Sort(terminatedNodes)
		terminatedNodes = slices.Compact(terminatedNodes)
		t.log.WarnContext(ctx, "terminated the sessions of unresponsive nodes", "nodes", terminatedNodes)
	}
	return nil
}

func (t *staleNodeTerminator) recordMembers(members []string) {
	for _, node := range members {
		if node != t.db.Node {
			t.lastSeenAt[node] = time.Now()
		}
	}
	maps.DeleteFunc(t.lastSeenAt, func(_ string, lastSeenAt time.Time) bool {
		return time.Since(lastSeenAt) > formerMemberRetention
	})
}
