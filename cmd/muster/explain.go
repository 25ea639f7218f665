package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/server/api"
)

type explainCommand struct {
	serviceFlags
	Ticket string `arg:"" optional:"" help:"The ticket ID."`
	Player string `placeholder:"ID" help:"Explain this player's live ticket instead."`
	JSON   bool   `help:"Print the API response as JSON."`
}

func (c *explainCommand) Run(ctx context.Context) error {
	ticketID, err := c.resolveTicketID(ctx)
	if err != nil {
		return err
	}
	explanation, err := c.newClient().Explain(ctx, ticketID)
	if err != nil {
		return err
	}

	if c.JSON {
		return printJSON(explanation)
	}
	return printExplanation(explanation)
}

func (c *explainCommand) resolveTicketID(ctx context.Context) (api.ID, error) {
	if (c.Ticket == "") == (c.Player == "") {
		return 0, errors.New("specify either a ticket ID or --player")
	}

	if c.Player != "" {
		ticket, err := c.newClient().PlayerTicket(ctx, c.Player)
		if err != nil {
			return 0, err
		}
		return ticket.TicketID, nil
	}

	var ticketID api.ID
	if err := ticketID.UnmarshalText([]byte(c.Ticket)); err != nil {
		return 0, fmt.Errorf("%q is not a ticket ID; for a player ID, use --player", c.Ticket)
	}
	return ticketID, nil
}

func printExplanation(explanation *api.Explanation) error {
	table := newTableWriter()
	fmt.Fprintln(table, explanation.Summary)
	if explanation.Outlook == "" {
		return table.Flush()
	}

	samplingNote := ""
	if explanation.Sampled {
		samplingNote = ", sampled by nearest rating"
	}
	fmt.Fprintf(table, "\nwaited\t%g s, band ±%g\n", explanation.WaitSeconds, explanation.SearchBand)
	fmt.Fprintf(table, "players needed\t%d now, ", explanation.PlayersNeeded)
	fmt.Fprintf(table, "%d at the caps\n", explanation.PlayersNeededAtCaps)
	fmt.Fprintf(table, "candidates\t%d%s\n", explanation.Candidates, samplingNote)
	fmt.Fprintf(table, "  suitable\t%d\n", explanation.Suitable)
	for _, exclusion := range explanation.RuledOut {
		fmt.Fprintf(table, "  ruled out by %s\t%d, %d for good\n", exclusion.Rule, exclusion.Tickets, exclusion.ForGood)
	}
	return table.Flush()
}
