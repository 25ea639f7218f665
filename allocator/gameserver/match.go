package gameserver

import (
	"context"

	"github.com/muster/muster/server/api"
)

// Host reports that the server is ready, and waits for its next match. Call it once the game's port is open. It returns
// [ErrRetired] if the server will get no further match.
func (s *Server) Host(ctx context.Context) (*api.Match, error) {
	var previousMatchID api.ID
	s.updateState(func() {
		if s.hostedMatch != nil {
			previousMatchID = s.hostedMatch.MatchID
			s.hostedMatch = nil
		}
	})
	if err := s.sendReportAndWait(ctx, api.Report{Ready: true}); err != nil {
		return nil, err
	}

	var match *api.Match
	err := s.waitUntil(ctx, func() bool {
		boundMatch := s.status.Match
		if boundMatch == nil || boundMatch.MatchID == previousMatchID || s.stopped {
			return s.stopped || s.status.Retiring
		}
		match = boundMatch
		s.hostedMatch = boundMatch
		s.broadcastLocked()
		return true
	})
	if err != nil {
		return nil, err
	}
	if match == nil {
		return nil, ErrRetired
	}
	return match, nil
}

// Next waits until the hosted match differs from seen, for example because it has started, or a player was added or
// removed. It returns nil once Muster has dissolved the match or ended it at its time limit. If Muster removes the
// server during a match in progress, Next does not return nil, and the game should continue.
func (s *Server) Next(ctx context.Context, seen *api.Match) (*api.Match, error) {
	var match *api.Match
	err := s.waitUntil(ctx, func() bool {
		if s.isHostedMatchOverLocked() {
			match = nil
			return true
		}
		match = s.hostedMatch
		return match.Revision != seen.Revision
	})
	return match, err
}

// isHostedMatchBoundLocked reports whether the latest status contains the hosted match. The caller holds s.mu.
func (s *Server) isHostedMatchBoundLocked() bool {
	return s.hostedMatch != nil && s.status.Match != nil && s.status.Match.MatchID == s.hostedMatch.MatchID
}

// isHostedMatchOverLocked reports whether the game should stop hosting its match. The caller holds s.mu.
func (s *Server) isHostedMatchOverLocked() bool {
	if s.hostedMatch == nil {
		return true
	}
	isBound := s.isHostedMatchBoundLocked()
	if s.hostedMatch.State != api.MatchInProgress {
		return !isBound || s.stopped
	}
	// Only DRAINING ends a match in progress. After a failover that lost commits, Muster may report the server as warm,
	// or bind another match to it.
	return !isBound && s.status.State == api.ServerDraining
}
