package simulate_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/server/api"
)

func TestTrace_AcceptsBOMAndCRLFAndBlankOrUnsortedLines(t *testing.T) {
	t.Parallel()
	lines := []string{
		formatTraceLine(2.5, "b", 1500, ""),
		"",
		formatTraceLine(1, "a", 1500, ""),
		"  ",
		formatTraceLine(1.5, "a", 1500, ""),
		formatTraceLine(3, "alone", 9000, ""),
		formatTraceLine(3, "far", 1500, `, "latency": [{"dc": "fra", "ms": 900}]`),
	}
	var matches bytes.Buffer
	results, err := runDuelStudy(t, simulate.Study{Matches: &matches}, "\uFEFF"+strings.Join(lines, "\r\n"))
	require.NoError(t, err)

	assert.JSONEq(t, `{"at": 2.5, "game_mode": "duel", "datacenter": "", "teams": [["a"], ["b"]]}`, matches.String())
	report := results.Runs[0].Modes[0]
	expected := simulate.Summary{Group: "all", Tickets: 3, Expired: 1, MeanWait: 0.75, P99Wait: 1.5}
	assert.Equal(t, expected, report.Overall)
	assert.Equal(t, map[string]int{"already_queued": 1, "ping_too_high": 1}, report.Refused)
}

func TestTrace_ReportsNumberOfInvalidLine(t *testing.T) {
	t.Parallel()
	expectedErrorByLine := map[string]string{
		`{"at": 1,`:                               "not valid JSON",
		`{"game_mode": "duel"}`:                   "give the arrival",
		formatTraceLine(-1, "b", 1, ""):           "give the arrival",
		formatTraceLine(1, "b", 1, `, "skil": 1`): "unknown field",
		`{"at": 1, "game_mode": "dual"}`:          `no mode "dual"`,
	}
	for line, expectedError := range expectedErrorByLine {
		_, err := runDuelStudy(t, simulate.Study{}, formatTraceLine(0, "a", 1500, "")+"\n\n"+line)
		require.ErrorContains(t, err, "line 3: ")
		assert.ErrorContains(t, err, expectedError)
	}
}

func TestTrace_NamesTheConversionForOtherJSONLayouts(t *testing.T) {
	for _, source := range []string{`[{"at": 1}]`, "[\n{\"at\": 1}\n]", "{\n  \"at\": 1\n}"} {
		_, err := simulate.NewTraceWorkload(strings.NewReader(source), api.Decode)
		require.ErrorContains(t, err, "line 1: a trace has one whole JSON object a line")
	}
}
