package server

import (
	"context"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/apiview"
)

func (s *Server) getFleetStatus(ctx context.Context, _ requestContext, _ *emptyInput) (*api.FleetStatus, error) {
	return s.readFleetStatus(ctx)
}

func (s *Server) readFleetStatus(ctx context.Context) (*api.FleetStatus, error) {
	snapshot, err := s.store.GetFleetSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	return apiview.NewFleetStatus(snapshot), nil
}

// resolveFleet validates the fleet, datacenter and build that a server, host or autoscaler sent, and returns the
// fleet's settings.
func (s *Server) resolveFleet(fleetName, datacenter, build string) (*config.Fleet, error) {
	settings := s.configs.Current().Config
	fleet := settings.Fleets[fleetName]
	if fleet == nil {
		return nil, api.Refuse(api.CodeUnknownFleet, "there is no fleet %.64q", fleetName).About("fleet")
	}
	if _, ok := settings.GetRegion(datacenter); !ok {
		return nil, newUnknownDatacenterError(datacenter)
	}
	if err := rules.ValidateText("datacenter", datacenter); err != nil {
		return nil, err
	}
	if err := validateOptionalText("build", build); err != nil {
		return nil, err
	}
	return fleet, nil
}
