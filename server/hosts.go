package server

import (
	"context"
	"net"
	"net/url"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// maxHostSlots is far above the number of game servers that one machine can run.
const maxHostSlots = 100_000

func (s *Server) registerHost(
	ctx context.Context,
	_ requestContext,
	input *bodyInput[api.HostRequest],
) (*api.HostRegistration, error) {
	request := &input.Body
	fleet, err := s.resolveFleet(request.Fleet, request.Datacenter, request.Build)
	if err != nil {
		return nil, err
	}
	if err := validateHostRequest(request); err != nil {
		return nil, err
	}

	hostID, err := s.store.RegisterHost(ctx, model.Host{
		Fleet:            request.Fleet,
		Datacenter:       request.Datacenter,
		Name:             request.Name,
		Build:            request.Build,
		Kind:             request.Kind,
		Slots:            int32(request.Slots),
		ProbeUDP:         request.Probe.UDP,
		ProbeHTTP:        request.Probe.HTTP,
		HeartbeatTimeout: fleet.HeartbeatTimeout,
	})
	if err != nil {
		return nil, err
	}
	return &api.HostRegistration{
		HostID:                  api.ID(hostID),
		BootTimeoutSeconds:      fleet.BootTimeout.Seconds(),
		HeartbeatTimeoutSeconds: fleet.HeartbeatTimeout.Seconds(),
	}, nil
}

func (s *Server) removeHost(ctx context.Context, _ requestContext, input *idInput) (*done, error) {
	hostID, err := parseID("host", input.ID)
	if err != nil {
		return nil, err
	}
	if err := s.store.RemoveHosts(ctx, []int64{hostID}); err != nil {
		return nil, err
	}
	return &done{}, nil
}

func validateHostRequest(request *api.HostRequest) error {
	if err := rules.ValidateText("name", request.Name); err != nil {
		return err
	}
	if request.Slots < 1 || request.Slots > maxHostSlots {
		return newInvalidFieldError("slots", "must be from 1 to %d", maxHostSlots)
	}
	if request.Kind != "" && request.Kind != api.HostAgent && request.Kind != api.HostAgones {
		return newInvalidFieldError("kind", "must be agent or agones, or omitted")
	}
	if request.Probe.UDP != "" && !isValidUDPProbe(request.Probe.UDP) {
		return newInvalidFieldError("probe.udp", "must be host:port")
	}
	if request.Probe.HTTP != "" && !isValidHTTPProbe(request.Probe.HTTP) {
		return newInvalidFieldError("probe.http", "must be a short http or https URL")
	}
	return nil
}

func isValidUDPProbe(address string) bool {
	_, _, err := net.SplitHostPort(address)
	return err == nil && rules.ValidateText("probe.udp", address) == nil
}

func isValidHTTPProbe(rawURL string) bool {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return false
	}
	hasHTTPScheme := parsed.Scheme == "http" || parsed.Scheme == "https"
	return hasHTTPScheme && rules.ValidateText("probe.http", rawURL) == nil
}
