package allocator

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/model"
)

// A host that is not preferred is skipped for recheckDelayPerHost multiplied by the number of cached hosts, and at
// most maxRecheckDelay. That bounds the rate at which such hosts are read again.
const (
	recheckDelayPerHost = 2 * time.Millisecond
	maxRecheckDelay     = 2 * time.Second
)

// selector chooses a warm server for each waiting match, oldest match first:
//
//  1. Assign servers from the cache, on the assumption that each server and host that this pass has not read is usable.
//  2. Read the assigned servers and their hosts. If the assignment then still holds, return it.
//  3. Otherwise repeat, and read twice as many of the following candidates, so that the rounds are logarithmic in the
//     number of stale cache entries.
//
// Only the binding loop may call its methods.
type selector struct {
	cache         *warmCache
	unconfirmed   *unconfirmedMatches
	latestRanking *atomic.Pointer[hostRanking] // stored by fleetScaler after each fleet snapshot
	ranking       *hostRanking                 // the ranking by which the cache is sorted
}

// selectionPass is the state of one call of selectServers.
type selectionPass struct {
	*selector
	now             time.Time
	excludedServers *batch.Exclusions
	verifiedHosts   map[*warmHost]bool
	verifiedServers map[int64]bool

	// The remaining fields describe the current round.
	assignedCount map[*warmHost]int
	firstIndex    map[groupKey]int // no host before this index is preferred for any further match
	fallbackHosts map[groupKey][]*warmHost
}

// selectServers returns a server ID by match ID for up to maxBindBatchSize of pendingMatches.
func (s *selector) selectServers(
	ctx context.Context,
	tx *db.Tx,
	pendingMatches []pendingMatch,
	excludedServers *batch.Exclusions,
) (map[int64]int64, error) {
	ranking := s.latestRanking.Load()
	if ranking != s.ranking {
		s.ranking = ranking
		s.cache.setPriorities(ranking.priorities)
	}
	if err := s.cache.loadNewServers(ctx, tx); err != nil {
		return nil, err
	}
	s.cache.restoreServers(excludedServers)

	pass := &selectionPass{
		selector:        s,
		now:             time.Now(),
		excludedServers: excludedServers,
		verifiedHosts:   map[*warmHost]bool{},
		verifiedServers: map[int64]bool{},
	}
	for lookahead := 0; ; lookahead = 2*lookahead + 1 {
		serverByMatch := pass.assignServers(pendingMatches)
		var unverifiedIDs []int64
		for _, serverID := range serverByMatch {
			if !pass.verifiedServers[serverID] {
				unverifiedIDs = append(unverifiedIDs, serverID)
			}
		}
		if len(unverifiedIDs) == 0 {
			return serverByMatch, nil
		}
		unverifiedIDs = append(unverifiedIDs, pass.listNextCandidates(lookahead)...)
		if err := pass.verifyServers(ctx, tx, unverifiedIDs); err != nil {
			return nil, err
		}
	}
}

// recordBindings removes the servers of bound matches from the cache, and counts the matches as unconfirmed.
func (s *selector) recordBindings(bound []*model.Match) {
	now := time.Now()
	for _, match := range bound {
		host := s.cache.hostByServer[match.ServerID]
		if !match.Unmodified { // An unmodified server does not report connections.
			s.unconfirmed.addMatch(host.health.key, match.ID, now)
		}
		s.cache.removeServer(match.ServerID)
	}
}

// assignServers starts a round, and returns a server ID by match ID. It reads only the cache.
func (s *selectionPass) assignServers(pendingMatches []pendingMatch) map[int64]int64 {
	s.assignedCount = map[*warmHost]int{}
	s.firstIndex = map[groupKey]int{}
	s.fallbackHosts = map[groupKey][]*warmHost{}
	serverByMatch := map[int64]int64{}
	for _, match := range pendingMatches {
		for _, option := range match.options {
			host := s.findPreferredHost(option, match.matchID)
			if host == nil {
				host = s.findFallbackHost(option, match.matchID)
			}
			if host != nil {
				serverByMatch[match.matchID] = host.serverIDs[s.assignedCount[host]]
				s.assignedCount[host]++
				break
			}
		}
		if len(serverByMatch) == maxBindBatchSize {
			break
		}
	}
	return serverByMatch
}

// findPreferredHost returns the first host in packing order that is within its limit of unconfirmed matches, and to
// which no ticket of the match has failed to connect.
func (s *selectionPass) findPreferredHost(option groupKey, matchID int64) *warmHost {
	hosts := s.cache.hostsByGroup[option]
	index := s.firstIndex[option]
	for index < len(hosts) && !s.isPreferred(hosts[index]) {
		index++
	}
	s.firstIndex[option] = index
	for _, host := range hosts[index:] {
		if s.isPreferred(host) && !slices.Contains(host.health.avoidedBy, matchID) {
			return host
		}
	}
	return nil
}

// findFallbackHost returns a host that is not preferred, so that a match does not wait while a warm server exists that
// is probably reachable. A host to which the match's tickets have failed to connect is the last choice.
func (s *selectionPass) findFallbackHost(option groupKey, matchID int64) *warmHost {
	hosts, isListed := s.fallbackHosts[option]
	if !isListed {
		hosts = s.listFallbackHosts(option)
	}
	for len(hosts) > 0 && !s.isUsable(hosts[0]) {
		hosts = hosts[1:]
	}
	s.fallbackHosts[option] = hosts

	var avoidedHost *warmHost
	for _, host := range hosts {
		if !s.isUsable(host) {
			continue
		}
		if !slices.Contains(host.health.avoidedBy, matchID) {
			return host
		}
		// An early trial is left for other tickets, so that players who never connect cannot prolong the quarantine.
		isEarlyTrial := host.health.isQuarantined() && s.ranking.trials[host.hostID].early
		if avoidedHost == nil && !isEarlyTrial {
			avoidedHost = host
		}
	}
	return avoidedHost
}

// listFallbackHosts returns the usable hosts, ordered by their oldest unconfirmed match, most recent first. The first
// host is the least likely to be unreachable.
func (s *selectionPass) listFallbackHosts(option groupKey) []*warmHost {
	var hosts []*warmHost
	oldestBinding := map[*warmHost]time.Time{}
	for _, host := range s.cache.hostsByGroup[option] {
		if !s.isUsable(host) {
			continue
		}
		hosts = append(hosts, host)
		matches := s.unconfirmed.getMatches(host.health.key)
		if len(matches) > 0 {
			oldestBinding[host] = matches[0].boundAt
		}
	}
	slices.SortStableFunc(hosts, func(a, b *warmHost) int { return oldestBinding[b].Compare(oldestBinding[a]) })
	return hosts
}

// isHealthKnown reports whether host.health is recent enough to decide against the host.
func (s *selectionPass) isHealthKnown(host *warmHost) bool {
	return s.verifiedHosts[host] || s.now.Before(host.recheckAt)
}

// countUnconfirmed returns the number of the host's unconfirmed matches, including those assigned in this round.
func (s *selectionPass) countUnconfirmed(host *warmHost) int {
	return len(s.unconfirmed.getMatches(host.health.key)) + s.assignedCount[host]
}

// isUsable reports whether the host may get another match at all.
func (s *selectionPass) isUsable(host *warmHost) bool {
	health := host.health
	switch {
	case s.assignedCount[host] == len(host.serverIDs):
		return false
	case !s.isHealthKnown(host):
		return true
	case !health.available:
		return false
	case health.isQuarantined():
		return s.ranking.trials[host.hostID].failureCount == health.failureCount && s.countUnconfirmed(host) == 0
	case health.failureCount > 0:
		return health.failureCount+s.countUnconfirmed(host) < maxUnconfirmedMatches
	}
	return true
}

// isPreferred reports whether the host is usable, and below maxUnconfirmedMatches.
func (s *selectionPass) isPreferred(host *warmHost) bool {
	if !s.isHealthKnown(host) {
		return s.assignedCount[host] < min(len(host.serverIDs), maxUnconfirmedMatches)
	}
	return s.isUsable(host) && s.countUnconfirmed(host) < maxUnconfirmedMatches
}

// listNextCandidates returns, for each option of the round, up to count unverified servers of the next usable hosts.
func (s *selectionPass) listNextCandidates(count int) []int64 {
	var serverIDs []int64
	for option, index := range s.firstIndex {
		limit := len(serverIDs) + count
		// The host before index may have lost its preference only to this round's assignments.
		for _, host := range s.cache.hostsByGroup[option][max(0, index-1):] {
			if len(serverIDs) == limit {
				break
			}
			if s.isHealthKnown(host) && !s.isUsable(host) {
				continue
			}
			for _, serverID := range host.serverIDs {
				if len(serverIDs) < limit && !s.verifiedServers[serverID] {
					serverIDs = append(serverIDs, serverID)
				}
			}
		}
	}
	return serverIDs
}

// verifyServers reads the health of the servers' hosts, and removes from the cache the servers that are not warm.
func (s *selectionPass) verifyServers(ctx context.Context, tx *db.Tx, serverIDs []int64) error {
	if err := s.verifyHosts(ctx, tx, serverIDs); err != nil {
		return err
	}
	warmIDs, err := tx.ServersFilterWarm(ctx, serverIDs)
	if err != nil {
		return err
	}
	for _, serverID := range warmIDs {
		if s.excludedServers.Contains(serverID) {
			s.cache.suspendServer(serverID)
		} else {
			s.verifiedServers[serverID] = true
		}
	}
	for _, serverID := range serverIDs {
		if !s.verifiedServers[serverID] {
			s.cache.removeServer(serverID)
		}
	}
	return nil
}

// verifyHosts reads the health and the unconfirmed matches of the servers' hosts, unless this pass already has.
func (s *selectionPass) verifyHosts(ctx context.Context, tx *db.Tx, serverIDs []int64) error {
	hostIDs := map[*warmHost]int64{}
	for _, serverID := range serverIDs {
		host := s.cache.hostByServer[serverID]
		if !s.verifiedHosts[host] {
			hostIDs[host] = host.hostID
		}
	}
	if len(hostIDs) == 0 {
		return nil
	}

	healthByHost, err := readHostHealth(ctx, tx, slices.Collect(maps.Values(hostIDs)))
	if err != nil {
		return err
	}
	var healthKeys []int64
	for _, health := range healthByHost {
		healthKeys = append(healthKeys, health.key)
	}
	if err := s.unconfirmed.removeResolved(ctx, tx, healthKeys); err != nil {
		return err
	}

	// This round's assignments are discarded, and must not make a host look full until its recheck.
	clear(s.assignedCount)
	recheckDelay := min(recheckDelayPerHost*time.Duration(len(s.cache.hostByKey)), maxRecheckDelay)
	for host, hostID := range hostIDs {
		s.verifiedHosts[host] = true
		host.health = healthByHost[hostID]
		host.recheckAt = time.Time{}
		if !s.isPreferred(host) {
			host.recheckAt = s.now.Add(recheckDelay)
		}
	}
	return nil
}
