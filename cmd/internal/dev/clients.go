package dev

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/allocator/agent"
	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/server/client"
)

const (
	hostName = "muster-dev"
	// maxSlots bounds the game processes of one fleet in one datacenter.
	maxSlots = 50
)

// removeStaleHosts removes the hosts that a killed run left behind, so that no match is allocated to their servers.
func removeStaleHosts(ctx context.Context, services *node.Services) error {
	rows, err := services.DB.Autocommit().HostsList(ctx)
	if err != nil {
		return fmt.Errorf("list the hosts: %w", err)
	}

	var hostIDs []int64
	for _, row := range rows {
		if row.Host.Name == hostName {
			hostIDs = append(hostIDs, row.Host.ID)
		}
	}
	return services.Store.RemoveHosts(ctx, hostIDs)
}

// runClients runs the agents and, with Options.Demo, the simulated players, until ctx is cancelled or an agent fails.
func (e *environment) runClients(ctx context.Context, muster *client.Client, settings *config.Config) error {
	agents, err := e.createAgents(muster, settings)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, hostAgent := range agents {
		group.Go(func() error { return hostAgent.Run(ctx) })
	}
	if e.options.Demo {
		newDemo(muster, settings, e.out, e.log).runPlayers(ctx)
	}

	<-ctx.Done()
	return group.Wait()
}

// createAgents returns an agent for each fleet, datacenter and build.
func (e *environment) createAgents(muster *client.Client, settings *config.Config) ([]*agent.Agent, error) {
	var agents []*agent.Agent
	for fleetName, fleet := range settings.Fleets {
		for _, datacenter := range settings.ListDatacenters() {
			for _, build := range listServerBuilds(fleet) {
				hostAgent, err := agent.New(muster, e.buildAgentOptions(fleetName, datacenter, build), e.log)
				if err != nil {
					return nil, err
				}
				agents = append(agents, hostAgent)
			}
		}
	}
	return agents, nil
}

func (e *environment) buildAgentOptions(fleetName, datacenter, build string) agent.Options {
	// The build is hashed, because it can contain characters that a file name cannot.
	directoryName := fmt.Sprintf("%s-%s-%x", fleetName, datacenter, uint32(db.HashName(build)))
	return agent.Options{
		Fleet:        fleetName,
		Datacenter:   datacenter,
		Build:        build,
		Host:         "127.0.0.1",
		Name:         hostName,
		Slots:        maxSlots,
		Dir:          filepath.Join(e.options.DataDir, "agents", directoryName),
		DrainTimeout: time.Second,
		Command:      e.options.GameCommand,
	}
}

// listServerBuilds returns the empty build for a fleet that declares none.
func listServerBuilds(fleet *config.Fleet) []string {
	if len(fleet.Builds) == 0 {
		return []string{""}
	}
	return fleet.ListServerBuilds()
}
