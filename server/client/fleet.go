package client

import (
	"context"
	"net/http"

	"github.com/muster/muster/server/api"
)

// RegisterHost registers a host, which sends one heartbeat for many servers.
func (c *Client) RegisterHost(ctx context.Context, request api.HostRequest) (*api.HostRegistration, error) {
	return Call[api.HostRegistration](ctx, c, http.MethodPost, "/api/fleet/hosts", request)
}

// HostHeartbeat keeps a host and its servers alive, and returns those that changed.
func (c *Client) HostHeartbeat(ctx context.Context, id api.ID, heartbeat api.Heartbeat) (*api.HeartbeatReply, error) {
	return Call[api.HeartbeatReply](ctx, c, http.MethodPost, getHostPath(id)+"/heartbeat", heartbeat)
}

// RemoveHost removes a host and its servers.
func (c *Client) RemoveHost(ctx context.Context, id api.ID) error {
	_, err := Call[struct{}](ctx, c, http.MethodDelete, getHostPath(id), nil)
	return err
}

// RegisterServer registers a game server.
func (c *Client) RegisterServer(ctx context.Context, request api.ServerRequest) (*api.ServerRegistration, error) {
	return Call[api.ServerRegistration](ctx, c, http.MethodPost, "/api/fleet/servers", request)
}

// RegisterServers registers up to api.MaxBatch game servers, and returns a result for each.
func (c *Client) RegisterServers(ctx context.Context, requests []api.ServerRequest) ([]api.ServerResult, error) {
	batch := api.ServerBatch{Servers: api.NewBatch(requests...)}
	response, err := Call[api.ServerResults](ctx, c, http.MethodPost, "/api/fleet/servers/batch", batch)
	if err != nil {
		return nil, err
	}
	return response.Results, nil
}

// ServerHeartbeat returns a server if it changed, and keeps it alive if it has no host.
func (c *Client) ServerHeartbeat(ctx context.Context, id api.ID, heartbeat api.Heartbeat) (*api.HeartbeatReply, error) {
	return Call[api.HeartbeatReply](ctx, c, http.MethodPost, getServerPath(id)+"/heartbeat", heartbeat)
}

// Report sends the report of the server in report.ServerID.
func (c *Client) Report(ctx context.Context, report api.Report) (*api.ReportReply, error) {
	return Call[api.ReportReply](ctx, c, http.MethodPost, getServerPath(report.ServerID)+"/report", report)
}

// ReportBatch sends up to api.MaxBatch reports, and returns a result for each.
func (c *Client) ReportBatch(ctx context.Context, reports []api.Report) ([]api.ReportResult, error) {
	batch := api.ReportBatch{Reports: api.NewBatch(reports...)}
	response, err := Call[api.ReportResults](ctx, c, http.MethodPost, "/api/fleet/reports", batch)
	if err != nil {
		return nil, err
	}
	return response.Results, nil
}

// RemoveServer removes a game server.
func (c *Client) RemoveServer(ctx context.Context, id api.ID) error {
	_, err := Call[struct{}](ctx, c, http.MethodDelete, getServerPath(id), nil)
	return err
}

// DrainHost retires a host and its servers, as an agent does before it stops.
func (c *Client) DrainHost(ctx context.Context, id api.ID) (*api.Drained, error) {
	return Call[api.Drained](ctx, c, http.MethodPost, getHostPath(id)+"/drain", nil)
}

// Drain retires a server, or all servers of a host or a datacenter. Running matches are not interrupted.
func (c *Client) Drain(ctx context.Context, request api.DrainRequest) (*api.Drained, error) {
	return Call[api.Drained](ctx, c, http.MethodPost, "/api/fleet/drain", request)
}

// FleetStatus returns the server counts and their targets, the hosts, and the active drains.
func (c *Client) FleetStatus(ctx context.Context) (*api.FleetStatus, error) {
	return Call[api.FleetStatus](ctx, c, http.MethodGet, "/api/fleet", nil)
}

func getHostPath(id api.ID) string {
	return "/api/fleet/hosts/" + id.String()
}

func getServerPath(id api.ID) string {
	return "/api/fleet/servers/" + id.String()
}
