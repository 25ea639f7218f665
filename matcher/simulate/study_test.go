package simulate_test

import (
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"html"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/server/api"
)

// duelConfigName contains markup, which reports must escape.
const duelConfigName = "<b>.yaml"

func loadConfig(t testing.TB, source string) *rules.CompiledConfig {
	t.Helper()
	compiledConfig, err := rules.Load("test.yaml", []byte(source))
	require.NoError(t, err)
	return compiledConfig
}

func formatTraceLine(arrivalSeconds float64, playerID string, skill int, extraFields string) string {
	const format = `{"at": %g, "game_mode": "duel", "player_ids": [%q], "skill": %d%s}`
	return fmt.Sprintf(format, arrivalSeconds, playerID, skill, extraFields)
}

// runDuelStudy runs study on trace, with a configuration whose only mode is duel.
func runDuelStudy(t *testing.T, study simulate.Study, trace string) (simulate.Results, error) {
	compiledConfig := loadConfig(t, "modes: {duel: {teams: {count: 2, size: 1}, ticket_timeout: never}}")
	study.Configs = []simulate.Config{{Name: duelConfigName, Compiled: compiledConfig}}
	workload, err := simulate.NewTraceWorkload(strings.NewReader(trace), api.Decode)
	if err != nil {
		return simulate.Results{}, err
	}
	return study.Run(t.Context(), workload)
}

func TestWriteHTML_IsSelfContainedAndEscaped(t *testing.T) {
	t.Parallel()
	trace := formatTraceLine(0, "a", 1500, "") + "\n" + formatTraceLine(0, "b", 1570, "")
	results, err := runDuelStudy(t, simulate.Study{Baselines: true, Curve: true}, trace)
	require.NoError(t, err)

	var page strings.Builder
	require.NoError(t, results.WriteHTML(&page))
	assert.Contains(t, page.String(), "first-fit")
	assert.NotContains(t, page.String(), "<b>")
	assert.NotContains(t, page.String(), "http")

	submatches := regexp.MustCompile(
		`data:image/svg\+xml;base64,([^"]+)`,
	).FindStringSubmatch(
		html.UnescapeString(page.String()),
	)
	require.NotEmpty(t, submatches, "the page must embed a chart")
	svg, err := base64.StdEncoding.DecodeString(submatches[1])
	require.NoError(t, err)
	var chart struct {
		Labels []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(svg, &chart))
	assert.Subset(t, chart.Labels, []string{duelConfigName, "first-fit", "0.75"})
}

// comparison has the overall results of the planner and of the baselines on one workload.
type comparison struct {
	planner  simulate.Summary
	nearest  simulate.Summary
	firstFit simulate.Summary
}

func compareWithBaselines(t testing.TB, teamSize int, rate float64, duration time.Duration) comparison {
	const configFormat = `modes: {m: {teams: {count: 2, size: %d}, ticket_timeout: 2m,
  skill_band: {0s: 50, 2s: 100, 4s: 175, 8s: 300, 12s: 450, 30s: 900}}}`
	compiledConfig := loadConfig(t, fmt.Sprintf(configFormat, teamSize))
	population := simulate.Population{
		Mode:            "m",
		Rate:            rate,
		Duration:        duration,
		RatingMean:      1500,
		RatingDeviation: 300,
		Seed:            1,
	}
	workload, err := population.Workload(compiledConfig.Config)
	require.NoError(t, err)

	study := simulate.Study{Configs: []simulate.Config{{Compiled: compiledConfig}}, Baselines: true}
	results, err := study.Run(t.Context(), workload)
	require.NoError(t, err)
	return comparison{
		planner:  results.Runs[0].Modes[0].Overall,
		nearest:  results.Runs[1].Modes[0].Overall,
		firstFit: results.Runs[2].Modes[0].Overall,
	}
}

func TestStudy_PlannerBeatsBaselinesDeterministically(t *testing.T) {
	t.Parallel()
	result := compareWithBaselines(t, 5, 500, 20*time.Second)
	assert.Less(t, result.planner.Cost(), result.nearest.Cost())
	assert.Less(t, result.nearest.Cost(), result.firstFit.Cost())
	assert.Equal(t, result, compareWithBaselines(t, 5, 500, 20*time.Second))
}

// BenchmarkQuality prints the table in docs/contributing/performance.md. Its metrics are the geometric means of the
// planner's cost relative to each baseline.
func BenchmarkQuality(b *testing.B) {
	loads := []struct {
		rate     float64
		duration time.Duration
	}{{5, 2400 * time.Second}, {50, 400 * time.Second}, {500, 80 * time.Second}}

	nearestRatioProduct := 1.0
	firstFitRatioProduct := 1.0
	caseCount := 0.0
	for _, teamSize := range []int{5, 16} {
		for _, load := range loads {
			result := compareWithBaselines(b, teamSize, load.rate, load.duration)
			fmt.Printf(
				"| %d | %g | %.1f | %.1f | %.1f | %.1f / %.1f | %d / %d |\n",
				2*teamSize,
				load.rate,
				result.planner.Cost(),
				result.nearest.Cost(),
				result.firstFit.Cost(),
				result.planner.P99Wait,
				result.nearest.P99Wait,
				result.planner.Expired,
				result.nearest.Expired,
			)
			nearestRatioProduct *= result.planner.Cost() / result.nearest.Cost()
			firstFitRatioProduct *= result.planner.Cost() / result.firstFit.Cost()
			caseCount++
		}
	}
	b.ReportMetric(math.Pow(nearestRatioProduct, 1/caseCount), "of-nearest")
	b.ReportMetric(math.Pow(firstFitRatioProduct, 1/caseCount), "of-first-fit")
}
