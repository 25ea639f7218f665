package console

import (
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// noDataPlaceholder is shown for NaN, the value of a statistic with no samples.
const noDataPlaceholder = "–"

var templateFunctions = template.FuncMap{
	"formatCount":   humanize.Comma,
	"formatInteger": formatInteger,
	"formatSeconds": formatSeconds,
	"formatAge":     humanize.Time,
	"formatTime":    formatTime,
	"formatCode":    formatCode,
	"formatElapsed": formatElapsed,
}

// formatInteger rounds value, and adds thousands separators.
func formatInteger(value float64) string {
	if math.IsNaN(value) {
		return noDataPlaceholder
	}
	return humanize.Comma(int64(math.Round(value)))
}

func formatSeconds(seconds float64) string {
	switch {
	case math.IsNaN(seconds):
		return noDataPlaceholder
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	case seconds < 100:
		return fmt.Sprintf("%.1f s", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}

func formatTime(timestamp time.Time) string {
	return timestamp.UTC().Format(time.DateTime)
}

func formatElapsed(start, end time.Time) string {
	return formatSeconds(end.Sub(start).Seconds())
}

// formatCode converts a state or a reason to lowercase words: IN_PROGRESS becomes "in progress".
func formatCode(code any) string {
	text := strings.ReplaceAll(fmt.Sprint(code), "_", " ")
	return strings.ToLower(text)
}
