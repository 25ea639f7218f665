package load

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
)

const (
	maxPrintedViolations = 20
	columnPadding        = 3
)

// WriteTable writes the report as text.
func (r *Report) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, columnPadding, ' ', 0)
	r.writeCounts(table)

	fmt.Fprint(table, "\n\tmean\tp50\tp99\tmax\n")
	r.EnqueueMs.writeRow(table, "enqueue, ms")
	r.WaitSeconds.writeRow(table, "wait, s")
	r.SkillSpread.writeRow(table, "skill spread")
	r.TeamGap.writeRow(table, "team gap")

	fmt.Fprintf(table, "\nUndeserved strikes: %d\n", r.UndeservedStrikes)
	fmt.Fprintf(table, "Violations: %d\n", len(r.Violations))
	printedCount := min(len(r.Violations), maxPrintedViolations)
	for _, violation := range r.Violations[:printedCount] {
		fmt.Fprintf(table, "  %q\n", violation)
	}
	return table.Flush()
}

func (r *Report) writeCounts(w io.Writer) {
	fmt.Fprintf(w, "Sent %d tickets (%d players) in %.1f s.\n", r.Tickets, r.Players, r.Seconds)
	fmt.Fprintf(w, "Matched %d tickets (%d players), ", r.MatchedTickets, r.MatchedPlayers)
	fmt.Fprintf(w, "at %.0f tickets (%.0f players) a second.\n", r.TicketsPerSecond, r.PlayersPerSecond)
	fmt.Fprintf(w, "Saw %d matches, %d more that dissolved, ", r.Matches, r.Dissolved)
	fmt.Fprintf(w, "and %d players backfilled.\n", r.Backfills)

	if r.Results > 0 {
		fmt.Fprintf(w, "Reported %d results.\n", r.Results)
	}
	if r.RealGamesCompleted+r.RealGamesFailed > 0 {
		fmt.Fprintf(w, "On real servers, %d players completed a game, ", r.RealGamesCompleted)
		fmt.Fprintf(w, "and %d were rejected or disconnected.\n", r.RealGamesFailed)
	}
	if r.Unchecked > 0 {
		fmt.Fprintf(w, "Could not check %d matches: their rosters or ratings are not fully known.\n", r.Unchecked)
	}
	for _, outcome := range slices.Sorted(maps.Keys(r.Unmatched)) {
		fmt.Fprintf(w, "  %d %s\n", r.Unmatched[outcome], outcome)
	}
}

func (d Distribution) writeRow(w io.Writer, label string) {
	fmt.Fprintf(w, "%s\t%.2f\t%.2f\t%.2f\t%.2f\n", label, d.Mean, d.P50, d.P99, d.Max)
}
