//go:build extra && linux

package faults

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
)

var removedSafeguard = flag.String("without", "", "remove this safeguard from the nodes, to verify that a test fails")

// buildNodeBinary returns the path of muster, built without the safeguard that -without names.
func buildNodeBinary(t *testing.T) string {
	if *removedSafeguard == "" {
		return testenv.BuildBinary(t)
	}
	require.Contains(t, safeguardPatches, *removedSafeguard)
	safeguard := safeguardPatches[*removedSafeguard]
	return buildPatchedBinary(t, filepath.Join(repositoryRoot, safeguard.path), safeguard.patch)
}

// buildPatchedBinary builds muster with patches applied to the source file at path. It uses a build overlay, so the
// file itself is not modified.
func buildPatchedBinary(t *testing.T, path string, patches ...sourcePatch) string {
	originalPath, err := filepath.Abs(path)
	require.NoError(t, err)

	directory := t.TempDir()
	patchedPath := writeFile(t, directory, "patched.go", readPatchedSource(t, originalPath, patches...))
	overlay := fmt.Sprintf(`{"Replace": {%q: %q}}`, originalPath, patchedPath)
	overlayPath := writeFile(t, directory, "overlay.json", overlay)

	binaryPath := filepath.Join(directory, "muster")
	mainPackage := repositoryRoot + "/cmd/muster"
	build := exec.Command("go", "build", "-overlay", overlayPath, "-ldflags=-w", "-o", binaryPath, mainPackage)
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))
	return binaryPath
}

// writeFile creates a file in directory, and returns its path.
func writeFile(t *testing.T, directory, name, content string) string {
	path := filepath.Join(directory, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
