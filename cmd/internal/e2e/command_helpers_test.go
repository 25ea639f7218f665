package e2e

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
)

// runCommand runs the muster command against env, and returns its combined output.
func runCommand(env *testenv.Env, args ...string) (string, error) {
	command := exec.CommandContext(env.T.Context(), testenv.BuildBinary(env.T), args...)
	command.Env = append(
		os.Environ(),
		"MUSTER_DATABASE_URL="+env.DatabaseURL,
		"MUSTER_URL="+env.URL,
		"MUSTER_API_KEY="+env.Token,
	)
	output, err := command.CombinedOutput()
	return string(output), err
}

func applyFile(env *testenv.Env, source string, flags ...string) (string, error) {
	file := filepath.Join(env.T.TempDir(), "muster.yaml")
	require.NoError(env.T, os.WriteFile(file, []byte(source), 0o600))
	return runCommand(env, append([]string{"apply", file}, flags...)...)
}
