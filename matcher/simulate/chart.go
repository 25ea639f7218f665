package simulate

import (
	"math"
	"slices"
	"strconv"

	"github.com/go-analyze/charts"
)

// The layout of a chart, in SVG user units. The plot area is inside the axes, and the legend is to its right.
const (
	chartWidth  = 960
	chartHeight = 450
	plotLeft    = 80
	plotRight   = 720
	plotTop     = 20
	plotBottom  = 390
	legendLeft  = plotRight + 40
	lineHeight  = 24
	textOffset  = 10 // between a label and its marker or axis

	curveMarkerRadius = 3
	runMarkerRadius   = 7
	curveLineWidth    = 1.5
)

const (
	// maxTickCount bounds the intervals between the labels of an axis.
	maxTickCount = 8
	// axisMargin extends each axis past its largest value, so that no label is cut off.
	axisMargin = 1.1
)

var (
	textColor  = charts.ColorFromHex("#1c2330")
	gridColor  = charts.ColorFromHex("#dde1e8")
	chartFont  = charts.FontStyle{FontSize: 10, FontColor: textColor}
	chartTheme = charts.GetTheme(charts.ThemeVividLight)
)

// axis is a linear scale from 0 to tickCount*tickInterval.
type axis struct {
	tickInterval float64
	tickCount    int
}

// newAxis returns an axis that includes maxValue, with ticks at multiples of 1, 2 or 5 times a power of ten.
func newAxis(maxValue float64) axis {
	if maxValue <= 0 {
		maxValue = 1
	}
	length := maxValue * axisMargin
	magnitude := math.Pow(10, math.Floor(math.Log10(length/maxTickCount)))
	multipliers := []float64{1, 2, 5, 10}
	index, _ := slices.BinarySearch(multipliers[:len(multipliers)-1], length/maxTickCount/magnitude)

	tickInterval := multipliers[index] * magnitude
	return axis{tickInterval: tickInterval, tickCount: int(math.Ceil(length / tickInterval))}
}

// getCoordinate maps value to the range from the coordinate of 0, start, to that of the last tick, end.
func (a axis) getCoordinate(value float64, start, end int) int {
	fraction := value / (a.tickInterval * float64(a.tickCount))
	return start + int(math.Round(fraction*float64(end-start)))
}

// tradeoffChart plots mean spread against mean wait. It uses the painter's primitives, because the library's chart
// types have only categorical x axes.
type tradeoffChart struct {
	painter    *charts.Painter
	waitAxis   axis
	spreadAxis axis
}

// renderChart returns an SVG image of one mode, with a line through r.Curve and a marker for each of r.Runs.
func (r Results) renderChart(mode string) ([]byte, error) {
	var maxWait, maxSpread float64
	for _, run := range slices.Concat(r.Runs, r.Curve) {
		summary := run.findReport(mode).Overall
		maxWait = max(maxWait, summary.MeanWait)
		maxSpread = max(maxSpread, summary.MeanSpread)
	}

	options := charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: chartWidth, Height: chartHeight}
	chart := tradeoffChart{
		painter:    charts.NewPainter(options),
		waitAxis:   newAxis(maxWait),
		spreadAxis: newAxis(maxSpread),
	}
	chart.drawWaitAxis()
	chart.drawSpreadAxis()

	chart.drawLegendEntry(0, "the planner, by fairness", curveMarkerRadius, textColor)
	for i, run := range r.Runs {
		color := chartTheme.GetSeriesColor(i)
		chart.drawMarker(chart.getPoint(run.findReport(mode).Overall), runMarkerRadius, color)
		chart.drawLegendEntry(i+1, run.Name, runMarkerRadius, color)
	}

	var curvePoints []charts.Point
	for _, run := range r.Curve {
		point := chart.getPoint(run.findReport(mode).Overall)
		chart.drawMarker(point, curveMarkerRadius, textColor)
		chart.painter.Text(run.Name, point.X+textOffset, point.Y-textOffset, 0, chartFont)
		curvePoints = append(curvePoints, point)
	}
	chart.painter.LineStroke(curvePoints, textColor, curveLineWidth)
	return chart.painter.Bytes()
}

func (c tradeoffChart) getPoint(summary Summary) charts.Point {
	return charts.Point{
		X: c.waitAxis.getCoordinate(summary.MeanWait, plotLeft, plotRight),
		Y: c.spreadAxis.getCoordinate(summary.MeanSpread, plotBottom, plotTop),
	}
}

func (c tradeoffChart) drawWaitAxis() {
	for tick := range c.waitAxis.tickCount + 1 {
		wait := float64(tick) * c.waitAxis.tickInterval
		x := c.waitAxis.getCoordinate(wait, plotLeft, plotRight)
		c.painter.LineStroke([]charts.Point{{X: x, Y: plotTop}, {X: x, Y: plotBottom}}, gridColor, 1)

		label := formatTick(wait)
		c.painter.Text(label, x-c.measureText(label).Width()/2, plotBottom+lineHeight, 0, chartFont)
	}

	const title = "mean wait, seconds"
	titleLeft := (plotLeft + plotRight - c.measureText(title).Width()) / 2
	c.painter.Text(title, titleLeft, plotBottom+2*lineHeight, 0, chartFont)
}

func (c tradeoffChart) drawSpreadAxis() {
	for tick := range c.spreadAxis.tickCount + 1 {
		spread := float64(tick) * c.spreadAxis.tickInterval
		y := c.spreadAxis.getCoordinate(spread, plotBottom, plotTop)
		c.painter.LineStroke([]charts.Point{{X: plotLeft, Y: y}, {X: plotRight, Y: y}}, gridColor, 1)

		label := formatTick(spread)
		size := c.measureText(label)
		c.painter.Text(label, plotLeft-textOffset-size.Width(), y+size.Height()/2, 0, chartFont)
	}

	const title = "mean spread, rating points"
	titleBottom := (plotTop + plotBottom + c.measureText(title).Width()) / 2
	c.painter.Text(title, lineHeight, titleBottom, -math.Pi/2, chartFont)
}

func (c tradeoffChart) drawLegendEntry(row int, name string, radius float64, color charts.Color) {
	point := charts.Point{X: legendLeft, Y: plotTop + row*lineHeight}
	c.drawMarker(point, radius, color)
	c.painter.Text(name, point.X+runMarkerRadius+textOffset, point.Y+c.measureText(name).Height()/2, 0, chartFont)
}

func (c tradeoffChart) drawMarker(point charts.Point, radius float64, color charts.Color) {
	c.painter.Circle(radius, point.X, point.Y, color, color, 1)
}

func (c tradeoffChart) measureText(text string) charts.Box {
	return c.painter.MeasureText(text, 0, chartFont)
}

// formatTick formats with single precision, which hides the rounding error in a multiple of tickInterval.
func formatTick(value float64) string {
	return strconv.FormatFloat(value, 'f', -1, 32)
}
