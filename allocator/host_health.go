package allocator

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
)

const (
	// maxUnconfirmedMatches is the number of matches that a host gets without any player connecting, before other hosts
	// are preferred. An unreachable host is detected only at the connect deadline, and packing would give it every
	// match until then.
	maxUnconfirmedMatches = 4
	// unconfirmedMaxAge bounds how long the unconfirmed matches of a host that gets no further match are stored.
	unconfirmedMaxAge = 10 * time.Minute
)

// hostHealth has the values that decide whether a host gets a match.
type hostHealth struct {
	key          int64 // hosts.health_key
	available    bool  // the host is registered, and its heartbeat has not timed out
	failureCount int
	// avoidedBy holds the IDs of the matches with a ticket that has failed to connect to this host.
	avoidedBy []int64
}

func (h hostHealth) isQuarantined() bool {
	return h.failureCount >= model.QuarantineThreshold
}

// unconfirmedMatch is a bound match to which no player is known to have connected.
type unconfirmedMatch struct {
	matchID int64
	boundAt time.Time
}

// unconfirmedMatches holds up to maxUnconfirmedMatches for each hosts.health_key, oldest first. It is kept in memory
// because it is only a preference, and so needs no write for each binding. It is safe for concurrent use.
type unconfirmedMatches struct {
	mu       sync.Mutex
	byHost   map[int64][]unconfirmedMatch
	prunedAt time.Time
}

// addMatch records a binding. Once per unconfirmedMaxAge, it also removes the hosts that have had no recent binding.
func (u *unconfirmedMatches) addMatch(healthKey, matchID int64, now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.byHost[healthKey]) < maxUnconfirmedMatches {
		u.byHost[healthKey] = append(u.byHost[healthKey], unconfirmedMatch{matchID: matchID, boundAt: now})
	}
	if now.Sub(u.prunedAt) > unconfirmedMaxAge {
		u.prunedAt = now
		maps.DeleteFunc(u.byHost, func(_ int64, matches []unconfirmedMatch) bool {
			return now.Sub(matches[len(matches)-1].boundAt) > unconfirmedMaxAge
		})
	}
}

// getMatches returns a host's unconfirmed matches. The caller must not change them.
func (u *unconfirmedMatches) getMatches(healthKey int64) []unconfirmedMatch {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.byHost[healthKey]
}

// removeResolved removes the hosts' matches that have ended, and all matches of a host to which a player has connected.
func (u *unconfirmedMatches) removeResolved(ctx context.Context, tx *db.Tx, healthKeys []int64) error {
	var matchIDs []int64
	for _, key := range healthKeys {
		for _, match := range u.getMatches(key) {
			matchIDs = append(matchIDs, match.matchID)
		}
	}
	if len(matchIDs) == 0 {
		return nil
	}

	rows, err := tx.MatchesGetConnectStatus(ctx, matchIDs)
	if err != nil {
		return err
	}
	connected := make(map[int64]bool, len(rows))
	for _, row := range rows {
		connected[row.ID] = row.Connected
	}
	hasEnded := func(match unconfirmedMatch) bool {
		_, isLive := connected[match.matchID]
		return !isLive
	}
	isConfirmed := func(match unconfirmedMatch) bool { return connected[match.matchID] }

	u.mu.Lock()
	defer u.mu.Unlock()
	for _, key := range healthKeys {
		// The slice is copied, because callers of getMatches may still read it.
		matches := slices.DeleteFunc(slices.Clone(u.byHost[key]), hasEnded)
		if len(matches) == 0 || slices.ContainsFunc(matches, isConfirmed) {
			delete(u.byHost, key)
		} else {
			u.byHost[key] = matches
		}
	}
	return nil
}

// readHostHealth returns the health of the hosts by id. A host that is not registered is missing.
func readHostHealth(ctx context.Context, tx *db.Tx, hostIDs []int64) (map[int64]hostHealth, error) {
	rows, err := tx.HostsGetHealth(ctx, hostIDs)
	if err != nil {
		return nil, err
	}
	healthByHost := make(map[int64]hostHealth, len(rows))
	for _, row := range rows {
		health := hostHealth{key: row.HealthKey, available: !row.Silent, failureCount: int(row.FailureCount)}
		if health.available && len(row.FailedTicketIds) > 0 {
			health.avoidedBy, err = tx.TicketsGetMatchIDs(ctx, row.FailedTicketIds)
			if err != nil {
				return nil, err
			}
		}
		healthByHost[row.ID] = health
	}
	return healthByHost, nil
}
