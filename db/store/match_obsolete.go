package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

// ServerRequirements describe the servers that a match accepts. They are fixed when the match forms.
// An empty Build, or an empty Datacenter in Venues, accepts any.
type ServerRequirements struct {
	ConfigVersion int32
	Fleet         string
	Build         string
	Venues        []model.CandidateDatacenter
}

// IsObsolete reports whether current is newer than ConfigVersion, and lacks the fleet, the build or every datacenter.
func (r ServerRequirements) IsObsolete(current *config.Config) bool {
	if current.Version <= r.ConfigVersion {
		return false
	}
	fleet := current.Fleets[r.Fleet]
	if fleet == nil || r.Build != "" && !fleet.ServesBuild(r.Build) {
		return true
	}
	return !slices.ContainsFunc(r.Venues, func(candidate model.CandidateDatacenter) bool {
		_, isConfigured := current.GetRegion(candidate.Datacenter)
		return isConfigured || candidate.Datacenter == ""
	})
}

// DissolveAllocating dissolves the matches of matchIDs that still wait for a server, as their server_timeout would:
// with the reason no_server, and no strike.
func (s *Store) DissolveAllocating(ctx context.Context, matchIDs []int64) error {
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		if err := u.lockMatches(ctx, matchIDs); err != nil {
			return err
		}
		for _, match := range u.matches {
			match.AbortAllocation(u.now)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("dissolve %d allocating matches: %w", len(matchIDs), err)
	}
	return nil
}
