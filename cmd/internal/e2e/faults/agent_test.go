//go:build extra && linux

package faults

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
)

// agentProcess is a `muster agent` that runs the example game on loopback.
type agentProcess struct {
	cluster *cluster
	name    string
	// kill calls killCommand once. The agent's games die with it.
	kill func()
}

func (c *cluster) startAgent(name, fleet, datacenter string) *agentProcess {
	command := newChildCommand(
		c.binaryPath, "agent",
		"--name="+name,
		"--fleet="+fleet,
		"--datacenter="+datacenter,
		"--host=127.0.0.1",
		"--slots=32",
		"--reuse",
		"--no-probe",
		"--dir="+c.t.TempDir(),
		"--", c.binaryPath, "examplegame", "--listen", "127.0.0.1:{port}", "--duration", gameLength.String(),
	)
	command.Env = []string{"MUSTER_URL=" + c.URL, "MUSTER_API_KEY=" + c.adminKey}
	var log bytes.Buffer
	command.Stderr = &log
	command.WaitDelay = time.Second
	require.NoError(c.t, command.Start())

	kill := sync.OnceFunc(func() { killCommand(c.t, command) })
	c.t.Cleanup(func() {
		kill()
		if c.t.Failed() {
			const maxPrintedBytes = 2000
			c.t.Logf("end of the log of agent %s:\n%s", name, log.Bytes()[max(0, log.Len()-maxPrintedBytes):])
		}
	})
	return &agentProcess{cluster: c, name: name, kill: kill}
}

// listServers returns the IDs of the agent's servers that are in state, or of all of them if state is empty.
func (a *agentProcess) listServers(state string) []int64 {
	const query = `SELECT ARRAY(
		SELECT s.id FROM servers AS s JOIN hosts AS h ON h.id = s.host_id WHERE h.name = $1 AND $2 IN (s.state, ''))`
	return testenv.QueryValue[[]int64](a.cluster.Env, query, a.name, state)
}

func (a *agentProcess) waitForServer(state string) {
	description := fmt.Sprintf("agent %s has a server in state %s", a.name, state)
	a.cluster.WaitUntil(description, func() bool { return len(a.listServers(state)) > 0 })
}
