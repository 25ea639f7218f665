package main

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/matcher/rules"
)

type applyCommand struct {
	databaseFlags
	File   string `arg:"" help:"The configuration file, such as muster.yaml."`
	DryRun bool   `help:"Store nothing, and also list the queued tickets that the change would cancel."`
}

func (c *applyCommand) Run(ctx context.Context, log *slog.Logger) error {
	source, err := readConfigFile(c.File)
	if err != nil {
		return err
	}
	newConfig, newSource, err := configcache.Validate(c.File, source)
	if err != nil {
		return err
	}

	return c.withServices(ctx, log, func(services *node.Services) error {
		current, err := services.ConfigStore.ReadNewest(ctx)
		if err != nil {
			return err
		}
		if current.Source == newSource {
			// An earlier apply that failed may have stored this version only on the primary.
			if err := services.DB.WaitForStandby(ctx); err != nil {
				return err
			}
			fmt.Printf("Nothing changes. Version %d is in force.\n", current.Version)
			return nil
		}

		fmt.Println(udiff.Unified(fmt.Sprint("version ", current.Version), c.File, current.Source, newSource))
		if hasSameSettings(current.Source, newConfig.Config) {
			fmt.Println("Only comments or formatting change; every setting stays as it is.")
		}

		if c.DryRun {
			return printIncompatibleTickets(ctx, services, newConfig)
		}

		applied, err := services.Configs.Apply(ctx, c.File, source)
		if err != nil {
			return err
		}
		fmt.Printf("Version %d is in force.\n", applied.Version)
		return nil
	})
}

// hasSameSettings reports whether source parses to settings.
func hasSameSettings(source string, settings *config.Config) bool {
	parsed, err := config.Parse("", []byte(source))
	return err == nil && reflect.DeepEqual(parsed, settings)
}

// printIncompatibleTickets lists the queued tickets that applying newConfig would cancel.
func printIncompatibleTickets(ctx context.Context, services *node.Services, newConfig *rules.CompiledConfig) error {
	if err := services.ConfigStore.Refresh(ctx); err != nil {
		return err
	}
	queuedTickets, err := services.Store.ListQueuedTickets(ctx)
	if err != nil {
		return err
	}
	tickets := admission.ListIncompatibleTickets(newConfig, services.ConfigStore.Current(), queuedTickets)

	table := newTableWriter()
	if len(tickets) > 0 {
		fmt.Fprintln(table, "TICKET\tMODE\tPLAYERS\tWHY")
	}
	for _, ticket := range tickets {
		playerIDs := strings.Join(ticket.PlayerIDs, ",")
		fmt.Fprintf(table, "%d\t%s\t%s\t%v\n", ticket.TicketID, ticket.GameMode, playerIDs, ticket.Cause)
	}
	fmt.Fprintf(table, "Waiting tickets that this would end: %d. Nothing was stored.\n", len(tickets))
	return table.Flush()
}
