package history_test

import (
	"context"
	"log/slog"
	"math"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/history"
	"github.com/muster/muster/db/notify"
)

func TestMain(m *testing.M) {
	dbtest.Main(m)
}

type fixture struct {
	*history.Maintainer
	t       *testing.T
	url     string
	db      *db.DB
	configs *configstore.Store
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, url: dbtest.CreateDatabase(t)}
	f.db = dbtest.Open(t, f.url)
	f.configs = configstore.New(f.db, notify.NewNotifier(f.db, slog.New(slog.DiscardHandler)))
	f.Maintainer = history.NewMaintainer(f.db, f.configs)
	return f
}

func (f *fixture) execSQL(sql string) {
	_, err := f.db.Pool().Exec(f.t.Context(), sql)
	require.NoError(f.t, err)
}

// beginAnalystRead opens a transaction that has read analytics.matches, and returns a function that commits it.
func (f *fixture) beginAnalystRead() (commit func()) {
	ctx := context.WithoutCancel(f.t.Context())
	analyst, err := pgx.Connect(ctx, f.url)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = analyst.Close(ctx) })
	_, err = analyst.Exec(
		ctx,
		"BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL ROLE muster_analyst; SELECT count(*) FROM analytics.matches",
	)
	require.NoError(f.t, err)
	return func() {
		_, err := analyst.Exec(ctx, "COMMIT")
		require.NoError(f.t, err)
	}
}

func getGaugeValue(t *testing.T, name string) float64 {
	families, err := prometheus.DefaultGatherer.Gather()
	require.NoError(t, err)
	for _, family := range families {
		if family.GetName() == name {
			return family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	return math.NaN()
}
