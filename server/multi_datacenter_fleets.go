package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db"
)

// multiDatacenterFleetsLifetime bounds the queries of isMultiDatacenterFleet to about one a second.
const multiDatacenterFleetsLifetime = time.Second

// isMultiDatacenterFleet reports whether a fleet has hosts in more than one datacenter.
func (s *Server) isMultiDatacenterFleet(ctx context.Context, fleetName string) (bool, error) {
	fleetNames, err := s.multiDatacenterFleets.getOrLoad(struct{}{}, func() ([]string, time.Duration, error) {
		var fleetNames []string
		err := s.db.Read(db.WithoutLockRetries(ctx), func(ctx context.Context, tx *db.Tx) error {
			var err error
			fleetNames, err = tx.HostsListMultiDatacenterFleets(ctx)
			return err
		})
		return fleetNames, multiDatacenterFleetsLifetime, err
	})
	// An enqueue must not wait for a lock on the hosts table, so it then uses the stale list.
	if err != nil && !db.IsLockTimeout(err) {
		return false, fmt.Errorf("list the fleets that have several datacenters: %w", err)
	}
	return slices.Contains(fleetNames, fleetName), nil
}
