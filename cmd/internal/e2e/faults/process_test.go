//go:build extra && linux

package faults

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/client"
)

// nodeProcess is a `muster serve` process that keeps its address across restarts.
type nodeProcess struct {
	*client.Client

	cluster *cluster
	argv    []string
	env     []string
	logPath string

	command *exec.Cmd // nil while the node is stopped
	name    string    // the node's name in the database, which changes at each start
}

var nodeNamePattern = regexp.MustCompile(`"msg":"serving".*"node":"([^"]+)"`)

// addNode starts a node. The entries of env override the default environment.
func (c *cluster) addNode(env ...string) *nodeProcess {
	return c.addNodeWithCommand([]string{c.binaryPath, "serve"}, env...)
}

func (c *cluster) addNodeWithCommand(argv []string, env ...string) *nodeProcess {
	address := c.findFreeAddress()
	defaultEnv := []string{"MUSTER_LISTEN=" + address, "MUSTER_DATABASE_URL=" + c.DatabaseURL, "MUSTER_DRAIN_DELAY=0s"}
	process := &nodeProcess{
		Client:  client.New("http://"+address, c.adminKey),
		cluster: c,
		argv:    argv,
		env:     slices.Concat(defaultEnv, env),
		logPath: filepath.Join(c.t.TempDir(), "log"),
	}
	c.nodes = append(c.nodes, process)
	if len(c.nodes) == 1 {
		c.Client = process.Client
	}

	c.t.Cleanup(func() {
		process.kill()
		log := process.readLog()
		if c.t.Failed() {
			const maxPrintedLines = 15
			lines := strings.Split(log, "\n")
			lastLines := lines[max(0, len(lines)-maxPrintedLines):]
			c.t.Logf("end of the log of %s:\n%s", address, strings.Join(lastLines, "\n"))
		}
		assert.NotContains(c.t, log, "panic")
	})

	process.start()
	return process
}

func (c *cluster) findFreeAddress() string {
	port, err := localpg.FindFreePort(c.t.Context())
	require.NoError(c.t, err)
	return fmt.Sprint("127.0.0.1:", port)
}

func (c *cluster) listNodeURLs() []string {
	var urls []string
	for _, process := range c.nodes {
		urls = append(urls, process.URL)
	}
	return urls
}

// startBackgroundProcess runs a program until the test ends.
func (c *cluster) startBackgroundProcess(argv ...string) {
	command := newChildCommand(argv...)
	require.NoError(c.t, command.Start())
	c.t.Cleanup(func() {
		assert.NoError(c.t, command.Process.Kill())
		_ = command.Wait()
	})
}

// newChildCommand returns a command whose process dies with the test binary, even if that is killed.
func newChildCommand(argv ...string) *exec.Cmd {
	command := exec.Command(argv[0], argv[1:]...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

// killCommand sends SIGKILL, and asserts that the process had not already exited.
func killCommand(t *testing.T, command *exec.Cmd) {
	assert.NoError(t, command.Process.Kill())
	assert.EqualError(t, command.Wait(), "signal: killed")
}

func (p *nodeProcess) startWithoutWaiting() {
	logFile, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(p.cluster.t, err)
	defer logFile.Close()

	p.command = newChildCommand(p.argv...)
	p.command.Env = p.env
	p.command.Stderr = logFile
	require.NoError(p.cluster.t, p.command.Start())
}

// start returns once the node is ready.
func (p *nodeProcess) start() {
	p.startWithoutWaiting()
	p.waitUntilReady()

	starts := nodeNamePattern.FindAllStringSubmatch(p.readLog(), -1)
	p.name = starts[len(starts)-1][1]
}

func (p *nodeProcess) isReady() bool {
	status, _ := fetchURL(p.URL + "/readyz")
	return status == http.StatusOK
}

func (p *nodeProcess) waitUntilReady() {
	p.cluster.WaitUntil("the node is ready", p.isReady)
}

func (p *nodeProcess) sendSignal(signal syscall.Signal) {
	require.NoError(p.cluster.t, p.command.Process.Signal(signal))
}

// kill does nothing if the node is stopped.
func (p *nodeProcess) kill() {
	if p.command != nil {
		killCommand(p.cluster.t, p.command)
		p.command = nil
	}
}

func (p *nodeProcess) waitForExit() error {
	err := p.command.Wait()
	p.command = nil
	return err
}

// readLog returns the output of every start of the node.
func (p *nodeProcess) readLog() string {
	content, _ := os.ReadFile(p.logPath)
	return string(content)
}

// fetchURL sends a GET request. status is 0 if there is no response.
func fetchURL(rawURL string) (status int, body string) {
	response, err := http.Get(rawURL)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()

	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}
