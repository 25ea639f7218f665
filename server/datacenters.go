package server

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/server/api"
)

const (
	// maxProbesPerDatacenter gives a client alternatives to an unreachable host, without listing the whole fleet.
	maxProbesPerDatacenter = 3
	// probeCacheLifetime limits the reads of hosts, since every client lists the datacenters when it starts.
	probeCacheLifetime = time.Second
)

// probesByDatacenter has the addresses that players may ping. Every datacenter with a host has an entry.
type probesByDatacenter map[string][]api.Probe

func (s *Server) listDatacenters(ctx context.Context, _ requestContext, _ *emptyInput) (*api.Datacenters, error) {
	probes, err := s.probes.getOrLoad(struct{}{}, func() (probesByDatacenter, time.Duration, error) {
		probes, err := s.readProbes(ctx)
		return probes, probeCacheLifetime, err
	})
	if err != nil && probes == nil {
		return nil, err // otherwise the stale probes are served for as long as the database is unavailable
	}

	settings := s.configs.Current().Config
	names := slices.Collect(maps.Keys(probes))
	for _, region := range settings.Regions {
		names = append(names, region.Datacenters...)
	}
	slices.Sort(names)

	view := &api.Datacenters{}
	for _, name := range slices.Compact(names) {
		if region, ok := settings.GetRegion(name); ok {
			view.Datacenters = append(
				view.Datacenters,
				api.Datacenter{Name: name, Region: region, Probes: probes[name]},
			)
		}
	}
	return view, nil
}

// readProbes selects the probes of random available hosts, which spreads the pings over each datacenter.
func (s *Server) readProbes(ctx context.Context) (probesByDatacenter, error) {
	var hosts []sqlc.HostsListRow
	err := s.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		hosts, err = tx.HostsList(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })

	probes := probesByDatacenter{}
	for _, row := range hosts {
		selected := probes[row.Host.Datacenter]
		probe := api.Probe{UDP: row.Host.ProbeUdp, HTTP: row.Host.ProbeHttp}
		isAvailable := !row.Silent && !row.Host.Retiring && row.FailureCount < model.QuarantineThreshold
		isNewProbe := probe != api.Probe{} && !slices.Contains(selected, probe)
		if isAvailable && isNewProbe && len(selected) < maxProbesPerDatacenter {
			selected = append(selected, probe)
		}
		probes[row.Host.Datacenter] = selected
	}
	return probes, nil
}
