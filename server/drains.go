package server

import (
	"context"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/apiview"
)

func (s *Server) drainHost(ctx context.Context, _ requestContext, input *idInput) (*api.Drained, error) {
	hostID, err := parseID("host", input.ID)
	if err != nil {
		return nil, err
	}
	result, err := s.store.DrainHost(ctx, hostID)
	if err != nil {
		return nil, err
	}
	return apiview.NewDrained(result), nil
}

// drainFleet drains one server, or drains or undrains a location: a machine or a datacenter.
func (s *Server) drainFleet(
	ctx context.Context,
	_ requestContext,
	input *bodyInput[api.DrainRequest],
) (*api.Drained, error) {
	request := &input.Body
	hasServer := request.ServerID != 0
	hasLocation := request.Place != api.Place{}
	if hasServer == hasLocation {
		return nil, newInvalidFieldError("body", "must have either a server_id, or a host or datacenter")
	}
	if hasServer && request.Undo {
		return nil, newInvalidFieldError("undo", "applies only to a host or datacenter; a server's drain is permanent")
	}
	if err := validateOptionalText("datacenter", request.Datacenter); err != nil {
		return nil, err
	}
	if err := validateOptionalText("host", request.Host); err != nil {
		return nil, err
	}

	switch {
	case hasServer:
		return s.drainServer(ctx, int64(request.ServerID))
	case request.Undo:
		return s.undrainLocation(ctx, request.Place)
	default:
		return s.drainLocation(ctx, request.Place)
	}
}

func (s *Server) drainServer(ctx context.Context, serverID int64) (*api.Drained, error) {
	result, err := s.store.DrainServer(ctx, serverID)
	if err != nil {
		return nil, err
	}
	if result.ServerCount == 0 {
		return nil, newNotFoundError("server")
	}
	return apiview.NewDrained(result), nil
}

func (s *Server) drainLocation(ctx context.Context, location api.Place) (*api.Drained, error) {
	if err := s.checkLocationExists(ctx, location); err != nil {
		return nil, err
	}
	result, err := s.store.DrainLocation(ctx, model.DrainLocation(location))
	if err != nil {
		return nil, err
	}
	return apiview.NewDrained(result), nil
}

func (s *Server) undrainLocation(ctx context.Context, location api.Place) (*api.Drained, error) {
	wasDrained, err := s.store.UndrainLocation(ctx, model.DrainLocation(location))
	if err != nil {
		return nil, err
	}
	if !wasDrained {
		return nil, newNotFoundError("drain")
	}
	return &api.Drained{}, nil
}

// checkLocationExists rejects a misspelled location, which would otherwise be reported as empty and safe to shut down.
func (s *Server) checkLocationExists(ctx context.Context, location api.Place) error {
	status, err := s.readFleetStatus(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(status.Drains, location) {
		return nil // its hosts may have been removed since it was drained
	}

	isInDatacenter := func(datacenter string) bool {
		return location.Datacenter == "" || location.Datacenter == datacenter
	}
	hasHost := slices.ContainsFunc(status.Hosts, func(host api.Host) bool {
		return host.Name == location.Host && isInDatacenter(host.Datacenter)
	})
	if location.Host != "" && !hasHost {
		return newNotFoundError("host")
	}

	_, isConfigured := s.configs.Current().GetRegion(location.Datacenter)
	hasServers := slices.ContainsFunc(status.Groups, func(group api.FleetGroup) bool {
		return isInDatacenter(group.Datacenter)
	})
	if !isConfigured && !hasServers {
		return newUnknownDatacenterError(location.Datacenter)
	}
	return nil
}
