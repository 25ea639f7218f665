package simulate

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Numbers are shown with significantDigits, which suits any rating scale, and with at most maxDecimals.
const (
	significantDigits = 3
	maxDecimals       = 4
)

// summaryColumns are the headers of the cells that formatSummary returns.
var summaryColumns = []string{
	"tickets",
	"expired",
	"mean wait s",
	"median s",
	"p99 s",
	"spread",
	"team gap",
	"ping ms",
	"wait × spread",
}

// section is the part of a text or HTML report that describes one mode.
type section struct {
	Mode   string
	Notes  []string
	Tables []table
}

type table struct {
	Header []string
	Rows   [][]string
}

// WriteText writes the results as tables for a terminal.
func (r Results) WriteText(writer io.Writer) error {
	const columnPadding = 2
	aligned := tabwriter.NewWriter(writer, 0, 0, columnPadding, ' ', tabwriter.AlignRight)
	if len(r.Runs[0].Modes) == 0 {
		fmt.Fprintln(aligned, "No ticket arrived.")
	}

	for _, section := range r.buildSections() {
		fmt.Fprintf(aligned, "Mode %s\n%s\n\n", section.Mode, strings.Join(section.Notes, "\n"))
		for _, table := range section.Tables {
			for _, row := range slices.Concat([][]string{table.Header}, table.Rows) {
				fmt.Fprintln(aligned, strings.Join(row, "\t")+"\t")
			}
			fmt.Fprintln(aligned)
		}
	}
	return aligned.Flush()
}

// buildSections returns a section for each mode of the first run.
func (r Results) buildSections() []section {
	var sections []section
	for _, report := range r.Runs[0].Modes {
		sections = append(sections, r.buildSection(report.Mode))
	}
	return sections
}

func (r Results) buildSection(mode string) section {
	var notes []string
	for _, run := range r.Runs {
		notes = append(notes, formatNote(run.Name, run.findReport(mode)))
	}

	tables := []table{r.buildTable(mode, "overall", func(report Report) []Summary { return []Summary{report.Overall} })}
	breakdowns := []table{
		r.buildTable(mode, "region", func(report Report) []Summary { return report.ByRegion }),
		r.buildTable(mode, "rating decile", func(report Report) []Summary { return report.ByDecile }),
		r.buildTable(mode, "party size", func(report Report) []Summary { return report.ByPartySize }),
	}
	for _, breakdown := range breakdowns {
		// A breakdown with a single group would repeat the overall table.
		if len(breakdown.Rows) > len(r.Runs) {
			tables = append(tables, breakdown)
		}
	}
	return section{Mode: mode, Notes: notes, Tables: tables}
}

// buildTable returns a row for each group and run. The rows of one group are adjacent. With a single run, the table has
// no column for the run.
func (r Results) buildTable(mode, groupHeader string, getSummaries func(Report) []Summary) table {
	formatRow := func(group, runName string, cells []string) []string {
		if len(r.Runs) == 1 {
			return slices.Concat([]string{group}, cells)
		}
		return slices.Concat([]string{group, runName}, cells)
	}

	var groupOrder []string
	var rows [][]string
	for _, run := range r.Runs {
		for _, summary := range getSummaries(run.findReport(mode)) {
			if !slices.Contains(groupOrder, summary.Group) {
				groupOrder = append(groupOrder, summary.Group)
			}
			rows = append(rows, formatRow(summary.Group, run.Name, formatSummary(summary)))
		}
	}
	slices.SortStableFunc(rows, func(a, b []string) int {
		return cmp.Compare(slices.Index(groupOrder, a[0]), slices.Index(groupOrder, b[0]))
	})
	return table{Header: formatRow(groupHeader, "run", summaryColumns), Rows: rows}
}

// formatNote returns a line with the run's counts of matches and of rejected tickets.
func formatNote(runName string, report Report) string {
	parts := []string{fmt.Sprintf("%s: matches %d", runName, report.Matches)}
	for _, cause := range slices.Sorted(maps.Keys(report.Refused)) {
		parts = append(parts, fmt.Sprintf("refused %d (%s)", report.Refused[cause], cause))
	}
	return strings.Join(parts, ", ")
}

// formatSummary returns a cell for each of summaryColumns. The statistics are "-" if no ticket was matched.
func formatSummary(summary Summary) []string {
	statistics := []float64{
		summary.MeanWait,
		summary.MedianWait,
		summary.P99Wait,
		summary.MeanSpread,
		summary.MeanGap,
		summary.MeanPing,
		summary.Cost(),
	}

	cells := []string{strconv.Itoa(summary.Tickets), strconv.Itoa(summary.Expired)}
	for _, value := range statistics {
		if summary.Tickets == summary.Expired {
			cells = append(cells, "-")
		} else {
			cells = append(cells, formatNumber(value))
		}
	}
	return cells
}

// formatNumber formats a non-negative value without an exponent.
func formatNumber(value float64) string {
	if value == 0 {
		return "0"
	}
	exponent := int(math.Floor(math.Log10(value)))
	decimals := min(max(0, significantDigits-1-exponent), maxDecimals)
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
