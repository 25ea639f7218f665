package server

import (
	"context"
	"net/http"
	"time"

	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// maxBootSeconds limits the boot time that a server reports, which feeds the warm target, to one day.
const maxBootSeconds = 86_400

func (s *Server) registerServer(
	ctx context.Context,
	_ requestContext,
	input *bodyInput[api.ServerRequest],
) (*api.ServerRegistration, error) {
	results, err := s.registerServerBatch(ctx, api.NewBatch(input.Body))
	if err != nil {
		return nil, err
	}
	if results[0].Error != nil {
		return nil, results[0].Error
	}
	return results[0].Server, nil
}

func (s *Server) registerServers(
	ctx context.Context,
	_ requestContext,
	input *bodyInput[api.ServerBatch],
) (*api.ServerResults, error) {
	results, err := s.registerServerBatch(ctx, input.Body.Servers)
	if err != nil {
		return nil, err
	}
	return &api.ServerResults{Results: results}, nil
}

func (s *Server) registerServerBatch(
	ctx context.Context,
	batch api.Batch[api.ServerRequest],
) ([]api.ServerResult, error) {
	registrations := make([]store.Registration, len(batch))
	errs := make([]error, len(batch))
	for i := range batch {
		errs[i] = batch[i].Err
		if errs[i] == nil {
			registrations[i], errs[i] = s.buildRegistration(&batch[i].Value)
		}
	}

	getRegistration := func(i int) store.Registration { return registrations[i] }
	serverIDs, err := applyToValidItems(ctx, errs, getRegistration, s.store.RegisterServers)
	if err != nil {
		return nil, err
	}

	results := make([]api.ServerResult, len(serverIDs))
	for i, serverID := range serverIDs {
		result := &results[i]
		result.Status, result.Error = s.getItemStatus(ctx, errs[i], http.StatusCreated)
		if errs[i] != nil {
			continue
		}
		result.Server = &api.ServerRegistration{ServerID: api.ID(serverID), Token: s.auth.Signer.ServerToken(serverID)}
		if registrations[i].Unmodified {
			result.Server.Password = s.auth.Signer.Password(serverID)
		}
	}
	return results, nil
}

// buildRegistration validates request, and converts it for the store.
func (s *Server) buildRegistration(request *api.ServerRequest) (store.Registration, error) {
	fleet, err := s.resolveFleet(request.Fleet, request.Datacenter, request.Build)
	if err != nil {
		return store.Registration{}, err
	}
	if err := rules.ValidateText("address", request.Address); err != nil {
		return store.Registration{}, err
	}
	if request.BootSeconds < 0 || request.BootSeconds > maxBootSeconds {
		return store.Registration{}, newInvalidFieldError("boot_seconds", "must be from 0 to %d", maxBootSeconds)
	}
	return store.Registration{
		Fleet:      request.Fleet,
		Datacenter: request.Datacenter,
		Build:      request.Build,
		Address:    request.Address,
		HostID:     int64(request.HostID),
		Booting:    request.Booting,
		Unmodified: request.Unmodified,
		BootTime:   time.Duration(request.BootSeconds * float64(time.Second)),
		Settings:   fleet,
	}, nil
}

func (s *Server) removeServer(ctx context.Context, call requestContext, input *idInput) (*done, error) {
	serverID, err := call.parseServerID(input.ID)
	if err != nil {
		return nil, err
	}
	if err := s.store.RemoveServers(ctx, []int64{serverID}); err != nil {
		return nil, err
	}
	return &done{}, nil
}
