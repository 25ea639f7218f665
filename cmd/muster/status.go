package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

type statusCommand struct {
	serviceFlags
	JSON bool `help:"Print JSON."`
}

func (c *statusCommand) Run(ctx context.Context) error {
	status, err := client.Call[api.Status](ctx, c.newClient(), http.MethodGet, "/api/admin/status", nil)
	if err != nil {
		return err
	}

	if c.JSON {
		return printJSON(status)
	}
	return printStatus(status)
}

func printStatus(status *api.Status) error {
	table := newTableWriter()
	fmt.Fprintf(table, "Configuration %d. ", status.ConfigVersion)
	fmt.Fprintf(table, "Matches are those of the last %.0f minutes.\n", status.WindowSeconds/60)
	for _, warning := range status.Warnings {
		fmt.Fprintln(table, "!", warning)
	}

	fmt.Fprintln(table, "\nMODE\tREGION\tWAITING\tMATCHES\tWAIT P50\tWAIT P95\tSPREAD\tGAP")
	for _, queue := range status.Queues {
		fmt.Fprintf(table, "%s\t%s\t%d\t", queue.GameMode, queue.Region, queue.WaitingPlayers)
		recent := queue.Recent
		if recent == nil {
			fmt.Fprintln(table, "0\t-\t-\t-\t-")
			continue
		}
		fmt.Fprintf(table, "%d\t%.1fs\t%.1fs\t", recent.Matches, recent.P50WaitSeconds, recent.P95WaitSeconds)
		fmt.Fprintf(table, "%.0f\t%.0f\n", recent.MeanSpread, recent.MeanGap)
	}

	if len(status.Fleet) > 0 {
		fmt.Fprintln(table, "\nFLEET\tDATACENTER\tBUILD\tWARM\tTARGET\tBOOTING\tPLAYING\tMATCHES WAITING")
	}
	for _, group := range status.Fleet {
		playingCount := group.Allocated + group.InUse
		fmt.Fprintf(table, "%s\t%s\t%q\t", group.Fleet, group.Datacenter, group.Build)
		fmt.Fprintf(table, "%d\t%d\t%d\t", group.Warm, group.Target, group.Booting)
		fmt.Fprintf(table, "%d\t%d\n", playingCount, group.WaitingMatches)
	}
	return table.Flush()
}
