// Package postgres tests whole nodes on private PostgreSQL servers that have a standby or an old snapshot.
package postgres

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

func TestMain(m *testing.M) {
	dbtest.Main(m)
}

// installMuster migrates server and applies configuration. It starts no node.
func installMuster(t *testing.T, server *localpg.Server, configuration string) *testenv.Env {
	t.Helper()
	databaseURL := server.URL() + "&connect_timeout=30"
	database := dbtest.Open(t, databaseURL)
	_, err := database.Migrate(t.Context())
	require.NoError(t, err)
	services := node.NewServices(database, slog.New(slog.DiscardHandler))
	_, err = services.Configs.Apply(t.Context(), "muster.yaml", []byte(configuration))
	require.NoError(t, err)
	adminKey, err := auth.NewKeys(database, services.Notifier).Create(t.Context(), "admin", auth.Admin)
	require.NoError(t, err)
	return &testenv.Env{T: t, DatabaseURL: databaseURL, DB: database, Client: client.New("", adminKey)}
}
