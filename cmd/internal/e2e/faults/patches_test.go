// This file has no build constraint, so that the default test run notices a patch that no longer applies.

package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const repositoryRoot = "../../../.."

// sourcePatch replaces oldText, which must occur exactly once in its file, with newText.
type sourcePatch struct {
	oldText string
	newText string
}

// safeguardPatches has, for each value of -without, the patch that removes that safeguard from the nodes.
var safeguardPatches = map[string]struct {
	path  string // relative to repositoryRoot
	patch sourcePatch
}{
	"durable-commits": {
		path: "db/sqlc/session.sql.go",
		patch: sourcePatch{
			oldText: "set_config('jit', 'off', true)",
			newText: "set_config('synchronous_commit', 'off', true)",
		},
	},
	"outage-excuse": {
		path: "db/model/match_deadlines.go",
		patch: sourcePatch{
			oldText: "return m.getServedSince(outages, seat).After(seat.StateSince)",
			newText: "return false",
		},
	},
	"silence-limit": {
		path: "db/dial.go",
		patch: sourcePatch{
			oldText: "tcpTimeout = 4 * time.Second",
			newText: "tcpTimeout = 2 * time.Minute",
		},
	},
	"lease-timeout": {
		path: "db/lease/lease.go",
		patch: sourcePatch{
			oldText: "leaseTimeout = 5 * time.Second",
			newText: "leaseTimeout = 5 * time.Hour",
		},
	},
}

// readPatchedSource returns the content of the file at path with patches applied.
func readPatchedSource(t *testing.T, path string, patches ...sourcePatch) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)

	source := string(content)
	for _, patch := range patches {
		occurrenceCount := strings.Count(source, patch.oldText)
		require.Equal(t, 1, occurrenceCount, "%s has changed; update the patch of %q", path, patch.oldText)
		source = strings.Replace(source, patch.oldText, patch.newText, 1)
	}
	return source
}

func TestSafeguardPatches_ApplyToCurrentSource(t *testing.T) {
	t.Parallel()
	for name, safeguard := range safeguardPatches {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			readPatchedSource(t, filepath.Join(repositoryRoot, safeguard.path), safeguard.patch)
		})
	}
}
