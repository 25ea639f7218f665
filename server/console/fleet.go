package console

import (
	"context"
	"fmt"
	"net/url"

	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/apiview"
)

type fleetPage struct {
	*api.FleetStatus
	Warnings []string
	// AddressFilter restricts Servers to those whose address contains it.
	AddressFilter string
	Servers       []sqlc.ServersSearchByAddressRow
}

func (c *Console) loadFleetPage(ctx context.Context, query url.Values) (*fleetPage, error) {
	status, err := c.getFleetStatus(ctx)
	if err != nil {
		return nil, err
	}
	addressFilter := query.Get("address")
	servers, err := c.db.Autocommit().ServersSearchByAddress(ctx, []byte(addressFilter))
	if err != nil {
		return nil, fmt.Errorf("list servers: %w", err)
	}
	return &fleetPage{
		FleetStatus:   status,
		Warnings:      listFleetWarnings(status),
		AddressFilter: addressFilter,
		Servers:       servers,
	}, nil
}

func (c *Console) getFleetStatus(ctx context.Context) (*api.FleetStatus, error) {
	snapshot, err := c.store.GetFleetSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	return apiview.NewFleetStatus(snapshot), nil
}
