package console

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"

	"github.com/muster/muster/db/history"
)

// Chart sizes, in SVG user units.
const (
	chartWidth       = 520
	trendChartHeight = 170
	barChartHeight   = 260
)

const (
	// axisStepCount is the number of intervals between the labels of a value axis.
	axisStepCount = 4
	// minAxisStep is the smallest interval that a label with two decimals can show.
	minAxisStep = 0.01
)

// chartTheme is legible on a light and on a dark page. console.css repeats the series colors for the legends.
var chartTheme = charts.MakeTheme(charts.ThemeOption{
	BackgroundColor:    charts.ColorTransparent,
	TextColor:          charts.ColorFromHex("#7c8598"),
	AxisStrokeColor:    charts.ColorFromHex("#7c8598").WithAlpha(90),
	AxisSplitLineColor: charts.ColorFromHex("#7c8598").WithAlpha(40),
	SeriesColors:       []charts.Color{charts.ColorFromHex("#5b6cf0"), charts.ColorFromHex("#e08a1e")},
})

var (
	labelFont    = charts.FontStyle{FontSize: 9}
	chartPadding = charts.NewBox(0, 10, 4, 0)
)

// metric returns one value of a trend's point, or NaN if the point has no data for it.
type metric func(*history.Point) float64

// renderTrendChart draws a line for each metric, with a gap at each NaN.
func renderTrendChart(trend *history.Trend, window history.Window, metrics ...metric) (template.HTML, error) {
	timeLayout := "15:04"
	if window.Length > 24*time.Hour {
		timeLayout = "Mon 15h"
	}

	series := make([][]float64, len(metrics))
	labels := make([]string, len(trend.Points))
	maxValue := 0.0
	for pointIndex := range trend.Points {
		point := &trend.Points[pointIndex]
		labels[pointIndex] = point.At.UTC().Format(timeLayout)
		for seriesIndex, getValue := range metrics {
			value := getValue(point)
			if math.IsNaN(value) {
				value = charts.GetNullValue()
			} else {
				maxValue = max(maxValue, value)
			}
			series[seriesIndex] = append(series[seriesIndex], value)
		}
	}

	options := charts.NewLineChartOptionWithData(series)
	options.Theme = chartTheme
	options.Padding = chartPadding
	options.YAxis = newValueAxis(cmp.Or(maxValue, axisStepCount))
	options.XAxis = charts.XAxisOption{
		Labels:         labels,
		LabelCount:     4,
		LabelFontStyle: labelFont,
		BoundaryGap:    new(false),
	}
	options.LineStrokeWidth = 1.75
	// A point between two gaps has no line segment, and is visible only as a dot.
	options.Symbol = charts.Symbol{Shape: charts.SymbolDot, Size: 0.8}
	return renderSVG(trendChartHeight, func(painter *charts.Painter) error { return painter.LineChart(options) })
}

func renderBarChart(labels []string, values []float64) (template.HTML, error) {
	options := charts.NewBarChartOptionWithData([][]float64{values})
	options.Theme = chartTheme
	options.Padding = chartPadding
	options.ValueAxis = newValueAxis(max(slices.Max(values), axisStepCount))
	options.CategoryAxis = charts.CategoryAxisOption{Labels: labels, LabelFontStyle: labelFont}
	return renderSVG(barChartHeight, func(painter *charts.Painter) error { return painter.BarChart(options) })
}

// newValueAxis returns an axis from zero to at least maxValue, whose labels are round numbers.
func newValueAxis(maxValue float64) []charts.ValueAxisOption {
	exactStep := max(maxValue/axisStepCount, minAxisStep)
	magnitude := math.Pow(10, math.Floor(math.Log10(exactStep)))
	var step float64
	for _, multiplier := range []float64{1, 2, 3, 5, 10} {
		step = multiplier * magnitude
		if axisStepCount*step >= maxValue {
			break
		}
	}
	return []charts.ValueAxisOption{{
		Min:            new(0.0),
		Max:            new(axisStepCount * step),
		LabelCount:     axisStepCount + 1,
		LabelFontStyle: labelFont,
		ValueFormatter: func(value float64) string { return humanize.Commaf(math.Round(value*100) / 100) },
	}}
}

func renderSVG(height int, draw func(*charts.Painter) error) (template.HTML, error) {
	painter := charts.NewPainter(charts.PainterOptions{
		OutputFormat: charts.ChartOutputSVG,
		Width:        chartWidth,
		Height:       height,
		Theme:        chartTheme,
	})
	if err := draw(painter); err != nil {
		return "", fmt.Errorf("draw a chart: %w", err)
	}
	svg, err := painter.Bytes()
	return template.HTML(svg), err //nolint:gosec // The library escapes its text, which is only numbers and times.
}
