package simulate

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// pageSection is a section with its chart as a data URL.
type pageSection struct {
	section
	Chart template.URL
}

// WriteHTML writes the results as one self-contained page, which loads no other file.
func (r Results) WriteHTML(writer io.Writer) error {
	var pageSections []pageSection
	for _, section := range r.buildSections() {
		svg, err := r.renderChart(section.Mode)
		if err != nil {
			return fmt.Errorf("draw the chart of mode %s: %w", section.Mode, err)
		}
		dataURL := "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg)
		chart := template.URL(dataURL) //nolint:gosec // Base64 contains no markup.

		section.Tables = slices.Insert(section.Tables, 0, r.buildCurveTable(section.Mode))
		pageSections = append(pageSections, pageSection{section: section, Chart: chart})
	}
	return pageTemplate.Execute(writer, pageSections)
}

// buildCurveTable returns a row for each value of the fairness setting.
func (r Results) buildCurveTable(mode string) table {
	curveTable := table{Header: slices.Concat([]string{"fairness"}, summaryColumns)}
	for _, run := range r.Curve {
		cells := formatSummary(run.findReport(mode).Overall)
		curveTable.Rows = append(curveTable.Rows, slices.Concat([]string{run.Name}, cells))
	}
	return curveTable
}
