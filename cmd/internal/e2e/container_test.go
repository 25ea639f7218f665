//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/agent"
	"github.com/muster/muster/cmd/internal/testenv"
)

// slowDockerScript imitates a Docker engine that finishes creating a container just after the first `ps` that follows
// `run`, even if the client has exited. The file "container" represents the container.
const slowDockerScript = `#!/bin/sh
cd "$(dirname "$0")"
case $1 in
run) touch creating; exec sleep 600 ;;
ps) if [ -e container ]; then echo 1a2b; elif [ -e creating ]; then mv creating container; fi ;;
rm) rm container ;;
esac
`

func TestAgent_LeavesNoUnstartedContainer(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	docker := filepath.Join(directory, "docker")
	container := filepath.Join(directory, "container")
	require.NoError(t, os.WriteFile(docker, []byte(slowDockerScript), 0o700))
	require.NoError(t, os.WriteFile(container, nil, 0o600))
	env := testenv.New(t, formatArenaConfig(""))
	host := startAgent(env, agent.Options{Command: []string{docker, "run", "game"}})
	env.WaitUntil("the engine is creating a container", func() bool {
		_, err := os.Stat(filepath.Join(directory, "creating"))
		return err == nil
	})
	require.NoFileExists(t, container, "the container of a killed agent")

	host.terminate()
	<-host.stopped
	require.NoFileExists(t, filepath.Join(directory, "creating"))
	require.NoFileExists(t, container, "the container that was being created")
}
