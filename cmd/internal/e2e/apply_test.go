package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestApply_DryRunListsTheTicketsThatApplyCancels(t *testing.T) {
	t.Parallel()
	const before = "modes:\n  squad:\n    teams: {count: 2, size: 3}\n  old:\n    teams: {count: 2, size: 1}\n"
	const after = "modes:\n  squad:\n    teams: {count: 2, size: 2}\n"
	env := testenv.New(t, before)
	trio := env.EnqueueAndWatch(testenv.NewTicketRequest("squad", 1500, "a", "b", "c"))
	solo := env.EnqueueAndWatch(testenv.NewTicketRequest("squad", 1500, "d"))
	orphan := env.EnqueueAndWatch(testenv.NewTicketRequest("old", 1500, "e"))

	output, err := applyFile(env, after, "--dry-run")
	require.NoError(t, err, output)
	require.Contains(t, output, "\n+    teams: {count: 2, size: 2}\n")
	require.Regexp(t, trio.Ticket.TicketID.String()+` +squad +a,b,c +.*party of 3`, output)
	require.Regexp(t, orphan.Ticket.TicketID.String()+` +old +e +.*no mode "old"`, output)
	require.Contains(t, output, "would end: 2.")
	require.Equal(t, 1, env.CountRows("configs"))

	output, err = applyFile(env, after)
	require.NoError(t, err, output)
	require.Contains(t, output, "\n-  old:\n")
	require.Contains(t, output, "Version 2 is in force.")
	trio.ExpectReason(api.MessageCancelled, api.ReasonModeChanged)
	orphan.ExpectReason(api.MessageCancelled, api.ReasonModeRemoved)
	require.Equal(t, api.TicketQueued, getTicket(env, solo.Ticket.TicketID).State)
}

func TestApply_NormalizesEncodingAndLineEndings(t *testing.T) {
	t.Parallel()
	const clean = "# für zwei\nmodes:\n  duel: {teams: {count: 2, size: 1}}\n"
	env := testenv.NewWithoutNodes(t, "modes: {other: {teams: {count: 2, size: 1}}}")
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16, err := encoder.String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	for _, source := range []string{utf16, "\ufeff" + clean, clean} {
		output, err := applyFile(env, source)
		require.NoError(t, err, output)
		require.Contains(t, output, "Version 2 is in force.")
	}
	require.Equal(t, clean, testenv.QueryValue[string](env, "SELECT source FROM configs WHERE version = 2"))

	output, err := applyFile(env, clean+"# a remark\n", "--dry-run")
	require.NoError(t, err, output)
	require.Contains(t, output, "every setting stays as it is")

	output, err = applyFile(env, strings.Replace(clean, "ü", "\xfc", 1))
	require.Error(t, err)
	require.Contains(t, output, "UTF-8")
}

func TestSchema_AcceptsValidAndRejectsInvalidFiles(t *testing.T) {
	t.Parallel()
	output, err := exec.Command(testenv.BuildBinary(t), "schema").Output()
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(output))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("muster.json", document))
	schema, err := compiler.Compile("muster.json")
	require.NoError(t, err)
	validate := func(source string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(source), &value))
		return schema.Validate(value)
	}
	example, err := os.ReadFile("../../../muster.yaml")
	require.NoError(t, err)
	for _, validSource := range []string{string(example), lifecycleConfig, resultsConfig, modelConfig} {
		require.NoError(t, validate(validSource))
	}
	for _, invalidSource := range []string{
		"modes: {duel: {ready_chek: 10s}}", "modes: {duel: {ready_check: 10}}", "modes: {duel: {skill_band: {soon: 50}}}",
		"modes: {duel: {teams: {size: few}}}", "modes: {duel: {rating_updates: {method: elo}}}",
		"{modes: {}, webhooks: {a: {url: x, secret_env: X, events: [match.over]}}}",
	} {
		require.Error(t, validate(invalidSource), invalidSource)
	}
}
