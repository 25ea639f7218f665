package testenv

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// buildBinaryOnce builds muster as a Go tool. Go keeps a tool's executable in its build cache, so all test packages
// share one file, and none has to delete it.
var buildBinaryOnce = sync.OnceValues(func() ([]byte, error) {
	return exec.CommandContext(context.Background(), "go", "tool", "-n", "muster").Output()
})

// BuildBinary builds the muster command from this source tree, and returns the path of the executable.
func BuildBinary(t testing.TB) string {
	t.Helper()
	path, err := buildBinaryOnce()
	require.NoError(t, err, "build muster; run `go build ./cmd/muster` for the compiler output")
	return strings.TrimSpace(string(path))
}
