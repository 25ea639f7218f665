// Package testenv runs real nodes on a real PostgreSQL database for tests, and calls them as clients do.
// Its helpers fail the test on an unexpected error, so they must be called from the test's goroutine.
package testenv

import (
	"context"
	"io"
	"log/slog"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

// Env is a private database and the in-process nodes that run on it.
// The embedded Client calls the first node with an admin key.
type Env struct {
	*client.Client
	T           testing.TB
	DatabaseURL string
	DB          *db.DB
	Nodes       []*Node

	// services stores configurations and keys, which must be possible while no node runs.
	services *node.Services
	log      errorLog
}

// Node is a running node. The embedded Client calls it with an admin key.
type Node struct {
	*client.Client
	*node.Services
	// Stop shuts the node down as SIGTERM does, and waits until it has stopped. It is idempotent.
	Stop func()
}

// New applies configuration to a new database, and starts one node with every role.
func New(t testing.TB, configuration string) *Env {
	t.Helper()
	env := NewWithoutNodes(t, configuration)
	env.StartNode()
	return env
}

// NewWithoutNodes applies configuration to a new database, and starts no node.
func NewWithoutNodes(t testing.TB, configuration string) *Env {
	t.Helper()
	env := &Env{T: t, DatabaseURL: dbtest.CreateDatabase(t)}
	env.DB = dbtest.Open(t, env.DatabaseURL)
	env.services = node.NewServices(env.DB, slog.New(slog.DiscardHandler))
	env.Client = client.New("", env.CreateKey(auth.Admin))
	env.ApplyConfig(configuration)
	return env
}

// StartNode starts a node with roles, or with every role if none is given. It returns once the node receives
// notifications. The node stops when the test ends.
func (e *Env) StartNode(roles ...string) *Node {
	t := e.T
	t.Helper()
	database := dbtest.Open(t, e.DatabaseURL)
	logOutput := io.MultiWriter(t.Output(), &e.log)
	logger := slog.New(slog.NewTextHandler(logOutput, nil))
	instance, err := node.New(t.Context(), database, node.Options{Roles: roles}, logger)
	require.NoError(t, err)

	var listenConfig net.ListenConfig
	listener, err := listenConfig.Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)

	// t.Context is cancelled before cleanups run, and those registered after this one still need the node.
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	runResult := make(chan error)
	go func() { runResult <- instance.Run(ctx, listener) }()
	started := &Node{
		Client:   client.New("http://"+listener.Addr().String(), e.Token),
		Services: instance.Services,
		Stop: sync.OnceFunc(func() {
			cancel()
			assert.NoError(t, <-runResult)
		}),
	}
	t.Cleanup(started.Stop)
	e.WaitUntil("the node listens for notifications", instance.Notifier.IsListening)

	e.Nodes = append(e.Nodes, started)
	if len(e.Nodes) == 1 {
		e.Client = started.Client
	}
	return started
}

// ApplyConfig stores configuration as a new version, and returns once every node has loaded it.
func (e *Env) ApplyConfig(configuration string) {
	e.T.Helper()
	_, err := e.services.Configs.Apply(e.T.Context(), "muster.yaml", []byte(configuration))
	require.NoError(e.T, err)

	for _, started := range e.Nodes {
		require.NoError(e.T, started.Configs.Refresh(e.T.Context()))
	}
}

// CreateKey creates an API key with role, and returns its secret.
func (e *Env) CreateKey(role auth.Role) string {
	e.T.Helper()
	keys := auth.NewKeys(e.DB, e.services.Notifier)
	key, err := keys.Create(e.T.Context(), "test", role)
	require.NoError(e.T, err)
	return key
}

// NewClient returns a client of the first node that authenticates with token, which is an API key or any token.
func (e *Env) NewClient(token string) *client.Client {
	return client.New(e.URL, token)
}

// RequireErrorCode requires that err is an *api.Problem with expectedCode, and returns the problem.
func (e *Env) RequireErrorCode(err error, expectedCode api.Code) *api.Problem {
	e.T.Helper()
	var problem *api.Problem
	require.ErrorAs(e.T, err, &problem)
	require.Equal(e.T, expectedCode, problem.Code, problem.Detail)
	return problem
}
