package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

const docsDirectory = "../../../docs"

func runGuideExample(ctx context.Context, env *testenv.Env, name, credential string) (string, error) {
	command := exec.CommandContext(ctx, "go", "run", docsDirectory+"/examples/"+name)
	command.Env = append(os.Environ(), "MUSTER_URL="+env.URL, credential)
	command.Stderr = env.T.Output()
	output, err := command.Output()
	return string(output), err
}

func TestExamples_TwoClientsAreMatched(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	env.RegisterGameServer("arena")
	outputs := make([]string, 2)
	clients, ctx := errgroup.WithContext(t.Context())
	for i, playerID := range []string{"a", "b"} {
		token := newPlayerClient(env, playerID).Token
		clients.Go(func() error {
			var err error
			outputs[i], err = runGuideExample(ctx, env, "client", "MUSTER_TOKEN="+token)
			return err
		})
	}
	require.NoError(t, clients.Wait())
	for _, output := range outputs {
		require.Contains(t, output, "connect to fra.test:7777 with ey")
	}
}

func TestExamples_BackendFindsMatch(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, "fleets: {arena: {}}\nmodes: {duel: {teams: {count: 2, size: 1}, fleet: arena}}")
	env.RegisterGameServer("arena")
	output, err := runGuideExample(t.Context(), env, "backend", "MUSTER_API_KEY="+env.CreateKey(auth.Backend))
	require.NoError(t, err)
	require.Contains(t, output, "p_1 plays at fra.test:7777")
	require.Contains(t, output, "p_2 plays at fra.test:7777")
	require.InDelta(t, 1420, testenv.QueryValue[float64](env, "SELECT avg(skill) FROM seats"), 0)
}

// Go and JavaScript blocks must be excerpts of the tested examples, and YAML and JSON blocks must parse.
func TestGuides_CodeBlocksMatchExamplesAndParse(t *testing.T) {
	t.Parallel()
	readDocument := func(name string) string {
		text, err := os.ReadFile(filepath.Join(docsDirectory, name))
		require.NoError(t, err)
		return string(text)
	}
	normalizeSpace := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := normalizeSpace(
		readDocument(
			"examples/client/main.go",
		) + readDocument(
			"examples/backend/main.go",
		) + readDocument(
			"examples/duel.html",
		),
	)
	guides := readDocument("guides/clients.md") + readDocument("guides/backends.md")
	blocks := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(guides, -1)
	require.NotEmpty(t, blocks)

	for _, block := range blocks {
		language := block[1]
		code := block[2]
		switch language {
		case "go", "js":
			require.True(t, strings.Contains(examples, normalizeSpace(code)), "no example has:\n%s", code)
		case "yaml":
			_, err := rules.Load("guide", []byte(clientModes+code))
			require.NoError(t, err)
		case "json":
			// The guides abbreviate ids and tokens with an ellipsis.
			for message := range strings.Lines(strings.ReplaceAll(code, "…", "1")) {
				require.NoError(t, api.Decode([]byte(message), &api.Message{}))
			}
		}
	}
	privateMatch := regexp.MustCompile(`/matches -d '(.*)'`).FindStringSubmatch(guides)
	require.NotNil(t, privateMatch)
	require.NoError(t, api.Decode([]byte(privateMatch[1]), &api.PrivateMatchRequest{}))
}
